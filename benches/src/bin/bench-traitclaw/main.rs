//! The workloads on TraitClaw, through its public interface and with its defaults.

#[cfg(feature = "extras")]
mod extras;
mod tools;

use traitclaw::prelude::*;
use traitclaw::providers::ConnectOptions;
use traitclaw::{AgentBuilder, Hook};
use traitclaw_benches::harness::{Contestant, INSTRUCTIONS, PROMPT, WORK, compete, max_turns};

struct TraitClaw {
    agent: Agent,
    prompt: Prompt,
}

/// A hook that may refuse a reply, and so keeps calls from starting early.
struct Reviewer;

impl Hook for Reviewer {}

fn builder() -> AgentBuilder {
    let mut agent = Agent::builder()
        .model(format!("{}:{}", WORK.protocol, WORK.model()))
        .connection(ConnectOptions::new().base_url(WORK.base_url()).api_key("mock"))
        .instructions(INSTRUCTIONS)
        .max_turns(max_turns() as u32);
    if WORK.has("search") {
        agent = agent.tool_search(ToolSearchTool::bm25());
    }
    if WORK.has("review") {
        agent = agent.hook(Reviewer);
    }
    agent
}

impl Contestant for TraitClaw {
    async fn prepare() -> Self {
        let mut prompt = Prompt::new(PROMPT);
        if WORK.image_bytes > 0 {
            prompt = prompt.with(Content::image("image/png", vec![7; WORK.image_bytes]));
        }
        Self { agent: builder().registry(tools::all()).build().expect("the agent"), prompt }
    }

    async fn answer(&self, streamed: bool) -> String {
        if !streamed {
            return self.agent.run(self.prompt.clone()).await.expect("the run").content;
        }
        let (mut events, mut answer) = (self.agent.stream(self.prompt.clone()), String::new());
        while let Some(event) = events.next().await {
            if let Event::Text(text) = event.expect("the run") {
                answer.push_str(&text);
            }
        }
        answer
    }
}

fn main() {
    if !["sqlite", "hooks", "tracing", "mcp", "command"].iter().any(|extra| WORK.has(extra)) {
        return compete::<TraitClaw>();
    }
    #[cfg(feature = "extras")]
    extras::main();
    #[cfg(not(feature = "extras"))]
    panic!("this workload needs the feature `extras`");
}
