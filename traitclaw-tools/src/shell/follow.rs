//! Follows a running program, and words its result for the model.

use std::time::Duration;

use traitclaw_core::{ToolContext, ToolError};

use super::process::{Capture, Exit, Process};
use crate::call::room_for_text;

/// The shortest time between two reports of progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Gathers output, and passes it on as progress, until the process ends or `end_mark` appears.
pub(super) async fn follow(
    process: &Process,
    output: &mut Capture,
    end_mark: Option<&str>,
    cx: &ToolContext,
) {
    let mut news = process.news();
    loop {
        let (has_ended, more) = (process.exit().is_some(), process.take_output());
        output.append(&more);
        let more = more.to_string();
        let shown = end_mark.and_then(|mark| more.split(mark).next()).unwrap_or(&more);
        if !shown.is_empty() {
            cx.progress(shown);
        }
        if has_ended || end_mark.is_some_and(|mark| output.to_string().contains(mark)) {
            return;
        }
        if !more.is_empty() && end_mark.is_none() {
            let _ = tokio::time::timeout(PROGRESS_INTERVAL, process.finished()).await;
        }
        if news.changed().await.is_err() {
            return;
        }
    }
}

/// Runs a process to its end or its timeout. Anything but success is an error with the output.
pub(super) async fn finish(
    process: Process,
    timeout: Duration,
    cx: &ToolContext,
) -> Result<String, ToolError> {
    let mut output = Capture::new(room_for_text(cx));
    tokio::select! {
        _ = tokio::time::timeout(timeout, follow(&process, &mut output, None, cx)) => {}
        () = cx.cancelled() => {}
    }
    process.stop().await;
    output.append(&process.take_output());
    let output = output.to_string();
    let ending = match process.exit() {
        Some(Exit::Status(0)) => return Ok(or_no_output(&process.explained(&output, false))),
        Some(Exit::Status(status)) => {
            let output = with_note(&output, &format!("[Exit status {status}.]"));
            return Err(process.explained(&output, true).into());
        }
        Some(Exit::Halted) => return Err(output.trim_start().into()),
        _ => format!("[Timed out after {timeout:?}, and was stopped.]"),
    };
    Err(with_note(&output, &ending).into())
}

pub(super) fn or_no_output(output: &str) -> String {
    if output.trim().is_empty() { "(no output)" } else { output.trim_end_matches('\n') }.into()
}

pub(super) fn with_note(output: &str, note: &str) -> String {
    format!("{}\n{note}", output.trim_end()).trim_start_matches('\n').into()
}

pub(crate) fn with_status(output: &str, status: &str) -> String {
    with_note(output, &format!("[Status: {status}]"))
}

impl Process {
    /// `output`, and what the sandbox has to say about it.
    pub(super) fn explained(&self, output: &str, has_failed: bool) -> String {
        let note = self.obstacles.as_ref().and_then(|found| found.explain(output, has_failed));
        note.map_or_else(|| output.into(), |note| with_note(output, &format!("[{note}]")))
    }
}
