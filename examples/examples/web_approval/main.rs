//! A web service that streams an agent's reply to a page, and waits there for an approval.
//!
//! `cargo run -p traitclaw-examples --example web_approval`, then open the address that it prints.

#[cfg(test)]
mod browser_test;

use std::convert::Infallible;

use axum::extract::{Json, State};
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use futures_util::StreamExt;
use serde::Deserialize;
use traitclaw::prelude::*;
use traitclaw::session::MemoryStore;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};

/// Refund an order
#[tool_fn(approval)]
async fn refund(
    /// The order's number
    order: u32,
) -> String {
    format!("Order {order} is refunded.")
}

/// What the page sends. A real service would also take `.owner(..)` from its login.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Say { session: String, text: String },
    Decide { session: String, id: String, approved: bool },
}

/// Streams one JSON object a line. A run that waits holds nothing open: its session has it all.
async fn step(State(agent): State<Agent>, Json(step): Json<Step>) -> impl IntoResponse {
    let request = match step {
        Step::Say { session, text } => agent.request(text).session(session),
        Step::Decide { session, id, approved: true } => agent.resume(session).approve(id),
        Step::Decide { session, id, .. } => agent.resume(session).deny(id, "the operator said no"),
    };
    let lines = request.stream().map(|event| {
        let line = match event {
            Ok(event) => json!(event),
            Err(error) => match error.pending().next() {
                Some(pending) => json!({"type": "waiting", "data": pending}),
                None => json!({"type": "text", "data": error.to_string()}),
            },
        };
        Ok::<_, Infallible>(format!("{line}\n"))
    });
    axum::body::Body::from_stream(lines)
}

fn app() -> anyhow::Result<axum::Router> {
    let script = ScriptedModel::from_fn(|sent| {
        Ok(match sent.messages.last() {
            Some(Message::Tool(result)) => text_reply(result.text()),
            _ => call_reply([("refund", json!({"order": 17}))]),
        })
    });
    let agent = traitclaw_examples::agent_or_script(script)
        .tool(Refund)
        .store(MemoryStore::new())
        .build()?;
    let page = get(Html(include_str!("page.html")));
    Ok(axum::Router::new().route("/", page).route("/step", post(step)).with_state(agent))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("Open http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app()?).await?)
}
