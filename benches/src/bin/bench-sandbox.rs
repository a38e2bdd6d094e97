//! What the sandbox adds to a command: `bench-sandbox [WORKSPACE [CACHE]]`.
//!
//! With the folder `CACHE`, it keeps the listing of the history between runs, as the command does.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use traitclaw::driver::Gate;
use traitclaw::tools::{Workspace, builtins};
use traitclaw::{StaticRegistry, ToolCall, ToolRegistry};

const ROUNDS: usize = 101;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let workspace = Workspace::open(std::env::args().nth(1).unwrap_or(".".into()))?;
    let workspace = std::env::args().skip(2).fold(workspace, Workspace::history_cache);
    workspace.check_sandbox()?;
    let tools = StaticRegistry::from_iter(builtins(&workspace)).tools();
    let gate = Arc::new(Gate::default());
    let (mut bare, mut sandboxed) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let start = Instant::now();
        assert!(Command::new("bash").args(["-c", "true"]).status()?.success());
        bare.push(start.elapsed());
        let start = Instant::now();
        let result =
            gate.call_now(&tools, ToolCall::new("1", "Bash", r#"{"command":"true"}"#)).await;
        sandboxed.push(start.elapsed());
        assert!(!result.is_error(), "{}", result.text());
    }
    println!("first command, with the walk of the workspace: {:.1?}", sandboxed[0]);
    let [bare, sandboxed] =
        [bare, sandboxed].map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    println!("median: bash alone {bare:.2?}, Bash in the sandbox {sandboxed:.2?}");
    println!(
        "overhead: {:.2?}, {:.1}x",
        sandboxed.saturating_sub(bare),
        sandboxed.div_duration_f64(bare)
    );
    Ok(())
}
