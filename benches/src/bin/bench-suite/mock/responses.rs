//! OpenAI Responses.

use super::script::{Call, Protocol, Turn};
use super::wire::Response;

pub(super) const PROTOCOL: Protocol =
    Protocol { result_mark: r#""function_call_output""#, whole, stream };

const ABOUT: &str =
    r#""id":"resp_0001","object":"response","created_at":1790000000,"model":"mock""#;

fn function_call(Call { id, name, .. }: &Call, arguments: &str) -> String {
    format!(
        r#"{{"type":"function_call","id":"fc_{id}","call_id":"{id}","name":"{name}","arguments":{arguments}}}"#
    )
}

fn message(text: &str) -> String {
    format!(
        r#"{{"type":"message","id":"msg_0001","role":"assistant","content":[{{"type":"output_text","text":"{text}","annotations":[]}}]}}"#
    )
}

fn whole(turn: &Turn) -> String {
    let output = match turn.calls.is_empty() {
        true => message(&turn.text()),
        false => turn.list(|call| function_call(call, &call.quoted())),
    };
    format!(
        r#"{{{ABOUT},"status":"completed","output":[{output}],"usage":{{"input_tokens":12,"output_tokens":7,"total_tokens":19}}}}"#
    )
}

fn stream(turn: &Turn, out: &mut Response) {
    let item = |out: &mut Response, event, at: usize, item: String| {
        out.typed(event, format_args!(r#","output_index":{at},"item":{item}"#));
    };
    out.typed(
        "response.created",
        format_args!(r#","response":{{{ABOUT},"status":"in_progress","output":[]}}"#),
    );
    if turn.calls.is_empty() {
        item(out, "response.output_item.added", 0, message(""));
        for (number, text) in turn.deltas().enumerate() {
            out.typed(
                "response.output_text.delta",
                format_args!(
                    r#","sequence_number":{number},"item_id":"msg_0001","output_index":0,"content_index":0,"delta":"{text}""#
                ),
            );
        }
        item(out, "response.output_item.done", 0, message(&turn.text()));
    }
    for (at, call) in turn.calls.iter().enumerate() {
        item(out, "response.output_item.added", at, function_call(call, r#""""#));
        out.pause(turn.gap);
        for piece in call.fragments() {
            out.typed(
                "response.function_call_arguments.delta",
                format_args!(r#","item_id":"fc_{}","output_index":{at},"delta":{piece}"#, call.id),
            );
        }
        item(out, "response.output_item.done", at, function_call(call, &call.quoted()));
    }
    out.typed("response.completed", format_args!(r#","response":{}"#, whole(turn)));
}
