//! What the journal costs: a turn at 100 and at 10,000 turns, resuming each, and many runs at once.
//!
//! The database is made in the temporary folder, so set `TMPDIR` to measure another disk.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use traitclaw::prelude::*;
use traitclaw::session::SqliteStore;
use traitclaw::testing::{call_reply, text_reply};
use traitclaw::{AgentBuilder, Deltas, FnTool, Model, ModelError, ModelInfo, ModelRequest, Reply};

/// How many turns are timed, at the end of each session.
const SAMPLE: usize = 100;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Calls a tool until the history has `turns` results. It costs the same at any length.
struct Caller {
    info: ModelInfo,
    turns: usize,
    asked: std::sync::mpsc::Sender<Instant>,
}

#[async_trait]
impl Model for Caller {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        _: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        let _no_one_listens = self.asked.send(Instant::now());
        Ok(match request.messages.len() / 2 {
            turn if turn < self.turns => call_reply([("write", json!({"line": turn}))]),
            _ => text_reply("Done."),
        })
    }
}

/// An agent whose tool has effects, so that a turn is three commits, and when its model is asked.
fn agent(turns: usize) -> (AgentBuilder, std::sync::mpsc::Receiver<Instant>) {
    let (asked, times) = std::sync::mpsc::channel();
    let write = FnTool::new("write", "Writes.", json!({"type": "object"}), |_, _| async {
        Ok("x".repeat(200))
    });
    let model = Caller { info: ModelInfo::new("bench", "caller"), turns, asked };
    (Agent::builder().model(model).tool(write).max_turns(u32::MAX), times)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The median of the last turns of a session.
async fn turn(turns: usize, database: Option<&Path>) -> Outcome<Duration> {
    let (agent, asked) = agent(turns);
    match database {
        Some(path) => {
            agent.store(SqliteStore::open(path)?).build()?.request("Go.").session("s").await?
        }
        None => agent.build()?.run("Go.").await?,
    };
    let asked: Vec<_> = asked.try_iter().collect();
    Ok(median(asked.windows(2).rev().take(SAMPLE).map(|pair| pair[1] - pair[0]).collect()))
}

/// From opening the database to the model's next request.
async fn resume(database: &Path) -> Outcome<Duration> {
    let mut times = Vec::new();
    for _ in 0..9 {
        let ((agent, asked), start) = (agent(0), Instant::now());
        agent.store(SqliteStore::open(database)?).build()?.request("More.").session("s").await?;
        times.push(asked.recv()? - start);
    }
    Ok(median(times))
}

async fn turns_a_second(runs: usize, database: &Path) -> Outcome<f64> {
    const TURNS: usize = 2000;
    let agent = agent(TURNS / runs).0.store(SqliteStore::open(database)?).build()?;
    let start = Instant::now();
    let runs = (0..runs).map(|run| agent.request("Go.").session(run.to_string()).run());
    for ended in tokio::task::JoinSet::from_iter(runs).join_all().await {
        ended?;
    }
    Ok(TURNS as f64 / start.elapsed().as_secs_f64())
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let mut costs = Vec::new();
    for turns in [100, 10_000] {
        let database = folder.path().join(format!("turns-{turns}"));
        let (bare, journaled) = (turn(turns, None).await?, turn(turns, Some(&database)).await?);
        let resumed = resume(&database).await?;
        println!(
            "at {turns} turns: {journaled:.1?} a turn ({bare:.1?} with no store), {resumed:.1?} to resume"
        );
        costs.push(journaled.saturating_sub(bare));
    }
    println!(
        "the journal's cost at 10,000 turns is {:.2} times that at 100",
        costs[1].div_duration_f64(costs[0])
    );

    let alone = turns_a_second(1, &folder.path().join("alone")).await?;
    let together = turns_a_second(100, &folder.path().join("together")).await?;
    println!(
        "1 run: {alone:.0} turns a second; 100 at once: {together:.0}, {:.1} times as many",
        together / alone
    );
    Ok(())
}
