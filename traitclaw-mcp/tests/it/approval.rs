use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use traitclaw_core::Permissions;
use traitclaw_mcp::{Elicitation, ElicitationAnswer, McpToolRegistry, Revision};

use crate::http::post;
use crate::support::{ERAS, assert_has, call, child, client_of, listen, registry, tools};

/// A client whose user gives these answers in turn, and the questions that they are asked.
async fn answering(
    era: Revision,
    answers: Vec<ElicitationAnswer>,
) -> (McpToolRegistry, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let seen = asked.clone();
    let user = move |question: Elicitation| {
        assert_eq!(question.context.unwrap().call_id(), "c1");
        let mut seen = seen.lock().unwrap();
        seen.push(question.message);
        std::future::ready(answers[seen.len() - 1].clone())
    };
    (registry(child::server("tools").revision(era).on_elicitation(user).connect()).await, asked)
}

#[tokio::test]
async fn a_call_that_needs_approval_asks_the_user() {
    for era in ERAS {
        let answers = vec![
            ElicitationAnswer::Decline,
            ElicitationAnswer::Accept(json!({})),
            ElicitationAnswer::Accept(json!({"always": true})),
        ];
        let (tools, asked) = answering(era, answers).await;
        let launch = async || call(&tools, "launch", json!({"rocket": "Heron\u{202e}"})).await;
        assert_has(launch().await.text(), "the user did not approve it");
        for _ in 0..3 {
            assert_eq!(launch().await.text(), "Heron\u{202e} is up");
        }
        let asked = asked.lock().unwrap();
        assert_eq!(asked.len(), 3);
        assert_has(&asked[0], "Allow `launch`?");
        assert_has(&asked[0], r"Heron\u{202e}");
    }
}

#[tokio::test]
async fn it_is_refused_where_the_client_cannot_be_asked() {
    for era in ERAS {
        let tools = registry(client_of(tools::server(), era).await.connect()).await;
        let refused = call(&tools, "launch", json!({"rocket": "Heron"})).await;
        assert_has(refused.text(), "This call was not allowed: it needs approval");
    }
}

#[tokio::test]
async fn a_deny_rule_holds_whatever_the_user_would_say() {
    let mut permissions = Permissions::default();
    // With a pattern, since a tool that is denied outright is not even listed.
    permissions.deny.push("launch(r)".parse().unwrap());
    let client = client_of(tools::server().permissions(permissions), ERAS[1]).await;
    let tools = registry(
        client.on_elicitation(|_| async { ElicitationAnswer::Accept(json!({})) }).connect(),
    )
    .await;
    assert_has(call(&tools, "launch", json!({"rocket": "r"})).await.text(), "denies it");
}

#[tokio::test]
async fn a_tool_asks_its_own_questions_and_gets_checked_answers() {
    for era in ERAS {
        let answers =
            [json!({"name": "Ada"}), json!({}), json!({"name": 7})].map(ElicitationAnswer::Accept);
        let (tools, _) = answering(era, answers.into()).await;
        for said in ["Hello, Ada", "Hello, stranger", "did not answer"] {
            assert_has(call(&tools, "greet", json!({})).await.text(), said);
        }
    }
}

#[tokio::test]
async fn an_approval_is_good_once_and_only_for_the_call_that_was_shown() {
    let url = listen(tools::server().http()).await;
    let launch = async |rocket: &str, state: &Value| -> Value {
        let mut params = json!({
            "name": "launch",
            "arguments": {"rocket": rocket},
            "inputResponses": {"approval": {"action": "accept"}},
        });
        if !state.is_null() {
            params["requestState"] = state.clone();
        }
        post(&url, "tools/call", params).send().await.unwrap().json().await.unwrap()
    };
    let unseen = launch("small", &Value::Null).await;
    assert_eq!(unseen["result"]["resultType"], "input_required");
    let state = &unseen["result"]["requestState"];
    assert_eq!(launch("large", state).await["error"]["code"], -32602);
    assert_eq!(launch("small", state).await["result"]["content"][0]["text"], "small is up");
    assert_eq!(launch("small", state).await["error"]["code"], -32602);
}
