//! Interpreters that live as long as their conversation.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::Deserialize;
use traitclaw_core::internal::lock;
use traitclaw_core::{Param, ToolContext, ToolError, serde_json};

use crate::Workspace;
use crate::blocking::blocking;
use crate::call::room_for_text;
use crate::shell::follow::{follow, or_no_output, with_note};
use crate::shell::launch::{Isolation, Launch, timeout_or_default};
use crate::shell::process::{Capture, Exit, Process};

const RESTARTED: &str = "[The interpreter had to be restarted, so its variables are gone.]\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Param, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Language {
    #[serde(alias = "py", alias = "python3")]
    Python,
    #[serde(alias = "js", alias = "node", alias = "nodejs")]
    JavaScript,
}

impl Language {
    fn launch(self) -> Launch {
        let python = if cfg!(windows) { "python" } else { "python3" };
        let mut launch = match self {
            Self::Python => Launch::new(python, ["-u", "-Xutf8", "-c", include_str!("driver.py")]),
            Self::JavaScript => Launch::new("node", ["-e", include_str!("driver.js")]),
        };
        launch.takes_input = true;
        launch
    }
}

/// Those that wait for code. One at work is owned by its call, and ends if the call is dropped.
#[derive(Default)]
pub(super) struct Interpreters(Mutex<HashMap<(Language, PathBuf), Process>>);

impl Interpreters {
    pub(super) async fn run(
        &self,
        language: Language,
        code: &str,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Result<String, ToolError> {
        let sandbox = Isolation::choose(workspace, false).prepare(workspace, cx).await?;
        let (key, warden) = ((language, workspace.root().to_owned()), workspace.warden().clone());
        let mut output = Capture::new(room_for_text(cx));
        let waiting = lock(&self.0).remove(&key);
        let mut process = match waiting {
            Some(old) if warden.can_go_on(&old, sandbox.as_ref()) => {
                warden.wake(&old)?;
                old
            }
            old => {
                if old.is_some() {
                    output.push(RESTARTED);
                }
                language.launch().start(sandbox, workspace, cx).await?
            }
        };

        let mark = format!("\u{1}{:016x}", fastrand::u64(..));
        let timeout = timeout_or_default(None);
        let _ = tokio::time::timeout(timeout, async {
            send(&mut process, format!("{}\n", serde_json::json!([code, mark]))).await;
            follow(&process, &mut output, Some(&mark), cx).await;
        })
        .await;

        if let Some((text, rest)) = output.to_string().split_once(&mark) {
            let text = [text, rest.get(1..).unwrap_or_default()].concat();
            process = blocking(cx, move |_| {
                warden.rest(&process);
                Ok(process)
            })
            .await?;
            if process.tether.running().is_some() {
                lock(&self.0).insert(key, process);
                let text = or_no_output(&text);
                return if rest.starts_with('+') { Ok(text) } else { Err(text.into()) };
            }
            output = Capture::new(room_for_text(cx));
            output.push(&text);
        }
        process.stop().await;
        output.append(&process.take_output());
        let why = match process.exit() {
            Some(Exit::Status(status)) => format!("exited with status {status}"),
            Some(Exit::Halted) => "was stopped".into(),
            _ => format!("timed out after {timeout:?}"),
        };
        let note = format!("[The interpreter {why}, so its variables are gone.]");
        Err(with_note(&output.to_string(), &note).into())
    }
}

/// A failure to write means that the process is gone, which its exit will tell.
async fn send(process: &mut Process, request: String) {
    let Some(mut stdin) = process.stdin.take() else { return };
    let write = move || stdin.write_all(request.as_bytes()).map(|()| stdin).ok();
    process.stdin = tokio::task::spawn_blocking(write).await.ok().flatten();
}
