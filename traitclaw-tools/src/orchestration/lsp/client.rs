//! One running language server.

use std::collections::{HashMap, HashSet};
use std::future::ready;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ::blocking::Unblock;
use async_lsp::lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
    Initialized, Notification, Progress, PublishDiagnostics,
};
use async_lsp::lsp_types::request::{
    Initialize, RegisterCapability, Request, WorkDoneProgressCreate, WorkspaceConfiguration,
};
use async_lsp::lsp_types::{
    Diagnostic, FileChangeType, FileEvent, NumberOrString, ProgressParamsValue, Url,
    WorkDoneProgress,
};
use async_lsp::router::Router;
use async_lsp::{ErrorCode, MainLoop, ServerSocket};
use serde_json::{Value, from_value, json};
use tokio::sync::watch;
use tokio::time::timeout;
use traitclaw_core::{ToolContext, ToolError};

use super::LanguageServer;
use super::disk::Sources;
use crate::Workspace;
use crate::sandbox::Sandbox;
use crate::shell::{Launch, Process};

/// How long a server must have said nothing to count as done with a change.
const QUIET: Duration = Duration::from_millis(600);
/// The longest wait for that, and for a file's diagnostics.
const PATIENCE: Duration = Duration::from_secs(45);
/// The longest wait for a new server's first diagnostics, which show that it has loaded the project.
const FIRST_WORD: Duration = Duration::from_secs(20);
/// The longest wait for what may never come: diagnostics that need not have changed, or the end of
/// a server that has failed.
const LAST_WORD: Duration = Duration::from_secs(10);

/// Dropping it ends the server and all that it started.
pub(super) struct Client {
    name: String,
    language: String,
    socket: ServerSocket,
    process: Process,
    heard: watch::Sender<Heard>,
    /// The one open file, with its text. The server reads the others from the disk.
    open: Option<(PathBuf, String)>,
    files: Option<Sources>,
}

/// What the server has said unasked.
#[derive(Default)]
struct Heard {
    /// The open file and its version.
    wanted: (PathBuf, i32),
    diagnostics: Option<Vec<Diagnostic>>,
    /// Those of the same text before other files changed. Some servers do not repeat themselves.
    earlier: Option<Vec<Diagnostic>>,
    busy_with: HashSet<NumberOrString>,
}

fn uri(path: &Path) -> Result<Url, String> {
    Url::from_file_path(path).map_err(|()| format!("{} cannot be made a URI.", path.display()))
}

fn router(heard: watch::Sender<Heard>) -> Router<watch::Sender<Heard>> {
    let mut router = Router::new(heard);
    router
        .request::<WorkDoneProgressCreate, _>(|_, _| ready(Ok(())))
        .request::<RegisterCapability, _>(|_, _| ready(Ok(())))
        .request::<WorkspaceConfiguration, _>(|_, asked| {
            ready(Ok(vec![Value::Null; asked.items.len()]))
        })
        .notification::<PublishDiagnostics>(|heard, news| {
            heard.send_if_modified(|heard| {
                let is_wanted = news.uri.to_file_path().is_ok_and(|path| path == heard.wanted.0)
                    && news.version.is_none_or(|version| version == heard.wanted.1);
                if is_wanted {
                    heard.diagnostics = Some(news.diagnostics);
                }
                is_wanted
            });
            ControlFlow::Continue(())
        })
        .notification::<Progress>(|heard, news| {
            heard.send_if_modified(|heard| match news.value {
                ProgressParamsValue::WorkDone(WorkDoneProgress::End(_)) => {
                    heard.busy_with.remove(&news.token)
                }
                ProgressParamsValue::WorkDone(_) => heard.busy_with.insert(news.token),
            });
            ControlFlow::Continue(())
        })
        .unhandled_notification(|_, _| ControlFlow::Continue(()));
    router
}

impl Client {
    pub(super) async fn start(
        name: &str,
        server: &LanguageServer,
        sandbox: Option<Sandbox>,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let (output, writer) = std::io::pipe()?;
        let mut launch = Launch::new(&server.command, &server.args).speaking_to(writer);
        launch.output_limit = Some(2000);
        launch
            .variables
            .extend(server.env.iter().map(|(name, value)| (name.into(), Some(value.into()))));
        let mut process = launch.start(sandbox, workspace, cx).await?;
        let input = process.stdin.take().ok_or("The language server has no input.")?;

        let heard = watch::Sender::new(Heard::default());
        let (main_loop, socket) = MainLoop::new_client(|_| router(heard.clone()));
        let (output, input) =
            (Unblock::with_capacity(1 << 16, output), Unblock::with_capacity(1 << 16, input));
        let kept = socket.clone();
        // It ends when the server's output does, and panics if its last socket goes before that.
        tokio::spawn(async move { (main_loop.run_buffered(output, input).await, kept) });
        let language = server.language.as_deref().unwrap_or(name).into();
        let client =
            Self { name: name.into(), language, socket, process, heard, open: None, files: None };

        let root = uri(workspace.root())?;
        let capabilities = json!({
            "window": {"workDoneProgress": true},
            "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}},
            "textDocument": {
                "publishDiagnostics": {"versionSupport": true},
                "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
                "hover": {"contentFormat": ["markdown", "plaintext"]},
            },
        });
        let folders = json!([{"uri": root, "name": "workspace"}]);
        let greeting =
            json!({"rootUri": root, "workspaceFolders": folders, "capabilities": capabilities});
        client.ask::<Initialize>(greeting).await?;
        client.tell::<Initialized>(json!({}))?;
        Ok(client)
    }

