//! The forms that the library promises, exactly as written.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::{BuildError, Content};

#[derive(Serialize)]
struct Invoice {
    customer: String,
    limit: u32,
}

fn ten() -> u32 {
    10
}

async fn query(customer: &str, limit: u32) -> anyhow::Result<Vec<Invoice>> {
    anyhow::ensure!(!customer.is_empty(), "no customer");
    Ok(vec![Invoice { customer: customer.into(), limit }])
}

#[derive(Tool)]
#[tool(description = "Find invoices by customer")]
struct FindInvoices {
    /// Part of the customer's name
    customer: String,
    /// How many to return
    #[serde(default = "ten")]
    limit: u32,
}

#[async_trait::async_trait]
impl ToolExecute for FindInvoices {
    type Output = Vec<Invoice>;
    async fn execute(&self) -> Result<Self::Output, ToolError> {
        Ok(query(&self.customer, self.limit).await?)
    }
}

/// Refund the last invoice
#[derive(Tool)]
struct Refund;

#[async_trait]
impl ToolExecute for Refund {
    type Output = &'static str;
    async fn execute(&self) -> Result<Self::Output, ToolError> {
        Ok("refunded \"it\"")
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
struct ChartInput {
    width: u8,
}

struct Chart;

#[async_trait]
impl SchemaTool for Chart {
    type Input = ChartInput;
    const NAME: &'static str = "chart";
    const DESCRIPTION: &'static str = "Draw a chart";
    async fn handle(&self, input: ChartInput, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::text("A chart").with(Content::image("image/png", [input.width])))
    }
}

#[tokio::test]
async fn a_derived_tool_serves_an_agent_by_its_bare_name() {
    const SCHEMA: &str = FindInvoices::SCHEMA;
    let model = ScriptedModel::new()
        .calls("find_invoices", json!({"customer": "Acme"}))
        .calls("refund", "{}")
        .says("Nothing.");
    let agent =
        Agent::builder().model(model.clone()).tool(FindInvoices).tool(Refund).build().unwrap();
    let output = agent.run("What does Acme owe?").await.unwrap();

    assert_eq!(output.content, "Nothing.");
    assert_eq!(
        crate::support::result_texts(&output),
        [r#"[{"customer":"Acme","limit":10}]"#, "refunded \"it\""]
    );
    assert_eq!((output.usage.input_tokens, output.usage.output_tokens), (30, 15));
    assert_eq!(model.requests()[0].tools[0].input_schema, SCHEMA);
}

#[tokio::test]
async fn f10_empty_arguments_run_a_tool_without_fields_and_name_a_missing_one() {
    for streaming in [false, true] {
        let model =
            ScriptedModel::new().calls("refund", "").calls("find_invoices", "").says("Done.");
        let agent = Agent::builder()
            .model(model)
            .streaming(streaming)
            .tool(FindInvoices)
            .tool(Refund)
            .build()
            .unwrap();
        let output = agent.run("Go").await.unwrap();

        assert!(!output.tool_calls[0].is_error);
        assert_eq!(output.run.messages()[1].calls().next().unwrap().replay_arguments(), "{}");
        assert!(
            output.tool_calls[1].is_error
                && output.tool_calls[1].result.as_ref().unwrap().contains("customer")
        );
    }
}

#[tokio::test]
async fn every_kind_of_tool_is_one_also_in_a_box_or_an_arc() {
    let boxed: Box<dyn ErasedTool> = Box::new(Refund);
    let grouped = GroupedRegistry::new()
        .group("billing", vec![Box::new(FindInvoices), Box::new(Arc::new(Chart))]);
    let agent =
        Agent::builder().model(ScriptedModel::new()).tool(boxed).registry(grouped).build().unwrap();

    let result = agent.call_tool("chart", json!({"width": 7})).await;
    assert_eq!(result.content, [Content::from("A chart"), Content::image("image/png", [7])]);
    assert!(agent.call_tool("chart", json!({"width": 700})).await.text().contains("width"));
}

#[test]
fn a_duplicate_or_misspelt_name_fails_the_build() {
    let builder = || Agent::builder().model(ScriptedModel::new()).tool(FindInvoices);
    let message = |built: Result<Agent, BuildError>| built.unwrap_err().to_string();

    assert!(
        message(builder().tool(FindInvoices).build())
            .contains("two tools are named `find_invoices`")
    );
    assert!(
        message(builder().only(["find_invoice"]).build()).contains("did you mean `find_invoices`?")
    );
    assert!(
        message(builder().deny("find_invoice").build()).contains("did you mean `find_invoices`?")
    );
    assert!(message(builder().deny("Bash(rm").build()).contains("is not a rule"));
    assert!(builder().only(["FindInvoices"]).build().is_ok());
}

#[test]
fn an_agent_and_its_futures_cross_threads() {
    fn is_shareable<T: Clone + Send + Sync + 'static>(_: &T) {}
    fn is_send(_: impl Send) {}
    let agent = Agent::builder().model(ScriptedModel::new()).build().unwrap();
    is_shareable(&agent);
    is_send((agent.run("Hi"), agent.stream("Hi")));
    assert_eq!(size_of::<Agent>(), size_of::<usize>());
}
