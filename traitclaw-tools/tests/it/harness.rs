//! A fresh workspace with the built-in tools, and a conversation in it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;
use traitclaw_core::driver::Gate;
use traitclaw_core::{
    Conversation, Decision, Pending, Permissions, StaticRegistry, ToolCall, ToolContext,
    ToolRegistry, ToolResult, ToolSet,
};
use traitclaw_tools::{Workspace, builtins};

#[derive(Clone)]
pub(crate) struct Project {
    /// Holds the workspace, so that `..` is the test's own too.
    outer: Arc<TempDir>,
    pub(crate) tools: ToolSet,
    pub(crate) gate: Arc<Gate>,
    asked: Arc<Mutex<Vec<Pending>>>,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let outer = Arc::new(TempDir::new().unwrap());
        std::fs::create_dir(outer.path().join("project")).unwrap();
        let tools = ToolSet::empty().clone();
        let project = Self { outer, tools, gate: Arc::default(), asked: Arc::default() };
        files.iter().for_each(|(path, text)| project.put(path, text));
        project.options(|workspace| workspace)
    }

    pub(crate) fn options(self, set: impl FnOnce(Workspace) -> Workspace) -> Self {
        let workspace = set(Workspace::open(self.path("")).unwrap());
        Self { tools: StaticRegistry::from_iter(builtins(&workspace)).tools(), ..self }
    }

    /// A new conversation with these permissions, and no one to ask.
    pub(crate) fn under(&self, permissions: Value) -> Self {
        let permissions: Permissions = serde_json::from_value(permissions).unwrap();
        let gate = Arc::new(Gate::new(Conversation::new(), Arc::new(permissions)));
        Self { gate, ..self.clone() }
    }

    /// A new conversation in which every request for approval gets `decision`.
    pub(crate) fn deciding(&self, decision: Decision) -> Self {
        let mut gate = Gate::new(Conversation::new(), self.gate.permissions.clone());
        let asked = self.asked.clone();
        gate.approver = Some(Arc::new(move |pending: Pending, _: ToolContext| {
            asked.lock().unwrap().push(pending);
            std::future::ready(decision.clone())
        }));
        Self { gate: Arc::new(gate), ..self.clone() }
    }

    pub(crate) fn asked(&self) -> Vec<Pending> {
        self.asked.lock().unwrap().clone()
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.outer.path().join("project").join(path)
    }

    pub(crate) fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), bytes).unwrap();
    }

    pub(crate) fn bytes(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.path(path)).unwrap()
    }

    pub(crate) fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        self.gate.call_now(&self.tools, ToolCall::new("1", tool, arguments.to_string())).await
    }

    /// The text of a call that must succeed.
    pub(crate) async fn ok(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments.clone()).await;
        assert!(!result.is_error(), "{tool} {arguments:.200}: {}", result.text());
        result.text().into()
    }

    /// Checks that a call fails, with `word` in its message.
    pub(crate) async fn fails(&self, tool: &str, arguments: Value, word: &str) -> String {
        let result = self.call(tool, arguments.clone()).await;
        let text = result.text();
        assert!(result.is_error() && text.contains(word), "{tool} {arguments}: {text}");
        text.into()
    }

    pub(crate) async fn read(&self, path: &str) -> String {
        self.ok("Read", file(path)).await
    }
}

pub(crate) fn file(path: &str) -> Value {
    json!({"file_path": path})
}

pub(crate) fn write(path: &str, content: &str) -> Value {
    json!({"file_path": path, "content": content})
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"file_path": path, "old_string": old, "new_string": new})
}

/// A text with `\n` endings, and the same text in each other way that people save it.
pub(crate) fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let (crlf, marked) = (text.replace('\n', "\r\n"), format!("\u{feff}{text}"));
    vec![
        text.into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        crlf.into(),
        marked.into(),
    ]
}
