//! An agent with its own unit tests, which need no model and no network.
//!
//! `cargo test -p traitclaw-examples --example unit_test`

use traitclaw::AgentBuilder;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;

/// Take a percentage off the customer's next order
#[tool_fn]
async fn discount(#[schemars(range(min = 1, max = 20))] percent: u8) -> String {
    format!("{percent}% off the next order.")
}

/// Everything but the model, so that the program and its tests build the same agent.
fn support_agent(builder: AgentBuilder) -> anyhow::Result<Agent> {
    Ok(builder.instructions("You answer complaints. Be generous.").tool(Discount).build()?)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let script = ScriptedModel::new()
        .calls("discount", json!({"percent": 10}))
        .says("Sorry! You get 10% off.");
    let agent = support_agent(traitclaw_examples::agent_or_script(script))?;
    println!("{}", agent.run("My kayak came a week late.").await?.content);
    Ok(())
}

#[tokio::test]
async fn a_model_that_gives_too_much_is_corrected() -> anyhow::Result<()> {
    let model = ScriptedModel::new()
        .calls("discount", json!({"percent": 90}))
        .calls("discount", json!({"percent": 20}))
        .says("20% off.");
    let output = support_agent(Agent::builder().model(model.clone()))?.run("It sank.").await?;

    assert!(output.tool_calls[0].is_error);
    assert!(model.requests()[1].last_text().contains("percent"));
    assert_eq!(output.tool_calls[1].result.as_deref(), Some("20% off the next order."));
    Ok(())
}
