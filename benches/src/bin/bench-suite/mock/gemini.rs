//! Gemini's `generateContent`, which streams a call in one piece.

use super::script::{Call, Protocol, Turn};
use super::wire::Response;

pub(super) const PROTOCOL: Protocol =
    Protocol { result_mark: r#""functionResponse":"#, whole, stream };

const ABOUT: &str = r#""usageMetadata":{"promptTokenCount":12,"candidatesTokenCount":7,"totalTokenCount":19},"modelVersion":"mock","responseId":"0001""#;
const STOP: &str = r#","finishReason":"STOP""#;

fn chunk(parts: &str, end: &str) -> String {
    format!(
        r#"{{"candidates":[{{"content":{{"parts":[{parts}],"role":"model"}}{end},"index":0}}],{ABOUT}}}"#
    )
}

fn text(text: &str) -> String {
    format!(r#"{{"text":"{text}"}}"#)
}

fn function_call(Call { name, arguments, .. }: &Call) -> String {
    format!(r#"{{"functionCall":{{"name":"{name}","args":{arguments}}}}}"#)
}

fn whole(turn: &Turn) -> String {
    chunk(&if turn.calls.is_empty() { text(&turn.text()) } else { turn.list(function_call) }, STOP)
}

fn stream(turn: &Turn, out: &mut Response) {
    turn.deltas().for_each(|delta| out.data(chunk(&text(delta), "")));
    for call in &turn.calls {
        out.pause(turn.gap);
        out.data(chunk(&function_call(call), ""));
    }
    out.data(chunk(&text(""), STOP));
}
