//! The workloads on autoagents, with its defaults but for the limits on turns and memory.

#[allow(dead_code, unused_imports)]
#[path = "../../../src/harness/mod.rs"]
mod harness;

use std::sync::Arc;

use autoagents::core::agent::{AgentDeriveT, AgentHooks};
use autoagents::core::tool::{ToolCallError, shared_tools_to_boxes};
use autoagents::llm::backends::openai::{OpenAI, OpenAIApiMode};
use autoagents::prelude::*;
use futures::TryStreamExt;
use harness::{Contestant, DESCRIPTION, INSTRUCTIONS, PROMPT, Search, WORK};
use serde_json::Value;

#[derive(Debug)]
struct Numbered {
    name: String,
    schema: Value,
}

impl ToolT for Numbered {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        DESCRIPTION
    }

    fn args_schema(&self) -> Value {
        self.schema.clone()
    }
}

#[autoagents::async_trait]
impl ToolRuntime for Numbered {
    async fn execute(&self, arguments: Value) -> Result<Value, ToolCallError> {
        Ok(Value::String(serde_json::from_value::<Search>(arguments)?.run().await))
    }
}

#[derive(Debug, Clone)]
struct Searcher {
    tools: Arc<[Arc<dyn ToolT>]>,
}

impl AgentHooks for Searcher {}

impl AgentDeriveT for Searcher {
    type Output = String;

    fn name(&self) -> &str {
        "searcher"
    }

    fn description(&self) -> &str {
        INSTRUCTIONS
    }

    fn tools(&self) -> Vec<Box<dyn ToolT>> {
        shared_tools_to_boxes(&self.tools)
    }

    fn output_schema(&self) -> Option<Value> {
        None
    }
}

struct AutoAgents {
    model: Arc<OpenAI>,
    searcher: Searcher,
}

impl Contestant for AutoAgents {
    async fn prepare() -> Self {
        let model = LLMBuilder::<OpenAI>::new()
            .api_mode(OpenAIApiMode::ChatCompletions)
            .base_url(WORK.base_url() + "/")
            .model(WORK.model())
            .api_key("mock");
        let tool =
            |n| Arc::new(Numbered { name: format!("tool_{n}"), schema: Search::schema() }) as _;
        let searcher = Searcher { tools: (0..WORK.tools).map(tool).collect() };
        Self { model: model.build().unwrap(), searcher }
    }

    async fn answer(&self, streamed: bool) -> String {
        // An agent holds its history, so runs cannot share one.
        let turns = harness::max_turns();
        let executor = ReActAgent::with_max_turns(self.searcher.clone(), turns);
        let builder = AgentBuilder::<_, DirectAgent>::new(executor)
            .memory(Box::new(SlidingWindowMemory::new(turns * 2)))
            .llm(self.model.clone())
            .stream(streamed);
        // Its events' receiver is dropped here, which spares it the cost of queueing them.
        let agent = builder.build().await.unwrap().agent;
        if !streamed {
            return agent.run(Task::new(PROMPT)).await.unwrap();
        }
        // Each item is a delta, but for the last, which is all of them again.
        let mut items = agent.run_stream(Task::new(PROMPT)).await.unwrap();
        let (mut answer, mut before_last) = (String::new(), 0);
        while let Some(item) = items.try_next().await.unwrap() {
            before_last = answer.len();
            answer += &item;
        }
        answer.truncate(before_last);
        answer
    }
}

fn main() {
    harness::compete::<AutoAgents>();
}
