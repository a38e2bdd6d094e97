//! Reads what the person at the terminal types while a run is under way.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use console::style;
use traitclaw::{Approver, Decision, Need, Pending, ToolContext, async_trait};

use super::{plain, tell, tell_diff};

const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Whoever holds its lock has the keyboard. A clone is a handle.
#[derive(Clone, Default)]
pub(crate) struct Asker(Arc<tokio::sync::Mutex<()>>);

impl Asker {
    pub(crate) fn is_possible() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Keeps questions, such as a background agent's, waiting while something else reads the keyboard.
    pub(crate) async fn hold(&self) -> impl Sized + use<> {
        self.0.clone().lock_owned().await
    }

    /// The next line that is typed while no question is open.
    pub(crate) async fn unasked_line(&self) -> String {
        loop {
            if let Some(line) = self
                .0
                .try_lock()
                .ok()
                .filter(|_| cfg!(unix) && line_is_ready())
                .and_then(|_held| read_line())
            {
                return line;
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
    tokio::task::block_in_place(read_line)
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
