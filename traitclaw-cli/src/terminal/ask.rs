//! Reads what the person at the terminal types while a run is under way.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use console::style;
use traitclaw::{Approver, Decision, Need, Pending, ToolContext, async_trait};

use super::{plain, tell, tell_diff};

const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Whoever holds its lock has the keyboard. A clone is a handle.
#[derive(Clone)]
pub(crate) struct Asker(Arc<tokio::sync::Mutex<()>>);

impl Asker {
    /// None where no one sits at a terminal.
    pub(crate) fn find() -> Option<Self> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| Self(Arc::default()))
    }

    /// The next line that is typed while no question is open; none at the end of input.
    pub(crate) async fn unasked_line(&self) -> Option<String> {
        loop {
            if let Ok(_held) = self.0.try_lock()
                && cfg!(unix)
                && line_is_ready()
            {
                return read_line();
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub(crate) async fn decide(&self, pending: &Pending) -> Decision {
        let _held = self.0.lock().await;
        // Lets the events before this question be shown first.
        tokio::time::sleep(POLL_INTERVAL).await;
        if pending.need == Need::Answer {
            tell(style(plain(&pending.reason)).for_stderr().bold());
            loop {
                match ask("> ").await {
                    Some(answer) if answer.trim().is_empty() => {}
                    answer => {
                        return answer
                            .map_or(Decision::Later, |answer| Decision::answer(answer.trim()));
                    }
                }
            }
        }
        tell(
            style(format!(
                "{} needs approval: {}",
                plain(&pending.call.name),
                plain(&pending.reason)
            ))
            .for_stderr()
            .bold(),
        );
        tell_diff(pending.preview.as_deref().unwrap_or(&pending.call.arguments), usize::MAX);
        loop {
            let Some(answer) = ask("Allow? [o]nce, [a]lways, [n]o: ").await else {
                return Decision::Later;
            };
            match answer.trim().to_lowercase().as_str() {
                "o" | "once" | "y" | "yes" => return Decision::Approve,
                "a" | "always" => return Decision::ApproveAlways,
                "n" | "no" => return Decision::deny("the user said no"),
                _ => {}
            }
        }
    }
}

#[async_trait]
impl Approver for Asker {
    async fn approve(&self, pending: &Pending, _: &ToolContext) -> Decision {
        self.decide(pending).await
    }

    async fn answer(&self, pending: &Pending, _: &ToolContext) -> Decision {
        self.decide(pending).await
    }
}

/// None at the end of input. It polls, so that a cancelled question leaves no reader behind to
/// swallow the next line.
async fn ask(prompt: &str) -> Option<String> {
    // What was typed before the question was seen is no answer to it.
    #[cfg(unix)]
    rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush).ok()?;
    write!(io::stderr(), "{prompt}").ok()?;
    while !line_is_ready() {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    if cfg!(unix) { read_line() } else { tokio::task::spawn_blocking(read_line).await.ok()? }
}

fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}

#[cfg(unix)]
fn line_is_ready() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&Timespec::default()))
        .is_ok_and(|ready| ready > 0)
}

#[cfg(not(unix))]
fn line_is_ready() -> bool {
    true
}
