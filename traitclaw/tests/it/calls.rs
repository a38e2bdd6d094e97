//! What becomes of a model's calls.

use std::time::Duration;

use traitclaw::internal::text::{head, hide_url_credentials, shorten, tail};
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply};
use traitclaw::{Failure, Finish, Reply, ToolCall, Usage};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn neighbouring_reads_run_together_and_a_write_runs_alone() {
    let log = Log::default();
    let slow = |name, ms: u64| (name, json!({"ms": ms}));
    let model = ScriptedModel::new()
        .calls_all([slow("a", 30), slow("b", 10), slow("w", 10), slow("c", 10)])
        .says("Done.");
    let agent = agent_on(&model)
        .tool(log.reader("a"))
        .tool(log.reader("b"))
        .tool(log.writer("w"))
        .tool(log.reader("c"));
    let output = agent.build().unwrap().run("Go").await.unwrap();

    assert_eq!(log.lines(), ["+a", "+b", "-b", "-a", "+w", "-w", "+c", "-c"]);
    assert_eq!(result_texts(&output), ["a", "b", "w", "c"]);
}

#[tokio::test(start_paused = true)]
async fn errors_panics_and_timeouts_go_back_to_the_model() {
    let calls = [
        json!({"fail": "no route to https://ann:hunter2@db.test/x?key=abc"}),
        json!({"panic": "boom"}),
        json!({"ms": 9000}),
    ];
    let model = ScriptedModel::new().calls_all(calls.map(|arguments| ("t", arguments))).says("Oh.");
    let agent =
        agent_on(&model).tool(Log::default().writer("t")).tool_timeout("t", Duration::from_secs(1));
    let output = agent.build().unwrap().run("Go").await.unwrap();

    let failures: Vec<_> =
        results(output.run.messages()).iter().map(|result| result.failure.unwrap()).collect();
    assert_eq!(failures, [Failure::Error, Failure::Panicked, Failure::TimedOut]);
    assert_eq!(result_texts(&output)[0], "no route to https://***@db.test/x?key=***");
}

#[test]
fn credentials_in_urls_are_hidden_and_the_rest_is_kept() {
    for (text, clean) in [
        ("postgres://app:p/w@1@db:5432/main refused", "postgres://***@db:5432/main refused"),
        ("url (https://x.test/a?page=2&api_key=s3)", "url (https://x.test/a?page=2&api_key=***)"),
        ("https://ghp_1@x.test/repo", "https://***@x.test/repo"),
        (
            "https://x.test:8080/@scope/name and ann@x.test",
            "https://x.test:8080/@scope/name and ann@x.test",
        ),
    ] {
        assert_eq!(hide_url_credentials(text), clean);
    }
}

#[tokio::test]
async fn a_fatal_error_ends_the_run_without_showing_the_history() {
    let log = Log::default();
    let model =
        ScriptedModel::new().calls_all([("t", json!({"fatal": "disk gone"})), ("u", json!({}))]);
    let agent = agent_on(&model).tool(log.writer("t")).tool(log.writer("u")).build().unwrap();
    let error = agent.run("my secret plan").await.unwrap_err();

    assert_eq!((error.stop(), log.count("+u")), (Stop::ToolFailed, 0));
    assert!(error.to_string().contains("disk gone"));
    assert!(!format!("{error} {error:?} {:?}", error.run()).contains("secret"));
    assert_eq!(results(error.run().messages())[1].failure, Some(Failure::NotRun));
}

