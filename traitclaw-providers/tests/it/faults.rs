use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::Instant;
use traitclaw::{
    Agent, Deltas, Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest, Reply, async_trait,
};
use traitclaw_providers::{ConnectOptions, Fallback, Limited, RequestLimit, Retry, connect};

use crate::server::{Answer, Ending, Server, events};
use crate::support::Protocol::{Anthropic, Chat, Gemini};
use crate::support::{OBAN, Tides, ask};

fn failure(status: u16, message: &str) -> Answer {
    Answer::json(status, json!({"error": {"message": message}})).header("retry-after", "0")
}

fn retrying(server: &Server, spec: &str) -> Arc<dyn Model> {
    connect(spec, server.options().max_retries(2)).unwrap()
}

#[tokio::test]
async fn f25_the_second_model_finishes_and_no_tool_runs_again() {
    let first = Server::start([Anthropic.calls(OBAN, false), failure(529, "Overloaded")]).await;
    let second = Server::start([Gemini.says("At 06:12.")]).await;
    let model = Fallback::new(retrying(&first, Anthropic.spec()), retrying(&second, Gemini.spec()));
    let calls = Arc::new(AtomicUsize::new(0));
    let agent = Agent::builder().model(model).tool(Tides.with(calls.clone())).build().unwrap();
    assert_eq!(agent.run("High tide?").await.unwrap().content, "At 06:12.");
    assert_eq!((first.received().len(), calls.load(Ordering::Relaxed)), (4, 1));
    assert!(second.last().body.contains("06:12 in Oban"));
}

#[tokio::test]
async fn f25_a_malformed_request_is_sent_once_and_a_total_failure_gives_each_cause() {
    let first = Server::start([failure(400, "Malformed"), failure(529, "Overloaded")]).await;
    let second = Server::start([failure(402, "No credit")]).await;
    let model = Fallback::new(retrying(&first, "openai-chat:one"), retrying(&second, "groq:two"));
    assert_eq!(ask(&model, false).await.result.unwrap_err().kind, ModelErrorKind::BadRequest);
    assert_eq!((first.received().len(), second.received().len()), (1, 0));

    let error = ask(&model, false).await.result.unwrap_err().to_string();
    assert!(
        ["openai-chat:one", "Overloaded", "groq:two", "No credit"]
            .iter()
            .all(|s| error.contains(s))
    );
    assert_eq!(error.matches("HTTP 402").count(), 1, "{error}");
}

#[tokio::test]
async fn a_broken_stream_is_sent_again_and_its_text_withdrawn() {
    let text = |text, end| json!({"choices": [{"delta": {"content": text}, "finish_reason": end}]});
    let broken = Answer::stream(events(&[text("At six", None)])).ending(Ending::Dropped);
    let server =
        Server::start([broken, Answer::stream(events(&[text("At 06:12.", Some("stop"))]))]).await;
    let model = Retry::new(server.model(Chat.spec())).waits(Duration::ZERO, Duration::ZERO);
    let heard = ask(&model, true).await;
    assert_eq!((heard.restarts, &*heard.text), (1, "At 06:12."));
    assert_eq!(server.received()[0].body, server.last().body);
}

#[tokio::test]
async fn a_kept_connection_that_was_closed_costs_no_retry() {
    let unanswered = || Answer::json(200, "").ending(Ending::Unanswered);
    for own_client in [None, Some(reqwest::Client::builder().no_proxy())] {
        let server =
            Server::start([Chat.says("One."), unanswered(), Chat.says("Two."), unanswered()]).await;
        let options = own_client.into_iter().fold(server.options(), ConnectOptions::http_client);
        let model = connect(Chat.spec(), options).unwrap();
        for text in ["One.", "Two."] {
            assert_eq!(ask(&*model, false).await.result.unwrap().text(), text);
        }
        assert_eq!(ask(&*model, false).await.result.unwrap_err().kind, ModelErrorKind::Connection);
        assert_eq!(server.received().len(), 5);
    }
}

#[tokio::test]
async fn retry_after_is_read_in_every_form_and_a_long_one_is_not_waited_for() {
    let date = httpdate::fmt_http_date(std::time::SystemTime::now() + Duration::from_secs(600));
    for (name, value) in
        [("retry-after", "600"), ("retry-after-ms", "600000"), ("retry-after", &date)]
    {
        let server = Server::start([Answer::json(429, "").header(name, value)]).await;
        let error = ask(&*retrying(&server, Chat.spec()), false).await.result.unwrap_err();
        assert_eq!((error.kind, server.received().len()), (ModelErrorKind::RateLimit, 1));
        assert!((500..=600).contains(&error.retry_after.unwrap().as_secs()));
    }
}

#[tokio::test]
async fn silence_ends_a_request() {
    let server = Server::start([Answer::stream(": hello\n\n").ending(Ending::Silent)]).await;
    let model =
        connect(Chat.spec(), server.options().idle_timeout(Duration::from_millis(50))).unwrap();
    let error = ask(&*model, true).await.result.unwrap_err();
    assert!(error.is_transient() && error.message.contains("idle_timeout"), "{error}");
}

