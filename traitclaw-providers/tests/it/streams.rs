use std::time::Duration;

use serde_json::{Value, json};
use traitclaw_core::{Delta, Message, ModelErrorKind, ToolCall};
use traitclaw_providers::connect;

use crate::server::{Answer, Ending, Server, events};
use crate::support::{Heard, OBAN, PROTOCOLS, Protocol, ask, request};

async fn hear(protocol: Protocol, answer: Answer) -> Heard {
    let server = Server::start([answer]).await;
    ask(&*server.model(protocol.spec()), true).await
}

fn fragment(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    let call =
        json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    json!({"choices": [{"delta": {"tool_calls": [call]}}]})
}

#[tokio::test]
async fn f12_fragments_join_the_right_call() {
    let (start, oslo, lima) = (r#"{"city":"#, r#""Oslo"}"#, r#""Lima"}"#);
    let (zero, one, c1, c2, name) = (Some(0), Some(1), Some("c1"), Some("c2"), Some("weather"));
    let styles = [
        (
            "one index",
            [
                (zero, c1, name, start),
                (zero, None, None, oslo),
                (zero, c2, name, start),
                (zero, None, None, lima),
            ],
        ),
        (
            "one index, interleaved",
            [
                (zero, c1, name, start),
                (zero, c2, name, start),
                (zero, c1, None, oslo),
                (zero, c2, None, lima),
            ],
        ),
        (
            "interleaved",
            [
                (zero, c1, name, start),
                (one, c2, name, start),
                (one, None, None, lima),
                (zero, None, None, oslo),
            ],
        ),
        (
            "no index",
            [
                (None, c1, name, start),
                (None, None, None, oslo),
                (None, c2, name, start),
                (None, None, None, lima),
            ],
        ),
        (
            "all repeated",
            [
                (zero, c1, name, start),
                (zero, c1, name, oslo),
                (one, c2, name, start),
                (one, c2, name, lima),
            ],
        ),
        (
            "no id",
            [
                (zero, None, name, start),
                (zero, None, None, oslo),
                (zero, None, name, start),
                (zero, None, None, lima),
            ],
        ),
        (
            "placeholder",
            [
                (zero, c1, name, "{}"),
                (zero, None, None, r#"{"city":"Oslo"}"#),
                (one, c2, name, start),
                (one, None, None, lima),
            ],
        ),
    ];
    for (style, fragments) in styles {
        let body =
            events(&fragments.map(|(index, id, name, more)| fragment(index, id, name, more)));
        let heard = hear(Protocol::Chat, Answer::stream(body + "data: [DONE]\n\n")).await;
        let calls: Vec<_> = heard.result.unwrap().calls().cloned().collect();
        let id = |id| if style == "no id" { "" } else { id };
        let expected = [("c1", oslo), ("c2", lima)]
            .map(|(c, city)| ToolCall::new(id(c), "weather", format!("{start}{city}")));
        assert_eq!((&calls[..], &heard.calls[..]), (&expected[..], &expected[..]), "{style}");
    }
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_is_no_answer() {
    for protocol in PROTOCOLS {
        let body = events(&protocol.signed_call(OBAN).1);
        let cuts = 0..body.trim_end().len();
        let server = Server::start(cuts.clone().map(|end| Answer::stream(&body[..end]))).await;
        let model = server.model(protocol.spec());
        for end in cuts {
            let error = ask(&*model, true).await.result.expect_err(&body[..end]);
            assert_eq!(error.kind, ModelErrorKind::Connection, "{}", &body[..end]);
        }
    }
}

#[tokio::test]
async fn framing_and_unknown_events_change_nothing() {
    for protocol in PROTOCOLS {
        let plain = events(&protocol.signed_call(OBAN).1);
        let expected = hear(protocol, Answer::stream(&plain)).await.result.unwrap();
        let noise = "\n\n: ping\n\nevent: odd\ndata: ping\n\ndata: {\"type\":\"odd\",\"delta\":[1],\"index\":{}}\n\n";
        let forms = [
            plain.replace('\n', "\r\n"),
            plain.replace('\n', "\r"),
            format!("\u{feff}{plain}"),
            plain.replace("data: {", "data:{\ndata: "),
            plain.replace("\n\n", noise),
            plain.trim_end().into(),
        ];
        for form in forms {
            let answer = Answer::stream(&form).cut(&mut fastrand::Rng::with_seed(1), 2);
            assert_eq!(hear(protocol, answer).await.result.unwrap(), expected, "{form}");
        }
    }
}

#[tokio::test]
async fn escapes_read_as_serde_json_reads_them() {
    let escaped = r#""a\"\\\/\b\f\n\r\t\u00e9\ud83d\ude42雪\\u0041""#;
    for (json, text) in [
        (escaped, serde_json::from_str(escaped).unwrap()),
        (r#""\ud83d!""#, "\u{fffd}!".to_owned()),
    ] {
        let event = format!(
            r#"data: {{"choices":[{{"delta":{{"content":{json}}},"finish_reason":"stop"}}]}}"#
        );
        assert_eq!(hear(Protocol::Chat, Answer::stream(event)).await.text, text);
    }
}

#[tokio::test]
async fn a_call_is_announced_before_the_stream_ends() {
    for protocol in PROTOCOLS {
        let mut all = protocol.signed_call(OBAN).1;
        all.pop();
        let server = Server::start([Answer::stream(events(&all)).ending(Ending::Silent)]).await;
        let (model, history) = (server.model(protocol.spec()), [Message::user("Go.")]);
        let (sender, mut announced) = tokio::sync::mpsc::unbounded_channel();
        let mut deltas = |delta: Delta<'_>| {
            if let Delta::Call(call) = delta {
                sender.send(call.arguments.clone()).unwrap();
            }
        };
        let request = request(&history, true);
        tokio::select! {
            result = model.reply(&request, &mut deltas) => panic!("{result:?}"),
            arguments = announced.recv() => assert_eq!(arguments.unwrap(), OBAN),
            () = tokio::time::sleep(Duration::from_secs(30)) => panic!("{protocol:?}"),
        }
    }
}

#[tokio::test]
async fn a_server_that_stays_open_after_the_end_is_not_waited_for() {
    let answer = Protocol::Anthropic.calls(OBAN, true).ending(Ending::Silent);
    assert_eq!(hear(Protocol::Anthropic, answer).await.result.unwrap().calls().count(), 1);
}

#[tokio::test]
async fn an_error_inside_a_stream_has_its_kind() {
    let cases = [
        (
            Protocol::Anthropic,
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
            ModelErrorKind::Overloaded,
        ),
        (
            Protocol::Responses,
            json!({"type": "error", "code": "rate_limit_exceeded", "message": "Busy"}),
            ModelErrorKind::RateLimit,
        ),
        (
            Protocol::Responses,
            json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Busy"}}}),
            ModelErrorKind::Overloaded,
        ),
        (
            Protocol::Gemini,
            json!({"error": {"code": 503, "message": "Busy"}}),
            ModelErrorKind::Overloaded,
        ),
        (
            Protocol::Chat,
            json!({"error": {"code": "insufficient_quota", "message": "Busy"}}),
            ModelErrorKind::Quota,
        ),
    ];
    for (protocol, event, kind) in cases {
        let answer = Answer::stream(events(&[event])).header("x-request-id", "req_1");
        let error = hear(protocol, answer).await.result.unwrap_err();
        assert_eq!(
            (error.kind, &*error.message, error.request_id.as_deref()),
            (kind, "Busy", Some("req_1"))
        );
    }
}

#[tokio::test]
async fn a_reply_over_the_limit_is_refused_while_it_still_comes() {
    let arguments = json!({"harbour": "x".repeat(20_000)}).to_string();
    for protocol in PROTOCOLS {
        let endless_line = Answer::stream(format!("data: {arguments}"));
        let endless_pings = Answer::stream(": ping\n\n".repeat(100_000));
        for answer in [
            protocol.calls(&arguments, true),
            protocol.calls(&arguments, false),
            endless_line,
            endless_pings,
        ] {
            let server = Server::start([answer.ending(Ending::Silent)]).await;
            let model = connect(protocol.spec(), server.options().max_reply_bytes(10_000)).unwrap();
            let error = ask(&*model, true).await.result.unwrap_err();
            assert!(error.message.contains("max_reply_bytes"), "{protocol:?} {error}");
        }
    }
}
