//! A real model on a real `llama-server`, over the three protocols that it speaks.

use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use traitclaw::prelude::*;
use traitclaw::{Part, ToolCall, ToolChoice, ToolResult};
use traitclaw_providers::{ConnectOptions, connect};

use crate::support::{request, send};

struct LlamaServer(Child);

impl Drop for LlamaServer {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

async fn start() -> (LlamaServer, String) {
    let variable = |name| std::env::var_os(name).expect(name);
    let log = tempfile::NamedTempFile::new().unwrap();
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/tools_template.jinja");
    let child = Command::new(variable("TRAITCLAW_TEST_LLAMA_SERVER"))
        .args(["--jinja", "--chat-template-file", template, "--host", "127.0.0.1", "--port", "0"])
        .args(["-c", "2048", "-np", "1", "-t", "1", "--offline", "--no-webui", "-m"])
        .arg(variable("TRAITCLAW_TEST_GGUF"))
        .stdout(Stdio::null())
        .stderr(log.reopen().unwrap())
        .spawn();
    let mut server = LlamaServer(child.unwrap());
    // It names the port that it chose once its model is loaded.
    for _ in 0..1500 {
        let said = String::from_utf8_lossy(&std::fs::read(&log).unwrap()).into_owned();
        assert!(server.0.try_wait().unwrap().is_none(), "llama-server has ended:\n{said}");
        let address = said.split_once("listening on ").and_then(|(_, rest)| rest.split_once('\n'));
        if let Some((address, _)) = address {
            return (server, format!("{}/v1", address.trim()));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    panic!("llama-server did not start");
}

/// A turn that shows so small a model what is wanted of it.
fn example() -> Vec<Message> {
    let call = ToolCall::new("call_0", "tides", r#"{"harbour":"Wick"}"#);
    vec![
        Message::user("When is high tide in Wick?"),
        Message::Assistant(vec![Part::from(call.clone())]),
        Message::Tool(ToolResult::ok(&call, vec!["11:40 in Wick".into()])),
        Message::assistant("High tide in Wick is at 11:40."),
    ]
}

#[tokio::test]
#[ignore = "needs TRAITCLAW_TEST_LLAMA_SERVER and TRAITCLAW_TEST_GGUF"]
async fn a_tool_round_trip_on_each_protocol() {
    let (_server, url) = start().await;
    let options = ConnectOptions::new().base_url(url).api_key("").max_retries(0);
    for spec in ["llamacpp:smol", "openai:smol", "anthropic:smol"] {
        let model = connect(spec, options.clone()).unwrap();
        for stream in [false, true] {
            let builder = Agent::builder().model(model.clone()).streaming(stream);
            let builder = builder.tool(crate::support::Tides.with(Arc::default()));
            let builder = builder.tool_choice(ToolChoice::Required).temperature(0.0);
            let agent = builder.max_output_tokens(64).max_turns(3).build().unwrap();
            let run = agent.request("When is high tide in Oban?").history(example()).run();
            let output = run.await.unwrap_or_else(|error| panic!("{spec} {stream}: {error}"));
            assert_eq!(output.tool_calls[0].result.as_deref(), Some("06:12 in Oban"), "{spec}");
            assert!(output.content.contains("6:12"), "{spec}: {}", output.content);
            assert!(output.usage.input_tokens > 100 && output.usage.output_tokens > 10, "{spec}");
        }

        let too_long = [Message::user("tide ".repeat(3000))];
        let error = send(&*model, &request(&too_long, true)).await.result.unwrap_err();
        assert_eq!(error.kind, traitclaw::ModelErrorKind::ContextTooLong, "{spec}: {error}");
    }
}
