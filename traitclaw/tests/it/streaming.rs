//! Events, and calls that start while their reply streams in.

use std::time::Duration;

use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw::{
    AgentBuilder, Delta, Deltas, Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest, Reply,
};

use crate::support::*;

#[tokio::test]
async fn a_stream_tells_the_whole_run_in_order() {
    let model = ScriptedModel::new().calls("t", "{}").says("All done.");
    let mut stream =
        agent_on(&model).tool(Log::default().writer("t")).build().unwrap().stream("Go");
    let mut told = Vec::new();
    while let Some(event) = stream.next().await {
        told.push(match event.unwrap() {
            Event::Text(text) => text,
            Event::Finished(output) => format!("={}", output.content),
            event => serde_json::to_value(event).unwrap()["type"].as_str().unwrap().into(),
        });
    }
    let expected = "turn_started|replied|tool_started|tool_finished|turn_started|All |done.|replied|=All done.";
    assert_eq!(told.join("|"), expected);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_stream_ends_with_the_run() {
    let model = ScriptedModel::new().calls("t", json!({"ms": 60_000}));
    let mut stream =
        agent_on(&model).tool(Log::default().writer("t")).build().unwrap().stream("Go");
    let error = loop {
        match stream.next().await.unwrap() {
            Ok(Event::ToolStarted(_)) => stream.cancel(),
            Ok(_) => {}
            Err(error) => break error,
        }
    };
    assert_eq!((error.stop(), error.run().tool_calls().len()), (Stop::Cancelled, 1));
    assert!(stream.next().await.is_none());
}

/// Announces one call a second, after a false start if `restarts`.
struct Slow {
    info: ModelInfo,
    calls: Vec<&'static str>,
    restarts: bool,
    log: Log,
}

#[async_trait]
impl Model for Slow {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        if request.messages.len() > 1 {
            return Ok(text_reply("Done."));
        }
        if self.restarts {
            deltas(Delta::Call(&traitclaw::ToolCall::new("", "a", r#"{"say":"stale"}"#)));
            tokio::time::sleep(Duration::from_secs(1)).await;
            deltas(Delta::Restart(&ModelError::new(ModelErrorKind::Connection, "reset")));
        }
        let reply = call_reply(self.calls.iter().map(|name| (*name, "{}")));
        for call in reply.calls() {
            deltas(Delta::Call(call));
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.log.push("replied");
        Ok(reply)
    }
}

async fn order_of(
    calls: &[&'static str],
    restarts: bool,
    change: fn(AgentBuilder) -> AgentBuilder,
) -> String {
    let log = Log::default();
    let model = Slow {
        info: ModelInfo::new("test", "slow"),
        calls: calls.into(),
        restarts,
        log: log.clone(),
    };
    let agent = Agent::builder()
        .model(model)
        .streaming(true)
        .tool(log.reader("a"))
        .tool(log.reader("b"))
        .tool(log.writer("w"));
    let output = change(agent).build().unwrap().run("Go").await.unwrap();
    assert_eq!(result_texts(&output), calls);
    log.lines().into_iter().filter(|line| !line.starts_with('-')).collect::<Vec<_>>().join(" ")
}

#[tokio::test(start_paused = true)]
async fn a_read_starts_early_only_behind_other_reads() {
    assert_eq!(order_of(&["a", "b"], false, |agent| agent).await, "+a +b replied");
    assert_eq!(order_of(&["a", "w", "b"], false, |agent| agent).await, "+a replied +w +b");
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_early_while_a_hook_may_refuse_the_reply() {
    assert_eq!(
        order_of(&["a"], false, |agent| agent.after_model(|_, _| Ok(()))).await,
        "replied +a"
    );
}

#[tokio::test(start_paused = true)]
async fn a_restarted_reply_discards_the_results_of_its_early_calls() {
    assert_eq!(order_of(&["b"], true, |agent| agent).await, "+a +b replied");
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_moves_to_another_task_wakes_that_task() {
    let model = ScriptedModel::new().calls("t", json!({"ms": 1000})).says("Done.");
    let mut stream =
        agent_on(&model).tool(Log::default().writer("t")).build().unwrap().stream("Go");
    while !matches!(stream.next().await.unwrap().unwrap(), Event::ToolStarted(_)) {}
    tokio::time::sleep(Duration::from_millis(500)).await;
    let reader = tokio::spawn(async move {
        let first = tokio::time::timeout(Duration::from_secs(5), stream.next());
        let start = tokio::time::Instant::now();
        assert!(matches!(first.await, Ok(Some(Ok(Event::ToolFinished { .. })))));
        assert!(start.elapsed() < Duration::from_secs(1), "the old reader was woken instead");
    });
    reader.await.unwrap();
}

async fn call_events(request: traitclaw::Request) -> String {
    let (mut stream, mut told) = (request.stream(), String::new());
    while let Some(Ok(event)) = stream.next().await {
        told += match event {
            Event::ToolStarted(_) => "(",
            Event::ToolFinished { .. } => ")",
            Event::ToolWaiting { .. } => "?",
            _ => "",
        };
    }
    told
}

#[tokio::test(start_paused = true)]
async fn each_call_that_starts_is_seen_to_finish_or_wait() {
    let log = Log::default();
    for (name, arguments) in [("guarded", json!({})), ("t", json!({"ask": "Which?"}))] {
        let agent = agent_on(&ScriptedModel::new().calls(name, arguments));
        let agent = agent.tool(log.guarded("guarded")).tool(log.writer("t")).build().unwrap();
        assert_eq!(call_events(agent.request("Go")).await, "(?");
    }

    // A call that started early, and is still running when its reply is discarded.
    let endless = traitclaw::FnTool::new("a", "Waits", json!({"type": "object"}), |_, _| {
        std::future::pending::<Result<String, ToolError>>()
    });
    let model = Slow { info: ModelInfo::new("test", "slow"), calls: vec![], restarts: true, log };
    let agent = Agent::builder().model(model).tool(endless.policy(ToolPolicy::new().read_only()));
    assert_eq!(call_events(agent.build().unwrap().request("Go")).await, "()");
}
