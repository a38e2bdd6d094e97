//! Asks the person at the terminal.

use std::io::{self, IsTerminal, Write};

use console::style;
use traitclaw::{Approver, Decision, Pending, ToolContext, async_trait};

use super::{plain, tell};

#[derive(Default)]
pub(crate) struct Asker {
    /// Calls that run side by side ask one after another.
    turn: tokio::sync::Mutex<()>,
}

impl Asker {
    pub(crate) fn is_possible() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }
}

#[async_trait]
impl Approver for Asker {
    async fn approve(&self, pending: &Pending, _: &ToolContext) -> Decision {
        let _turn = self.turn.lock().await;
        // Lets the events before this question be shown first.
        tokio::task::yield_now().await;
        tell(
            style(format!(
                "{} needs approval: {}",
                plain(&pending.call.name),
                plain(&pending.reason)
            ))
            .for_stderr()
            .bold(),
        );
        for line in plain(pending.preview.as_deref().unwrap_or(&pending.call.arguments)).lines() {
            let shown = style(line).for_stderr();
            tell(match line.chars().next() {
                Some('+') => shown.green(),
                Some('-') => shown.red(),
                _ => shown,
            });
        }
        loop {
            let Some(answer) = read_line("Allow? [o]nce, [a]lways, [n]o: ").await else {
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

    async fn answer(&self, pending: &Pending, _: &ToolContext) -> Decision {
        let _turn = self.turn.lock().await;
        tokio::task::yield_now().await;
        tell(style(plain(&pending.reason)).for_stderr().bold());
        read_line("> ").await.map_or(Decision::Later, |answer| Decision::answer(answer.trim()))
    }
}

/// None at the end of input.
async fn read_line(prompt: &'static str) -> Option<String> {
    write!(io::stderr(), "{prompt}").ok()?;
    tokio::task::spawn_blocking(|| io::stdin().lines().next()?.ok()).await.ok()?
}
