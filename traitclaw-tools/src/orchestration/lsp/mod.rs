//! Questions for the language servers that the user has named.

mod client;
mod disk;
mod show;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_lsp::lsp_types::request::{
    DocumentSymbolRequest, GotoDefinition, HoverRequest, References,
};
use client::Client;
use serde::Deserialize;
use serde_json::{Value, json};
use show::Presenter;
use traitclaw_core::{
    Access, Param, Permission, Tool, ToolContext, ToolError, ToolExecute, async_trait,
};

use super::Orchestration;
use crate::Workspace;
use crate::blocking::blocking;
use crate::rules::Use;
use crate::sandbox::Sandbox;
use crate::shell::Isolation;
use crate::workspace::Scope;

/// A language server that `LSP` may start: the table `[lsp.NAME]` of the config.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LanguageServer {
    /// The program, which must speak over its standard input and output.
    pub command: String,
    /// Its arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// The endings of the files that it serves, such as `py`.
    pub extensions: Vec<String>,
    /// The protocol's name for their language. Default: the server's own name in the config.
    pub language: Option<String>,
    /// Added to its environment.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// `false` runs it outside the sandbox, for which a call needs full access.
    pub sandbox: Option<bool>,
}

impl LanguageServer {
    /// The server that `command` with `args` starts, for files with these `extensions`.
    pub fn new(command: impl Into<String>, args: &[&str], extensions: &[&str]) -> Self {
        let owned = |words: &[&str]| words.iter().map(|&word| word.into()).collect();
        let (args, extensions, env) = (owned(args), owned(extensions), BTreeMap::new());
        Self { command: command.into(), args, extensions, language: None, env, sandbox: None }
    }

    fn serves(&self, path: &Path) -> bool {
        let is_it = |known: &String| {
            path.extension()
                .is_some_and(|e| e.eq_ignore_ascii_case(known.trim_start_matches(['*', '.'])))
        };
        self.extensions.iter().any(is_it)
    }
}

// Arguments and variables may hold keys.
impl fmt::Debug for LanguageServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LanguageServer").field("command", &self.command).finish_non_exhaustive()
    }
}

pub(super) fn describe(servers: &BTreeMap<String, LanguageServer>) -> String {
    let extensions: Vec<_> = servers.values().flat_map(|s| &s.extensions).cloned().collect();
    match extensions.is_empty() {
        true => "No language server is configured.".into(),
        false => format!("It knows files that end in: {}.", extensions.join(", ")),
    }
}

/// Ask a language server about code. Places come as path:line:character.
#[derive(Tool)]
#[tool(name = "LSP", permission = "read-only", idempotent, timeout = 180)]
pub(super) struct Lsp {
    action: Action,
    /// The file's path, absolute or relative to the workspace
    #[serde(alias = "file")]
    file_path: String,
    /// The symbol's line, from 1. For definition, references and hover
    #[schemars(range(min = 1))]
    line: Option<u32>,
    /// The symbol's place in that line, in characters from 1
    #[schemars(range(min = 1))]
    character: Option<u32>,
    /// The symbol's name in that line, instead of `character`
    symbol: Option<String>,
    #[tool(state)]
    choices: Arc<Orchestration>,
    #[tool(state)]
    workspace: Workspace,
    #[tool(state)]
    scope: Scope,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Param, Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Where a symbol is defined
    Definition,
    /// Where it is used
    References,
    /// Its type and documentation
    Hover,
    /// What the file defines
    Symbols,
    /// The file's errors and warnings
    Diagnostics,
}

/// A conversation's servers, which end with it.
#[derive(Default)]
struct Clients(tokio::sync::Mutex<HashMap<(String, PathBuf), Client>>);

impl Lsp {
    fn server(&self) -> Result<(&String, &LanguageServer), String> {
        let servers = &self.choices.language_servers;
        let found = servers.iter().find(|(_, server)| server.serves(self.file_path.as_ref()));
        found.ok_or_else(|| format!("No server handles that file. {} Use Grep.", describe(servers)))
    }

    fn isolation(&self, server: &LanguageServer) -> Isolation {
        Isolation::choose(&self.workspace, server.sandbox == Some(false))
    }

