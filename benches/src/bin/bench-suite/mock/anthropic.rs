//! Anthropic Messages.

use super::script::{Call, Protocol, Turn};
use super::wire::Response;

pub(super) const PROTOCOL: Protocol = Protocol { result_mark: r#""tool_use_id":"#, whole, stream };

const ABOUT: &str = r#""id":"msg_0001","type":"message","role":"assistant","model":"mock","usage":{"input_tokens":12,"output_tokens":7}"#;

fn stop_reason(turn: &Turn) -> &str {
    if turn.calls.is_empty() { "end_turn" } else { "tool_use" }
}

fn tool_use(Call { id, name, .. }: &Call, input: &str) -> String {
    format!(r#"{{"type":"tool_use","id":"{id}","name":"{name}","input":{input}}}"#)
}

fn whole(turn: &Turn) -> String {
    let blocks = match turn.calls.is_empty() {
        true => format!(r#"{{"type":"text","text":"{}"}}"#, turn.text()),
        false => turn.list(|call| tool_use(call, &call.arguments)),
    };
    format!(r#"{{{ABOUT},"content":[{blocks}],"stop_reason":"{}"}}"#, stop_reason(turn))
}

fn stream(turn: &Turn, out: &mut Response) {
    out.typed(
        "message_start",
        format_args!(r#","message":{{{ABOUT},"content":[],"stop_reason":null}}"#),
    );
    if turn.calls.is_empty() {
        out.typed("content_block_start", r#","index":0,"content_block":{"type":"text","text":""}"#);
        for text in turn.deltas() {
            out.typed(
                "content_block_delta",
                format_args!(r#","index":0,"delta":{{"type":"text_delta","text":"{text}"}}"#),
            );
        }
        out.typed("content_block_stop", r#","index":0"#);
    }
    for (at, call) in turn.calls.iter().enumerate() {
        out.typed(
            "content_block_start",
            format_args!(r#","index":{at},"content_block":{}"#, tool_use(call, "{}")),
        );
        out.pause(turn.gap);
        for piece in call.fragments() {
            out.typed(
                "content_block_delta",
                format_args!(
                    r#","index":{at},"delta":{{"type":"input_json_delta","partial_json":{piece}}}"#
                ),
            );
        }
        out.typed("content_block_stop", format_args!(r#","index":{at}"#));
    }
    let reason = stop_reason(turn);
    out.typed(
        "message_delta",
        format_args!(r#","delta":{{"stop_reason":"{reason}"}},"usage":{{"output_tokens":7}}"#),
    );
    out.typed("message_stop", "");
}
