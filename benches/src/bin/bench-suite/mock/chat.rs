//! OpenAI Chat Completions.

use super::script::{Protocol, Turn};
use super::wire::Response;

pub(super) const PROTOCOL: Protocol =
    Protocol { result_mark: r#""tool_call_id":""#, whole, stream };

const ABOUT: &str = r#""id":"chatcmpl-0001","created":1790000000,"model":"mock""#;
const USAGE: &str = r#""usage":{"prompt_tokens":12,"completion_tokens":7,"total_tokens":19}"#;

fn finish_reason(turn: &Turn) -> &str {
    if turn.calls.is_empty() { "stop" } else { "tool_calls" }
}

fn whole(turn: &Turn) -> String {
    let calls = turn.list(|call| {
        let (id, name, arguments) = (&call.id, &call.name, call.quoted());
        format!(r#"{{"id":"{id}","type":"function","function":{{"name":"{name}","arguments":{arguments}}}}}"#)
    });
    let said = match calls.is_empty() {
        true => format!(r#""content":"{}""#, turn.text()),
        false => format!(r#""content":null,"tool_calls":[{calls}]"#),
    };
    let reason = finish_reason(turn);
    format!(
        r#"{{{ABOUT},"object":"chat.completion","choices":[{{"index":0,"message":{{"role":"assistant",{said}}},"finish_reason":"{reason}"}}],{USAGE}}}"#
    )
}

fn stream(turn: &Turn, out: &mut Response) {
    let start = format!(r#"{{{ABOUT},"object":"chat.completion.chunk","choices":"#);
    let delta = |out: &mut Response, fields: std::fmt::Arguments<'_>| {
        out.data(format_args!(
            r#"{start}[{{"index":0,"delta":{{{fields}}},"finish_reason":null}}]}}"#
        ));
    };
    delta(out, format_args!(r#""role":"assistant""#));
    for (at, text) in turn.deltas().enumerate() {
        let space = if turn.varied && at % 2 == 1 { " " } else { "" };
        delta(out, format_args!(r#"{space}"content":"{text}""#));
    }
    for (at, call) in turn.calls.iter().enumerate() {
        let (id, name) = (&call.id, &call.name);
        delta(
            out,
            format_args!(
                r#""tool_calls":[{{"index":{at},"id":"{id}","type":"function","function":{{"name":"{name}","arguments":""}}}}]"#
            ),
        );
        out.pause(turn.gap);
        for piece in call.fragments() {
            delta(
                out,
                format_args!(
                    r#""tool_calls":[{{"index":{at},"function":{{"arguments":{piece}}}}}]"#
                ),
            );
        }
    }
    let reason = finish_reason(turn);
    out.data(format_args!(r#"{start}[{{"index":0,"delta":{{}},"finish_reason":"{reason}"}}]}}"#));
    out.data(format_args!("{start}[],{USAGE}}}"));
    out.data("[DONE]");
}