    /// Whether it still runs, and sees no more than a new one would.
    pub(super) fn can_go_on(&self, workspace: &Workspace, sandbox: Option<&Sandbox>) -> bool {
        workspace.warden().can_go_on(&self.process, sandbox)
    }

    /// Tells the server what has changed, opens `path`, and waits until it has taken that in.
    pub(super) async fn show(
        &mut self,
        path: &Path,
        text: &str,
        files: Sources,
    ) -> Result<Url, ToolError> {
        let is_new = self.files.is_none();
        let changes = self.files.as_ref().map(|before| changes(before, &files)).unwrap_or_default();
        self.files = Some(files);
        let is_open = self.open.as_ref().is_some_and(|(open, was)| open == path && was == text);
        let (uri, has_news) = (uri(path)?, !is_open || !changes.is_empty());
        if !changes.is_empty() {
            self.tell::<DidChangeWatchedFiles>(json!({"changes": changes}))?;
        }
        if has_news {
            // Even the same text gets a new version, which tells new diagnostics from stale ones.
            self.open(path, text, is_open)?;
        }
        if is_new {
            self.wait_for_diagnostics(FIRST_WORD).await;
        }
        if has_news {
            self.settle().await;
        }
        Ok(uri)
    }

    fn open(&mut self, path: &Path, text: &str, is_same: bool) -> Result<(), ToolError> {
        let version = self.heard.borrow().wanted.1 + 1;
        self.heard.send_modify(|heard| {
            heard.wanted = (path.into(), version);
            heard.earlier = heard.diagnostics.take().or(heard.earlier.take()).filter(|_| is_same);
        });
        let document = json!({"uri": uri(path)?, "version": version, "languageId": self.language, "text": text});
        match self.open.replace((path.into(), text.into())) {
            Some((earlier, _)) if earlier == path => {
                let change = json!({"textDocument": document, "contentChanges": [{"text": text}]});
                return self.tell::<DidChangeTextDocument>(change);
            }
            Some((earlier, _)) => {
                self.tell::<DidCloseTextDocument>(
                    json!({"textDocument": {"uri": uri(&earlier)?}}),
                )?;
            }
            None => {}
        }
        self.tell::<DidOpenTextDocument>(json!({"textDocument": document}))
    }

    /// The open file's diagnostics, if the server gives them in time.
    pub(super) async fn diagnostics(&self) -> Option<Vec<Diagnostic>> {
        if self.heard.borrow().diagnostics.is_none() {
            let most = if self.heard.borrow().earlier.is_some() { LAST_WORD } else { PATIENCE };
            self.wait_for_diagnostics(most).await;
            self.settle().await;
            self.heard.send_modify(|heard| {
                heard.diagnostics = heard.diagnostics.take().or(heard.earlier.take());
            });
        }
        self.heard.borrow().diagnostics.clone()
    }

    async fn wait_for_diagnostics(&self, most: Duration) {
        let mut heard = self.heard.subscribe();
        let arrived = async { heard.wait_for(|heard| heard.diagnostics.is_some()).await.is_ok() };
        tokio::select! {
            _ = timeout(most, arrived) => {}
            () = self.process.finished() => {}
        }
    }

    /// The protocol has no word for "done", so this waits for the server to be idle and silent.
    async fn settle(&self) {
        let mut heard = self.heard.subscribe();
        let silence = async {
            while timeout(QUIET, heard.changed()).await.is_ok()
                || !heard.borrow().busy_with.is_empty()
            {}
        };
        // An answer from a busy server is better than none.
        let _ = timeout(PATIENCE, silence).await;
    }

    pub(super) async fn ask<R: Request>(&self, params: Value) -> Result<R::Result, ToolError> {
        let name = &self.name;
        loop {
            let error = match self.socket.request::<R>(from_value(params.clone())?).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            match error {
                async_lsp::Error::Response(error) if error.code == ErrorCode::CONTENT_MODIFIED => {}
                async_lsp::Error::Response(error) => {
                    return Err(format!("The server {name} refused: {}", error.message).into());
                }
                error => {
                    let _ = timeout(LAST_WORD, self.process.finished()).await;
                    let said = self.process.take_output();
                    return Err(format!("The server {name} failed: {error}. {said}").into());
                }
            }
            self.settle().await;
        }
    }

    fn tell<N: Notification>(&self, params: Value) -> Result<(), ToolError> {
        Ok(self.socket.notify::<N>(from_value(params)?)?)
    }
}

fn changes(before: &Sources, now: &Sources) -> Vec<FileEvent> {
    let mut changes = HashMap::new();
    for (path, stamp) in now {
        match before.get(path) {
            None => changes.insert(path, FileChangeType::CREATED),
            Some(was) if was != stamp => changes.insert(path, FileChangeType::CHANGED),
            Some(_) => None,
        };
    }
    let gone = before.keys().filter(|path| !now.contains_key(*path));
    changes.extend(gone.map(|path| (path, FileChangeType::DELETED)));
    changes
        .into_iter()
        .filter_map(|(path, how)| Some(FileEvent::new(uri(path).ok()?, how)))
        .collect()
}