#[tokio::test]
async fn f11_a_cut_off_call_never_runs_and_repeated_cuts_end_the_run() {
    let log = Log::default();
    let model = ScriptedModel::from_fn(|_| {
        let mut reply =
            call_reply([("write", "{}"), ("write", r#"{"path":"a.txt","text":"first ha"#)]);
        reply.finish = Finish::CutOff;
        Ok(reply)
    });
    let error =
        agent_on(&model).tool(log.writer("write")).build().unwrap().run("Go").await.unwrap_err();

    assert_eq!((error.stop(), model.requests().len()), (Stop::CutOff, 3));
    assert!(log.lines().is_empty());
    assert!(model.requests()[1].last_text().contains("cut off"));
}

#[tokio::test]
async fn a_cut_off_or_refused_answer_is_an_error_that_can_be_resumed() {
    for (finish, stop) in [(Finish::CutOff, Stop::CutOff), (Finish::Refused, Stop::Refused)] {
        let model = ScriptedModel::new()
            .replies(Reply::new(vec![traitclaw::Part::text("Half")], finish, Usage::default()))
            .says("Whole");
        let agent = agent_on(&model).build().unwrap();
        let error = agent.run("Go").await.unwrap_err();
        assert_eq!((error.stop(), &*error.run().content()), (stop, "Half"));

        assert_eq!(agent.resume(error).await.unwrap().content, "Whole");
        assert!(matches!(model.requests()[1].messages.last(), Some(Message::User(_))));
    }
}

#[tokio::test]
async fn missing_and_repeated_call_ids_are_made_distinct() {
    let calls = ["", "", "x", "x"].map(|id| ToolCall::new(id, "t", "{}").into());
    let model = ScriptedModel::new()
        .replies(Reply::new(calls.into(), Finish::Complete, Usage::default()))
        .says("Done.");
    let output =
        agent_on(&model).tool(Log::default().writer("t")).build().unwrap().run("Go").await.unwrap();

    let ids: std::collections::HashSet<_> =
        output.tool_calls.iter().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
    assert_eq!(ids.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn f15_cancelling_leaves_no_call_open() {
    let (log, token) = (Log::default(), CancellationToken::new());
    let model = ScriptedModel::new()
        .calls_all([("quick", json!({})), ("slow", json!({"ms": 60_000}))])
        .says("Fine.");
    let agent =
        agent_on(&model).tool(log.writer("quick")).tool(log.writer("slow")).build().unwrap();
    let run = tokio::spawn(agent.request("Go").cancel_on(token.clone()).run());
    log.until("+slow").await;
    token.cancel();
    let error = run.await.unwrap().unwrap_err();

    assert_eq!(error.stop(), Stop::Cancelled);
    let results = results(error.run().messages());
    assert_eq!(results[0].text(), "quick");
    assert!(results[1].text().contains("interrupted"));
    assert_eq!(
        agent.request("Never mind").continuing(error.into_run()).await.unwrap().content,
        "Fine."
    );
}

/// Starts work that outlives its future
#[derive(Tool)]
struct Spawns {
    #[tool(state)]
    log: Log,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Spawns {
    type Output = ();
    async fn execute(&self) -> Result<(), ToolError> {
        let (log, cx) = (self.log.clone(), self.cx.clone());
        tokio::spawn(async move {
            cx.cancelled().await;
            log.push("told");
        });
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn dropping_the_future_tells_the_work_that_a_tool_spawned() {
    let log = Log::default();
    let agent = agent_on(&ScriptedModel::new().calls("spawns", "{}"))
        .tool(Spawns.with(log.clone()))
        .build()
        .unwrap();
    assert!(tokio::time::timeout(Duration::from_secs(1), agent.run("Go")).await.is_err());
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(log.lines(), ["told"]);
}

#[tokio::test]
async fn f17_an_invented_tool_is_answered_with_the_real_names() {
    let log = Log::default();
    let model =
        ScriptedModel::new().calls("open_file", "{}").calls("read_file", "{}").says("Done.");
    let output =
        agent_on(&model).tool(log.reader("read_file")).build().unwrap().run("Go").await.unwrap();
    assert!(output.tool_calls[0].is_error && result_texts(&output)[0].contains("read_file"));
    assert_eq!(log.count("-read_file"), 1);

    let inventor = ScriptedModel::from_fn(|sent| {
        Ok(call_reply([(format!("tool_{}", sent.messages.len()), "{}")]))
    });
    let error = agent_on(&inventor)
        .tool(log.reader("read_file"))
        .build()
        .unwrap()
        .run("Go")
        .await
        .unwrap_err();
    assert_eq!((error.stop(), error.run().turns()), (Stop::InvalidCalls, 5));
    assert!(error.to_string().contains("`tool_9`, which is no tool"), "{error}");
}

#[tokio::test]
async fn f21_a_huge_result_keeps_its_start_and_end_and_can_be_paged() {
    let huge = json!({"say": "line\n", "times": 1_000_000, "end": "FAILED: 2"});
    let model = ScriptedModel::from_fn(|sent| {
        Ok(match sent.last_text().split_once("bytes left out; ReadResult with id \"") {
            Some((_, rest)) => call_reply([(
                "ReadResult",
                json!({"id": rest.split('"').next(), "offset": 4_999_995}),
            )]),
            None => traitclaw::testing::text_reply("Two."),
        })
    })
    .calls("test", huge);
    let agent = agent_on(&model)
        .tool(Log::default().writer("test"))
        .max_result_bytes(2000)
        .build()
        .unwrap();
    let output = agent.run("Go").await.unwrap();

    let [capped, page] = result_texts(&output)[..] else { panic!("two calls") };
    assert!(capped.len() <= 2000 && capped.starts_with("line\n") && capped.ends_with("FAILED: 2"));
    assert_eq!(page, "line\nFAILED: 2");
    assert_eq!(
        (model.requests()[0].tool_names(), model.requests()[1].tool_names()),
        (vec!["test"], vec!["test", "ReadResult"])
    );
}

#[tokio::test]
async fn f22_no_limit_cuts_inside_a_character() {
    let text = "aé雪🙂".repeat(50);
    for limit in 0..=text.len() {
        assert!(
            [&*shorten(&text, limit), head(&text, limit), tail(&text, limit)]
                .iter()
                .all(|kept| kept.len() <= limit)
        );
        let agent = agent_on(&ScriptedModel::new())
            .tool(Log::default().writer("t"))
            .max_result_bytes(limit)
            .build()
            .unwrap();
        for arguments in [json!({"say": text}), json!({"fail": text})] {
            assert!(agent.call_tool("t", arguments).await.text().len() <= limit);
        }
    }
}
