//! Interpreters that live as long as their conversation.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::Deserialize;
use traitclaw_core::internal::lock;
use traitclaw_core::{Param, ToolContext, ToolError, serde_json};

use crate::Workspace;
use crate::sandbox::{Sandbox, Terms};
use crate::shell::follow::{follow, or_no_output, with_note};
use crate::shell::launch::{Isolation, Launch, Watch, output_limit, timeout_or_default};
use crate::shell::process::{Capture, Exit, Process};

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
pub(super) struct Interpreters(Mutex<HashMap<(Language, PathBuf), Interpreter>>);

struct Interpreter {
    process: Process,
    watch: Watch,
    terms: Terms,
}

impl Interpreters {
    pub(super) async fn run(
        &self,
        language: Language,
        code: &str,
        workspace: &Workspace,
        cx: &ToolContext,
    ) -> Result<String, ToolError> {
        let enclosure = Isolation::choose(workspace, false).prepare(workspace, cx).await?;
        let terms = enclosure.sandbox().map(Sandbox::terms).unwrap_or_default();
        let key = (language, workspace.root().to_owned());
        let mut output = Capture::new(output_limit(cx));
        let waiting = lock(&self.0).remove(&key);
        let mut interpreter = match waiting {
            Some(old) if old.process.exit().is_none() && old.terms.satisfy(&terms) => {
                old.watch.begin(enclosure);
                old.process.set_suspended(false);
                old
            }
            old => {
                if old.is_some() {
                    output.push(
                        "[The interpreter had to be restarted, so its variables are gone.]\n",
                    );
                }
                let launch = language.launch();
                let watch = launch.watch.clone();
                Interpreter { process: launch.start(enclosure, workspace, cx).await?, watch, terms }
            }
        };

        let mark = format!("\u{1}{:016x}", fastrand::u64(..));
        let timeout = timeout_or_default(None);
        let _ = tokio::time::timeout(timeout, async {
            interpreter.send(format!("{}\n", serde_json::json!([code, mark]))).await;
            follow(&interpreter.process, &mut output, Some(&mark), cx).await;
        })
        .await;

        let text = output.to_string();
        let Some((text, rest)) = text.split_once(&mark) else {
            interpreter.process.stop().await;
            output.append(&interpreter.process.take_output());
            let why = match interpreter.process.exit() {
                Some(Exit::Status(status)) => format!("exited with status {status}"),
                _ => format!("timed out after {timeout:?}"),
            };
            let note = format!("[The interpreter {why}, so its variables are gone.]");
            return Err(with_note(&output.to_string(), &note).into());
        };
        // While it is suspended, what appears in the workspace cannot be its doing.
        interpreter.process.set_suspended(true);
        let watch = interpreter.watch.clone();
        let swept = tokio::task::spawn_blocking(move || watch.end()).await?;
        lock(&self.0).insert(key, interpreter);
        let text = or_no_output(&[text, rest.get(1..).unwrap_or_default(), &swept].concat());
        if rest.starts_with('+') { Ok(text) } else { Err(text.into()) }
    }
}

impl Interpreter {
    /// A failure to write means that the process is gone, which its exit will tell.
    async fn send(&mut self, request: String) {
        let Some(mut stdin) = self.process.stdin.take() else { return };
        let write = move || stdin.write_all(request.as_bytes()).map(|()| stdin).ok();
        self.process.stdin = tokio::task::spawn_blocking(write).await.ok().flatten();
    }
}
