//! A worker and a client. With `temporal server start-dev` running:
//!
//! ```sh
//! cargo run -p traitclaw-temporal --example refunds -- worker
//! cargo run -p traitclaw-temporal --example refunds -- start order-7 "Refund order 7."
//! cargo run -p traitclaw-temporal --example refunds -- approve order-7 CALL_ID
//! ```
//!
//! `TRAITCLAW_MODEL` names a real model, and `TEMPORAL_ADDRESS` another server.

use std::env;

use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw_temporal::{AgentClient, AgentWorker, RunRequest, connect};

const TASK_QUEUE: &str = "refunds";

/// Pay an order back.
#[derive(Tool)]
#[tool(approval)]
struct Refund {
    /// The order's number
    order: u32,
}

#[async_trait]
impl ToolExecute for Refund {
    type Output = String;
    async fn execute(&self) -> Result<String, ToolError> {
        Ok(format!("Order {} is refunded.", self.order))
    }
}

/// Stands in for a model. It goes by the history, since each request may reach another worker.
fn script() -> ScriptedModel {
    ScriptedModel::from_fn(|sent| match sent.messages.len() {
        1 => Ok(call_reply([("refund", json!({"order": 7}))])),
        _ => Ok(text_reply(sent.last_text())),
    })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    const USAGE: &str =
        "usage: [TEMPORAL_ADDRESS=HOST:PORT] refunds worker | start ID PROMPT | approve ID CALL";
    let arguments: Vec<_> = env::args().skip(1).collect();
    if arguments.first().is_none_or(|first| first.starts_with('-')) {
        return Err(USAGE.into());
    }
    let client = connect(&env::var("TEMPORAL_ADDRESS").unwrap_or("localhost:7233".into())).await?;
    let agents = AgentClient::new(client.clone(), TASK_QUEUE);
    let run = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["worker"] => {
            let mut agent = Agent::builder().tool(Refund);
            if env::var_os("TRAITCLAW_MODEL").is_none() {
                agent = agent.model(script());
            }
            return Ok(AgentWorker::new(agent.build()?).run(client, TASK_QUEUE).await?);
        }
        ["start", id, prompt] => agents.start(id, RunRequest::new(prompt)).await?,
        ["approve", id, call] => {
            let run = agents.handle(id);
            run.approve(call).await?;
            run
        }
        _ => return Err(USAGE.into()),
    };
    match run.result().await {
        Ok(output) => println!("{:?}", output.content),
        Err(error) if error.stop() == Some(Stop::ApprovalNeeded) => {
            for Pending { id, call, .. } in error.pending() {
                println!("Call {id} waits for approval: {} {:?}", call.name, call.arguments);
            }
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
