//! What goes back to a provider.

use std::collections::HashSet;

use serde_json::{Value, json};
use traitclaw_core::{
    Content, Failure, Memo, Message, Part, PartKind, Prompt, ToolCall, ToolResult,
};

use crate::recordings::values_of;
use crate::server::{Answer, Server};
use crate::support::{OBAN, PROTOCOLS, Protocol, ask, history_with, request, send};

pub(crate) fn awkward_history() -> Vec<Message> {
    let media = || vec![Content::image("image/png", b"png"), Content::pdf(b"pdf")];
    let first = [
        ToolCall::new("call_0", "tides", r#"{"harbour":"Ob"#),
        ToolCall::new("functions.tides:1", "multi_tool_use.parallel", ""),
        ToolCall::new("x".repeat(200), "tides", r#"{"harbour":"\ud800"}"#),
    ];
    let again = ToolCall::new("call_0", "tides", OBAN);
    let mut parts = Vec::from(first.clone().map(Part::from));
    parts.push(Part::text("Looking."));
    vec![
        Message::assistant("Hello!"),
        Message::user(""),
        Message::user(Prompt([media(), vec!["Tides?".into()]].concat())),
        Message::Assistant(Vec::new()),
        Message::user("Well?"),
        Message::Assistant(vec![
            Part::from(PartKind::Opaque).with_native("other", r#"{"type":"odd"}"#),
        ]),
        Message::assistant("One moment."),
        Message::Assistant(parts),
        Message::Tool(ToolResult::failed(&first[0], Failure::CutOff, "Cut short.")),
        Message::Tool(ToolResult::ok(&first[1], Vec::new())),
        Message::Tool(ToolResult::ok(
            &first[2],
            [media(), vec![Content::image("image/bmp", b"bmp")]].concat(),
        )),
        Message::user("Try again."),
        Message::Assistant(vec![Part::text(" "), again.clone().into()]),
        Message::Tool(ToolResult::ok(&again, vec![Content::Json("[6,12]".into())])),
        Message::Assistant(vec![PartKind::Reasoning("Hm".into()).into()]),
        Message::user("And now?"),
    ]
}

async fn sent(spec: &str, protocol: Protocol, history: &[Message]) -> Value {
    let server = Server::start([protocol.says("Done.")]).await;
    send(&*server.model(spec), &request(history, false)).await.result.unwrap();
    server.last().json()
}

#[tokio::test]
async fn ids_are_legal_unique_and_paired() {
    type Rule = fn(&str) -> bool;
    let rules: [(_, _, Rule); 4] = [
        ("openai-chat:m", Protocol::Chat, |id| id.len() <= 40),
        ("mistral:m", Protocol::Chat, |id| id.len() == 9 && id.chars().all(char::is_alphanumeric)),
        ("openai:m", Protocol::Responses, |id| id.len() <= 64),
        ("anthropic:m", Protocol::Anthropic, |id| !id.contains(['.', ':'])),
    ];
    for (spec, protocol, is_legal) in rules {
        let body = sent(spec, protocol, &awkward_history()).await;
        let ids = values_of(&body, &["id", "call_id", "tool_call_id", "tool_use_id"]);
        assert!(ids.iter().all(|id| is_legal(id.as_str().unwrap())), "{spec}: {ids:?}");
        assert_eq!((&ids[..3], ids[6]), (&ids[3..6], ids[7]), "{spec}");
        assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 4, "{spec}");
    }
}

#[tokio::test]
async fn sides_alternate_and_nothing_is_empty() {
    for (protocol, list) in [(Protocol::Anthropic, "messages"), (Protocol::Gemini, "contents")] {
        let body = sent(protocol.spec(), protocol, &awkward_history()).await;
        for (at, turn) in body[list].as_array().unwrap().iter().enumerate() {
            assert_eq!(turn["role"] == "user", at % 2 == 0, "{turn}");
            assert!(
                values_of(turn, &["content", "parts"]).iter().all(|blocks| blocks[0].is_object())
            );
        }
        assert!(values_of(&body[list], &["text"]).iter().all(|text| **text != ""));
    }
    let body = sent("mistral:m", Protocol::Chat, &awkward_history()).await;
    let roles: String =
        values_of(&body, &["role"]).iter().map(|r| &r.as_str().unwrap()[..1]).collect();
    assert_eq!(roles, "uauatttauatau");
}

#[tokio::test]
async fn a_run_sends_the_same_bytes_as_a_fresh_request_and_keeps_its_prefix() {
    let history = awkward_history();
    let is_result = |at: usize| matches!(history.get(at), Some(Message::Tool(_)));
    for protocol in PROTOCOLS {
        let server = Server::start([protocol.says("Done.")]).await;
        let (model, memo) = (server.model(protocol.spec()), Memo::default());
        let mut bodies = Vec::new();
        for end in (1..=history.len()).filter(|end| !is_result(*end)) {
            let mut request = request(&history[..end], end % 2 == 0);
            send(&*model, &request).await;
            let fresh = server.last().body;
            request.memo = Some(&memo);
            send(&*model, &request).await;
            assert_eq!(server.last().body, fresh, "{protocol:?} {end}");
            bodies.push(fresh);
        }
        let before = bodies.iter().find(|body| body.contains("Try again.")).unwrap();
        let prefix = &before[..before.find("Try again.").unwrap()];
        assert!(bodies.last().unwrap().starts_with(prefix), "{protocol:?}");
    }
}

#[tokio::test]
async fn f13_signatures_go_back_in_place_and_to_no_other_provider() {
    for (protocol, stream) in PROTOCOLS.into_iter().flat_map(|p| [(p, false), (p, true)]) {
        let server = Server::start([protocol.calls(OBAN, stream)]).await;
        let reply = ask(&*server.model(protocol.spec()), stream).await.result.unwrap();
        let saved = serde_json::to_string(&history_with(reply.parts)).unwrap();
        let history: Vec<Message> = serde_json::from_str(&saved).unwrap();

        let own = sent(protocol.spec(), protocol, &history).await;
        let places = match protocol {
            Protocol::Chat => [
                "/messages/1/reasoning_details/0/signature",
                "/messages/1/tool_calls/0/extra_content/google/thought_signature",
            ],
            Protocol::Responses => ["/input/1/encrypted_content", "/input/2/id"],
            Protocol::Anthropic => {
                ["/messages/1/content/0/signature", "/messages/1/content/1/data"]
            }
            Protocol::Gemini => {
                ["/contents/1/parts/0/thoughtSignature", "/contents/1/parts/1/thoughtSignature"]
            }
        };
        assert_eq!(
            json!(places.map(|place| own.pointer(place))),
            json!(["sig-7", "sig-8"]),
            "{own}"
        );

        let others =
            PROTOCOLS.into_iter().filter(|other| *other != protocol).map(|p| (p.spec(), p));
        for (spec, other) in
            others.chain([("groq:m", Protocol::Chat), ("xai:m", Protocol::Responses)])
        {
            let foreign = sent(spec, other, &history).await.to_string();
            assert!(!foreign.contains("sig-") && foreign.contains("Oban"), "{foreign}");
        }
    }
}

#[tokio::test]
async fn an_unknown_block_is_sent_back() {
    let odd = json!({"type": "hologram", "depth": [3]});
    let replies = [
        (Protocol::Chat, json!({"choices": [{"message": {"content": [odd]}}]})),
        (Protocol::Responses, json!({"output": [odd]})),
        (Protocol::Anthropic, json!({"content": [odd]})),
        (Protocol::Gemini, json!({"candidates": [{"content": {"parts": [odd]}}]})),
    ];
    for (protocol, reply) in replies {
        let server = Server::start([Answer::json(200, reply)]).await;
        let reply = ask(&*server.model(protocol.spec()), false).await.result.unwrap();
        let body = sent(protocol.spec(), protocol, &history_with(reply.parts)).await;
        assert!(body.to_string().contains(&odd.to_string()), "{body}");
    }
}

#[tokio::test]
async fn gemini_3_gets_a_stand_in_signature_for_a_foreign_call() {
    let history = history_with(vec![ToolCall::new("c1", "tides", OBAN).into()]);
    for (spec, signatures) in [("gemini:gemini-3-pro", 1), ("gemini:gemini-2.5-pro", 0)] {
        let body = sent(spec, Protocol::Gemini, &history).await;
        assert_eq!(values_of(&body, &["thoughtSignature"]).len(), signatures);
    }
}