#[tokio::test]
async fn a_page_that_is_no_reply_is_an_error() {
    for protocol in crate::support::PROTOCOLS {
        for answer in
            [Answer::new(200, "text/html", "<h1>Log in</h1>"), Answer::json(200, r#"{"ok":true}"#)]
        {
            let server = Server::start([answer]).await;
            let error = ask(&*server.model(protocol.spec()), true).await.result.unwrap_err();
            assert_eq!(error.kind, ModelErrorKind::BadReply, "{protocol:?} {error}");
        }
    }
}

#[tokio::test]
async fn a_web_page_is_named_whatever_its_content_type_and_is_not_asked_for_again() {
    for protocol in crate::support::PROTOCOLS {
        for kind in ["text/html", "application/xhtml+xml", "text/plain", "text/event-stream"] {
            for stream in [false, true] {
                let page = Answer::new(200, kind, "\r\n<!DOCTYPE html>\n<h1>Log in</h1>\n");
                let server = Server::start([page]).await;
                let heard = ask(&*retrying(&server, protocol.spec()), stream).await;
                let error = heard.result.unwrap_err();
                assert_eq!((error.kind, server.received().len()), (ModelErrorKind::BadReply, 1));
                let says = |part| error.message.contains(part);
                assert!(says("a web page") && says("Log in"), "{protocol:?} {kind}: {error}");
            }
        }
    }
}

/// Takes a second, and then gives this error or an empty reply.
struct Slow(ModelInfo, Option<ModelError>);

#[async_trait]
impl Model for Slow {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    async fn reply(&self, _: &ModelRequest<'_>, _: &mut Deltas<'_>) -> Result<Reply, ModelError> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.1.clone().map_or(Ok(Reply::default()), Err)
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_as_long_as_it_is_asked_to() {
    let mut error = ModelError::new(ModelErrorKind::RateLimit, "Wait.");
    error.retry_after = Some(Duration::from_secs(20));
    let start = Instant::now();
    let heard = ask(&Retry::new(Slow(ModelInfo::default(), Some(error))), false).await;
    assert_eq!((heard.restarts, start.elapsed().as_secs()), (3, 4 + 3 * 20));
}

#[tokio::test(start_paused = true)]
async fn models_share_a_limit() {
    for (limit, seconds) in
        [(RequestLimit::new().concurrent(2), 2), (RequestLimit::new().per_minute(6), 31)]
    {
        let [a, b] =
            [(); 2].map(|()| Limited::new(Slow(ModelInfo::default(), None), limit.clone()));
        let start = Instant::now();
        tokio::join!(ask(&a, false), ask(&b, false), ask(&a, false), ask(&b, false));
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}

#[tokio::test]
async fn a_limit_of_zero_is_refused() {
    let server = Server::start([Chat.says("Hi.")]).await;
    for limit in [RequestLimit::new().concurrent(0), RequestLimit::new().per_minute(0)] {
        let model = connect(Chat.spec(), server.options().limit(limit)).unwrap();
        assert_eq!(ask(&*model, false).await.result.unwrap_err().kind, ModelErrorKind::Setup);
        assert!(Agent::builder().model(model).build().is_err());
    }
    assert!(server.received().is_empty());
}

/// Answers with its rate limit until this time.
struct Throttled(ModelInfo, Instant);

#[async_trait]
impl Model for Throttled {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    async fn reply(&self, _: &ModelRequest<'_>, _: &mut Deltas<'_>) -> Result<Reply, ModelError> {
        tokio::time::sleep(Duration::from_millis(10)).await;
        let mut error = ModelError::new(ModelErrorKind::RateLimit, "Wait.");
        error.retry_after = Some(Duration::from_secs(1));
        if Instant::now() < self.1 { Err(error) } else { Ok(Reply::default()) }
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_outlasts_the_providers_rate_limit() {
    let eight = || RequestLimit::new().concurrent(8);
    for limit in [eight(), eight().per_minute(6000), RequestLimit::new().per_minute(6000)] {
        let model = Throttled(ModelInfo::default(), Instant::now() + Duration::from_secs(5));
        let model = Arc::new(Retry::new(Limited::new(model, limit)));
        let runs =
            (0..100).map(|_| model.clone()).map(|m| async move { ask(&m, false).await.result });
        assert!(JoinSet::from_iter(runs).join_all().await.iter().all(Result::is_ok));
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_waits_for_its_provider_holds_up_no_other() {
    let (limit, start) = (RequestLimit::new().concurrent(1), Instant::now());
    let [throttled, free] = [5, 0].map(|seconds| {
        Limited::new(
            Throttled(ModelInfo::default(), start + Duration::from_secs(seconds)),
            limit.clone(),
        )
    });
    ask(&throttled, false).await.result.unwrap_err();
    tokio::select! {
        biased;
        _ = ask(&throttled, false) => panic!("it went first"),
        heard = ask(&free, false) => assert!(heard.result.is_ok()),
    }
}
