use serde_json::{Value, json};
use traitclaw_core::driver::Gate;
use traitclaw_core::{Content, Conversation, Failure, ToolResult};

use crate::support::mock::Mock;
use crate::support::{assert_has, call, call_through, registry};

/// What the model gets when a server answers with `result`.
async fn received(result: Value) -> ToolResult {
    call(&registry(Mock::with_tools(&["reply"]).stdio().connect()).await, "reply", result).await
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[tokio::test]
async fn every_kind_of_content_reaches_the_model() {
    let blob = |kind: &str, blob: &str| json!({"type": "resource", "resource": {"uri": "x://b", "mimeType": kind, "blob": blob}});
    let result = received(json!({"content": [
        text("words"),
        {"type": "image", "mimeType": "image/png", "data": "UE5H"},
        blob("application/pdf", "UERG"),
        blob("text/csv", "YSxi"),
        {"type": "resource", "resource": {"uri": "x://t", "text": "inside"}},
        {"type": "audio", "mimeType": "audio/wav", "data": "V0FW"},
        {"type": "image", "mimeType": "image/png", "data": "not base64!"},
        {"type": "resource_link", "uri": "x://link", "name": "link"},
    ]}))
    .await;
    let expected = [
        "words".into(),
        Content::image("image/png", "PNG"),
        Content::pdf("PDF"),
        "[Resource x://b]\na,b".into(),
        "[Resource x://t]\ninside".into(),
        "[audio/wav, 3 bytes, which cannot be shown]".into(),
        "[image/png left out: the server's data is not base64]".into(),
    ];
    assert_eq!(result.content[..7], expected);
    assert_has(result.content[7].as_text().unwrap(), "x://link");
}

#[tokio::test]
async fn structured_content_is_added_only_where_it_says_more() {
    for (blocks, structured, expected) in [
        (json!([]), json!({"n": 1}), r#"{"n":1}"#),
        (json!([text("{ \"n\": 1 }")]), json!({"n": 1}), "{ \"n\": 1 }"),
        (json!([text("hi")]), json!({"result": "hi"}), "hi"),
        (json!([text("Found one")]), json!({"ids": [7]}), "Found one\n{\"ids\":[7]}"),
    ] {
        let result = received(json!({"content": blocks, "structuredContent": structured})).await;
        assert_eq!(result.text(), expected);
    }
}

#[tokio::test]
async fn an_error_result_stays_one() {
    let result = received(json!({"content": [text("no such row")], "isError": true})).await;
    assert_eq!((result.failure, &*result.text()), (Some(Failure::Error), "no such row"));
}

#[tokio::test]
async fn f21_a_huge_result_is_capped_and_keeps_its_end() {
    let result =
        received(json!({"content": [text(&("ok\n".repeat(400_000) + "FAILED: 2"))]})).await;
    assert!(result.text().len() <= 64 << 10 && result.text().ends_with("FAILED: 2"));
}

#[tokio::test]
async fn a_rule_against_a_whole_server_closes_its_resources() {
    let mock = Mock { has_resource: true, ..Mock::default() };
    let tools = registry(mock.stdio().name("files").connect()).await;
    for (rule, is_open) in [("files__*", false), ("mcp__files", false), ("files__write", true)] {
        for (tool, arguments, word) in [
            ("ListMcpResources", json!({}), "x://note"),
            ("ReadMcpResource", json!({"uri": "x://note"}), "inside"),
        ] {
            let permissions = serde_json::from_value(json!({"deny": [rule]})).unwrap();
            let gate = Gate::new(Conversation::new(), std::sync::Arc::new(permissions));
            let result = call_through(gate, &tools, tool, arguments).await;
            assert_eq!(result.text().contains(word), is_open, "{rule}: {}", result.text());
        }
    }
}
