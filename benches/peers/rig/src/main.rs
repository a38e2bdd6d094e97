//! The workloads on rig: one shared agent, with its defaults but for the limits on turns and
//! on calls at once.

#[allow(dead_code, unused_imports)]
#[path = "../../../src/harness/mod.rs"]
mod harness;

use futures::TryStreamExt;
use harness::{Contestant, DESCRIPTION, INSTRUCTIONS, PROMPT, Search, WORK};
use rig::prelude::*;
use rig::providers::openai::OpenAIConfig;
use rig::streaming::{Item, StreamEvent};
use rig::tool::{DynamicTool, ToolOutput};

fn numbered_tool(n: usize) -> DynamicTool {
    DynamicTool::new(
        format!("tool_{n}").try_into().unwrap(),
        DESCRIPTION,
        Search::schema(),
        |json| {
            let search: Search = serde_json::from_value(json).unwrap();
            Box::pin(async { Ok(ToolOutput::text(search.run().await)) })
        },
    )
}

impl Contestant for Agent {
    async fn prepare() -> Self {
        let provider = OpenAIConfig::new("mock").with_base_url(&WORK.base_url()).client();
        AgentBuilder::new(provider.chat(&WORK.model()))
            .preamble(INSTRUCTIONS)
            .default_max_turns(harness::max_turns())
            .dynamic_tools((0..WORK.tools).map(numbered_tool).collect())
            .build()
    }

    async fn answer(&self, streamed: bool) -> String {
        if !streamed {
                        // Its counterpart of declaring a tool `read_only`; the default is 1.
            return self.prompt(PROMPT).tool_concurrency(WORK.batch).await.unwrap().output();
        }
        let (mut items, mut answer) = (self.prompt(PROMPT).stream(), String::new());
        while let Some(item) = items.try_next().await.unwrap() {
            let MultiTurnStreamItem::StreamAssistantItem(Item::Event(event)) = item else {
                continue;
            };
            if let StreamEvent::Text { text, .. } = event {
                answer += &text;
            }
        }
        answer
    }
}

fn main() {
    harness::compete::<Agent>();
}
