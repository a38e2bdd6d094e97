//! Runs an [`Agent`](traitclaw::Agent), unchanged, as a [Temporal](https://temporal.io) workflow.
//!
//! Each model request and each tool call is an activity, which any [`AgentWorker`] on the task
//! queue may take. An [`AgentClient`] starts runs, decides about their calls and reads their results.
//!
//! ```no_run
//! use traitclaw::prelude::*;
//! use traitclaw_temporal::{AgentClient, AgentWorker, RunRequest, connect};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let client = connect("http://localhost:7233").await?;
//!
//! // On each machine that does the work:
//! let agent = Agent::builder().model("anthropic:claude-haiku-4-5").build()?;
//! AgentWorker::new(agent).run(client.clone(), "support").await?;
//!
//! // Anywhere else:
//! let agents = AgentClient::new(client, "support");
//! let run = agents.start("ticket-7", RunRequest::new("Say hello.")).await?;
//! println!("{}", run.result().await?.content);
//! # Ok(()) }
//! ```

// The journal of a run is text that its workflow holds and never reads (`log`). Workers gather it
// from the history (`follower`), replay it (`replica`) and step the run (`activities`). What is too
// large for a history goes into side workflows (`shelf`), as do sub-agents' journals (`sub_agents`).
mod activities;
mod client;
mod error;
mod events;
mod follower;
mod handle;
mod log;
mod replica;
mod request;
mod shelf;
mod storage;
mod sub_agents;
mod worker;
mod workflow;

pub use client::{AgentClient, connect};
pub use error::{Stopped, TemporalError};
pub use handle::RunHandle;
pub use request::RunRequest;
pub use temporalio_client::{self, Client};
pub use temporalio_sdk;
pub use worker::{AgentWorker, RunInfo};

#[cfg(doctest)]
#[doc = include_str!("../../book/src/temporal.md")]
mod book {}
