//! Workers and clients that rebuild a run from its history.

use std::time::Duration;

use futures::future::BoxFuture;
use temporalio_common::data_converters::{
    DataConverter, DefaultFailureConverter, PayloadCodec, PayloadConversionError, PayloadConverter,
    SerializationContextData,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw::{CancellationToken, FnTool};
use traitclaw_temporal::temporalio_client::ClientOptions;
use traitclaw_temporal::{AgentClient, AgentWorker, Client, RunRequest, TemporalError};

use crate::support::{Log, Queue, delegating, eventually, in_time, results, waiting_id};

/// A query at this point would let the next worker run ahead of its task, and spoil the history.
#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_run_is_read_and_awaited_between_two_workers_with_no_worker_asked() {
    let (queue, log, gate) = (Queue::new().await, Log::default(), CancellationToken::new());
    let (begun, opened) = (log.clone(), gate.clone());
    let slow = FnTool::new("slow", "Waits.", json!({"type": "object"}), move |_, _| {
        begun.push("slow");
        let opened = opened.clone();
        async move {
            opened.cancelled().await;
            Ok("At last.".to_owned())
        }
    });
    let model = ScriptedModel::new().calls("slow", "{}").says("Done.");
    let agent = Agent::builder().model(model).tool(slow).build().unwrap();
    let run = queue.agents.start("handed-over", RunRequest::new("Go.")).await.unwrap();
    let waiting = run.clone();
    let waiting = tokio::spawn(async move { waiting.result().await });

    queue
        .serving_forgetfully(&agent, async |shut_down| {
            eventually(async || log.lines().pop()).await;
            shut_down();
            gate.cancel();
        })
        .await;
    let loaded = in_time(run.load()).await.unwrap().into_output();
    assert_eq!(results(&loaded), ["At last."]);

    let output = queue.serving_forgetfully(&agent, async |_| waiting.await).await;
    assert_eq!(output.unwrap().unwrap().content, "Done.");
    assert_eq!(in_time(run.result()).await.unwrap().content, "Done.");
    assert_eq!(log.lines(), ["slow"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn every_signal_is_answered_with_a_status_and_the_history_replays() {
    let (queue, log) = (Queue::new().await, Log::default());
    let calls = [("read", "{}"), ("read", "{}"), ("pay", "{}"), ("pay", "{}")];
    let agent = Agent::builder()
        .model(ScriptedModel::new().calls_all(calls))
        .tool(log.tool("read", ToolPolicy::new().read_only()))
        .tool(log.tool("pay", ToolPolicy::new().approval()))
        .max_time(Duration::from_secs(3600))
        .build()
        .unwrap();
    queue
        .serving_forgetfully(&agent, async |_| {
            let run = queue.agents.start("signalled", RunRequest::new("Go.")).await.unwrap();
            let first = waiting_id(&run).await;
            let idle: [&[&str]; 7] = [
                &["decide"],
                &["decide", "--input", "7"],
                &["decide", "--input", "7", "--input", "8"],
                &["decide_shelved", "--input", "7"],
                &["resume"],
                &["resume", "--input", "{}"],
                &["nonesuch"],
            ];
            for signal in idle {
                let command = ["workflow", "signal", "-w", "signalled", "--name"];
                queue.command(&[&command, signal].concat()).await;

                let stop = run.result().await.unwrap_err().stop();
                assert_eq!(stop, Some(Stop::ApprovalNeeded), "{signal:?}");
            }
            run.approve(&first).await.unwrap();
            assert_ne!(waiting_id(&run).await, first);
            run.cancel().await.unwrap();
            assert_eq!(run.result().await.unwrap_err().stop(), Some(Stop::Cancelled));
        })
        .await;
    assert_eq!(log.lines(), ["read", "read", "pay"]);
    assert_eq!(queue.failed_tasks("signalled").await, 0);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_worker_forgets_what_a_reset_took_back() {
    let (queue, log) = (Queue::new().await, Log::default());
    let asked = log.clone();
    let model = ScriptedModel::from_fn(move |sent| {
        asked.push("asked");
        Ok(match sent.messages.len() / 2 {
            0 => call_reply([("note", json!({"say": asked.lines().len().to_string()}))]),
            1 => call_reply([("pay", json!({}))]),
            _ => text_reply("Done."),
        })
    });
    let agent = Agent::builder()
        .model(model)
        .tool(Log::default().tool("note", ToolPolicy::new()))
        .tool(Log::default().tool("pay", ToolPolicy::new().approval()));
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("reset", RunRequest::new("Go.")).await.unwrap();
            run.result().await.unwrap_err();
            queue.reset_to_prompt("reset").await;
            let pending = waiting_id(&run).await;
            run.approve(pending).await.unwrap();
            assert_eq!(results(&run.result().await.unwrap()), ["3", "pay"]);
        })
        .await;
}

struct Inverted;

impl PayloadCodec for Inverted {
    fn encode(
        &self,
        _: &SerializationContextData,
        mut payloads: Vec<Payload>,
    ) -> BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>> {
        payloads.iter_mut().flat_map(|payload| &mut payload.data).for_each(|byte| *byte = !*byte);
        Box::pin(async { Ok(payloads) })
    }

    fn decode(
        &self,
        context: &SerializationContextData,
        payloads: Vec<Payload>,
    ) -> BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>> {
        self.encode(context, payloads)
    }
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_payload_codec_hides_the_journal_and_the_status() {
    let (mut queue, log) = (Queue::new().await, Log::default());
    let plain = queue.agents.handle("coded");
    let converter = DataConverter::new(
        PayloadConverter::default(),
        DefaultFailureConverter::default(),
        Inverted,
    );
    let options = ClientOptions::new("default").data_converter(converter).build();
    queue.client = Client::new(queue.client.connection().clone(), options).unwrap();
    queue.agents = AgentClient::new(queue.client.clone(), &queue.name);

    let clerk = ScriptedModel::new().calls("pay", json!({"say": "swordfish"})).says("Paid.");
    let clerk = Agent::builder().model(clerk).tool(log.tool("pay", ToolPolicy::new().approval()));
    let agent = delegating("swordfish", clerk);
    queue
        .serving(AgentWorker::new(agent.build().unwrap()), async {
            let run = queue.agents.start("coded", RunRequest::new("swordfish")).await.unwrap();
            let pending = waiting_id(&run).await;
            run.approve(pending).await.unwrap();
            assert_eq!(results(&run.result().await.unwrap()), ["Paid."]);
        })
        .await;
    assert!(!queue.history("coded").await.concat().contains("swordfish"));
    assert!(matches!(plain.load().await, Err(TemporalError::Unreadable)));
}