    /// The position as the protocol counts: from 0, and in UTF-16 units.
    fn position(&self, text: &str) -> Result<Value, String> {
        let number = self.line.ok_or("This action needs `line`.")?.saturating_sub(1);
        let line = text.lines().nth(number as usize);
        let line = line.ok_or_else(|| format!("The file has {} lines.", text.lines().count()))?;
        let at = match (self.symbol.as_deref().filter(|name| !name.is_empty()), self.character) {
            (Some(name), _) => {
                let is_word = |c: char| c.is_alphanumeric() || c == '_';
                let is_whole = |at: &usize| {
                    !line[..*at].ends_with(is_word) && !line[at + name.len()..].starts_with(is_word)
                };
                line.match_indices(name).map(|(at, _)| at).find(is_whole)
            }
            (None, Some(nth)) => {
                line.char_indices().nth((nth as usize).saturating_sub(1)).map(|(at, _)| at)
            }
            (None, None) => return Err("This action needs `character` or `symbol`.".into()),
        };
        let at = at.ok_or_else(|| format!("That is not in the line: {}", show::clip(line)))?;
        Ok(json!({"line": number, "character": line[..at].encode_utf16().count()}))
    }
}

#[async_trait]
impl ToolExecute for Lsp {
    type Output = String;

    fn access(&self) -> Access {
        let mut access = self.scope.access(&self.file_path, Use::Read, &self.cx);
        let Ok((_, server)) = self.server() else { return access };
        let mut running = self.isolation(server).access(&self.workspace, &self.cx);
        if running.permission > Some(Permission::ReadOnly) {
            running.subjects.append(&mut access.subjects);
            return running;
        }
        access
    }

    async fn execute(&self) -> Result<String, ToolError> {
        let ((name, server), place) = (self.server()?, self.scope.place(&self.file_path)?);
        let (path, is_sandboxed) =
            (place.absolute().to_owned(), self.isolation(server).is_sandboxed());
        let for_files = server.clone();
        let (text, files, sandbox) = blocking(&self.cx, move |cx| {
            let workspace = place.workspace();
            let sandbox = is_sandboxed.then(|| Sandbox::for_analysis(workspace, cx)).transpose()?;
            Ok((disk::read(&place)?, disk::sources(workspace, &for_files, cx), sandbox))
        })
        .await?;
        let position = match self.action {
            Action::Symbols | Action::Diagnostics => Value::Null,
            _ => self.position(&text)?,
        };

        let clients = self.cx.conversation().live::<Clients>();
        let mut clients = clients.0.lock().await;
        let key = (name.clone(), self.workspace.root().to_owned());
        // It is put back only after a good answer, so one that hangs or fails is ended.
        let kept = clients.remove(&key);
        let mut client = match kept.filter(|kept| kept.can_go_on(&self.workspace, sandbox.as_ref()))
        {
            Some(client) => client,
            None => Client::start(name, server, sandbox, &self.workspace, &self.cx).await?,
        };
        let uri = client.show(&path, &text, files).await?;
        let at = json!({"textDocument": {"uri": uri}, "position": position, "context": {"includeDeclaration": true}});
        let presenter = Presenter::new(&self.workspace, &self.cx, text);
        let answer: Box<dyn FnOnce(Presenter) -> String + Send> = match self.action {
            Action::Definition => {
                let found = client.ask::<GotoDefinition>(at).await?;
                Box::new(|presenter| presenter.definitions(found))
            }
            Action::References => {
                let found = client.ask::<References>(at).await?.unwrap_or_default();
                Box::new(|presenter| presenter.locations(found))
            }
            Action::Hover => {
                let found = client.ask::<HoverRequest>(at).await?;
                Box::new(|_| show::hover(found))
            }
            Action::Symbols => {
                let found = client.ask::<DocumentSymbolRequest>(at).await?;
                Box::new(|presenter| presenter.symbols(found))
            }
            Action::Diagnostics => {
                let found = client.diagnostics().await;
                Box::new(|presenter| presenter.diagnostics(found))
            }
        };
        clients.insert(key, client);
        blocking(&self.cx, |_| Ok(answer(presenter))).await
    }
}
