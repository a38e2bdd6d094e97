//! The first byte chooses a protocol and a size of chunk, and the rest is the body of a response.
//! It must read the same however it is cut, and what is read must go back as well-formed JSON.
//!
//! ```sh
//! mkdir -p fuzz/corpus/streams
//! cargo fuzz run -s none streams fuzz/corpus/streams fuzz/seeds/streams -- -max_total_time=360
//! ```
#![no_main]
#![allow(dead_code)]

// The protocols do no I/O, so they are compiled in here, without an HTTP client.
#[path = "../../traitclaw-providers/src/catalog.rs"]
mod catalog;
#[path = "../../traitclaw-providers/src/error.rs"]
mod error;
#[path = "../../traitclaw-providers/src/fingerprint.rs"]
mod fingerprint;
#[path = "../../traitclaw-providers/src/presets.rs"]
mod presets;
#[path = "../../traitclaw-providers/src/wire/mod.rs"]
mod wire;

use serde::de::IgnoredAny;
use traitclaw_core::{Delta, Message, ModelError, ModelInfo, ModelRequest, Reply, ToolResult};
use wire::reader::Reception;
use wire::{Protocol, Target, anthropic, chat, gemini, responses};

const ORIGIN: &str = "fuzz";

fn read<P: Protocol>(body: &[u8], chunk_size: usize) -> Result<Reply, ModelError> {
    let mut deltas = |_: Delta<'_>| {};
    let is_stream = !body.starts_with(b"{");
    let mut reception = Reception::<P::Reader>::new(is_stream, ORIGIN, 1 << 30, Some(&mut deltas));
    body.chunks(chunk_size).try_for_each(|chunk| reception.feed(chunk.to_vec().into()))?;
    reception.finish()
}

fn try_protocol<P: Protocol>(protocol: P, body: &[u8], chunk_size: usize) {
    let reply = read::<P>(body, usize::MAX);
    assert_eq!(reply, read::<P>(body, chunk_size));
    let Ok(reply) = reply else { return };
    let mut history = vec![Message::user("Go."), Message::Assistant(reply.parts.clone())];
    history.extend(reply.calls().map(|call| Message::Tool(ToolResult::ok(call, Vec::new()))));
    let request = wire::body::encode(&protocol, 0, &ModelRequest::new(&history)).unwrap();
    serde_json::from_slice::<IgnoredAny>(&request).unwrap();
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, body @ ..] = input else { return };
    let target = Target {
        info: ModelInfo::new(ORIGIN, "model"),
        origin: ORIGIN.into(),
        quirks: presets::PRESETS[0].quirks,
        strict_tools: false,
        prompt_caching: true,
        extra_fields: Default::default(),
        extra_tools: Vec::new(),
    };
    let chunk_size = usize::from(choice / 4) + 1;
    match choice % 4 {
        0 => try_protocol(chat::Chat(target), body, chunk_size),
        1 => try_protocol(responses::Responses(target), body, chunk_size),
        2 => try_protocol(anthropic::Anthropic::new(target), body, chunk_size),
        _ => try_protocol(gemini::Gemini::new(target), body, chunk_size),
    }
});
