use serde_json::{Value, json};
use traitclaw_core::{Finish, Message, ToolResult};

use super::{ask, object, offering, tool};
use crate::local::LocalModel;

#[tokio::test]
#[ignore = "needs a real model, named by TRAITCLAW_TEST_LOCAL_MODEL"]
async fn a_real_model_calls_a_tool_and_uses_its_result() {
    let model = LocalModel::new(std::env::var("TRAITCLAW_TEST_LOCAL_MODEL").unwrap());
    let schema = object(json!({"expression": {"type": "string"}}));
    let calculator = [tool("calculator", "Evaluate an arithmetic expression.", schema)];
    let mut messages = vec![Message::user("What is 8127 * 431?")];

    let first = ask(&model, &offering(&messages, calculator.clone())).await.unwrap();
    let call = first.calls().next().unwrap_or_else(|| panic!("no call in {first:?}"));
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
    assert_eq!(arguments["expression"].as_str().unwrap().replace(' ', ""), "8127*431");

    messages.push(Message::Assistant(first.parts.clone()));
    messages.push(Message::Tool(ToolResult::ok(call, vec![(8127 * 431).to_string().into()])));
    let second = ask(&model, &offering(&messages, calculator)).await.unwrap();
    assert_eq!((second.finish, second.calls().count()), (Finish::Complete, 0));
    assert!(second.text().replace(',', "").contains("3502737"), "{second:?}");
}
