use serde::Deserialize;
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, SentRequest, call_reply, text_reply};
use traitclaw::{AgentBuilder, Cause, FnTool, Run};

#[derive(Debug, PartialEq, Param, Deserialize)]
struct Quote {
    cents: u32,
}

fn price() -> FnTool {
    FnTool::new("price", "Gives the price", json!({"type": "object"}), |_, _| async { Ok(1250) })
}

fn builder(model: &ScriptedModel) -> AgentBuilder {
    Agent::builder().model(model.clone())
}

fn agent(model: &ScriptedModel) -> Agent {
    builder(model).build().unwrap()
}

fn answering(arguments: &[&str]) -> ScriptedModel {
    arguments.iter().fold(ScriptedModel::new(), |model, text| model.calls("FinalAnswer", text))
}

#[tokio::test]
async fn f14_the_output_schema_does_not_shut_out_tools() {
    let respond = |sent: &SentRequest| {
        Ok(match sent.messages.last() {
            _ if sent.settings.output_schema.is_some() => text_reply(r#"{"cents":0}"#),
            Some(Message::Tool(price)) => {
                call_reply([("FinalAnswer", json!({"cents": price.text()}))])
            }
            _ => call_reply([("price", "{}")]),
        })
    };
    let model = ScriptedModel::from_fn(respond).with_info(|info| info.native_output = true);
    let agent = builder(&model).tool(price()).build().unwrap();
    let (quote, output) = agent.run_as::<Quote>("How much?").run_with_output().await.unwrap();
    assert_eq!(quote, Quote { cents: 1250 });
    assert_eq!(output.content, r#"{"cents":1250}"#);
    assert_eq!((output.tool_calls[0].name.as_str(), model.requests().len()), ("price", 2));
}

#[tokio::test]
async fn the_native_mode_is_used_where_it_works() {
    let alone = ScriptedModel::new().with_info(|info| info.native_output = true);
    let with_tools = ScriptedModel::new().with_info(|info| info.native_output_with_tools = true);
    let agents = [agent(&alone), builder(&with_tools).tool(price()).build().unwrap()];
    for (agent, model) in agents.iter().zip([alone, with_tools]) {
        let model = model.says("About five").says("```json\n{\"value\":[{\"cents\":5}]}\n```");
        assert_eq!(agent.run_as::<Vec<Quote>>("All").await.unwrap(), [Quote { cents: 5 }]);
        let sent = &model.requests()[1];
        assert!(
            sent.settings.output_schema.as_ref().unwrap().schema.starts_with(r#"{"type":"object""#)
        );
        assert!(!sent.tool_names().contains(&"FinalAnswer") && sent.instructions.is_empty());
        assert!(sent.last_text().contains("JSON alone"));
    }
}

#[tokio::test]
async fn any_type_with_a_schema_can_be_the_answer() {
    #[derive(Debug, PartialEq, schemars::JsonSchema, Deserialize)]
    enum Mood {
        Glad,
        Sad,
    }
    let agent = agent(&answering(&[r#"{"value":"Sad"}"#, r#"{"value":"7"}"#, r#"{"value":null}"#]));
    assert_eq!(agent.run_as::<Mood>("?").await.unwrap(), Mood::Sad);
    assert_eq!(tokio::spawn(agent.run_as::<String>("?").run()).await.unwrap().unwrap(), "7");
    assert_eq!(agent.request("?").run_as::<Option<Quote>>().await.unwrap(), None);
}

#[tokio::test]
async fn each_refusal_goes_back_with_its_reason() {
    let model = answering(&[r#"{"cents":-1}"#, r#"{"cents":0}"#]).says("It is 3.");
    let model = model.calls("FinalAnswer", r#"{"cents":3}"#);
    let quote = agent(&model)
        .run_as::<Quote>("How much?")
        .validate(|quote| if quote.cents > 0 { Ok(()) } else { Err("Nothing is free") })
        .validate_async(|quote| async move { Ok::<_, String>(Quote { cents: quote.cents * 2 }) });
    assert_eq!(quote.await.unwrap(), Quote { cents: 6 });
    let told: Vec<_> = model.requests().iter().map(SentRequest::last_text).collect();
    assert!(told[1].contains("cents: expected at least 0, got -1"), "{told:?}");
    assert!(told[2].contains("Nothing is free") && told[3].contains("Call `FinalAnswer`"));
}

#[tokio::test]
async fn retries_are_bounded_and_start_afresh_on_resume() {
    let model =
        answering(&[r#"{"cents":"a"}"#]).says("Three").calls("FinalAnswer", r#"{"cents":"c"}"#);
    let agent = agent(&model);
    let error = agent.run_as::<Quote>("How much?").max_retries(2).await.unwrap_err();
    assert_eq!((error.stop(), model.requests().len()), (Stop::InvalidAnswer, 3));
    assert!(error.to_string().ends_with(r#"cents: expected an integer, got "c""#), "{error}");
    let _ = model.calls("FinalAnswer", "{}").calls("FinalAnswer", r#"{"cents":3}"#);
    assert_eq!(agent.resume(error).run_as::<Quote>().max_retries(1).await.unwrap().cents, 3);
}

#[tokio::test]
async fn an_answer_given_before_the_results_beside_it_is_refused() {
    let model = ScriptedModel::new()
        .calls_all([("FinalAnswer", r#"{"cents":1}"#), ("price", "{}")])
        .calls("FinalAnswer", r#"{"cents":1250}"#);
    let agent = builder(&model).tool(price()).build().unwrap();
    assert_eq!(agent.run_as::<Quote>("How much?").await.unwrap().cents, 1250);
}

#[tokio::test]
async fn a_typed_run_is_saved_at_an_approval_and_resumed_elsewhere() {
    let model = ScriptedModel::new().calls("price", "{}").calls("FinalAnswer", r#"{"cents":1250}"#);
    let new_agent =
        || builder(&model).tool(price().policy(ToolPolicy::new().approval())).build().unwrap();
    let request = new_agent().request("How much?").instructions("Be brief.").only(["price"]);
    let error = request.run_as::<Quote>().await.unwrap_err();
    let id = error.pending().next().unwrap().id.clone();
    let run: Run = serde_json::from_str(&serde_json::to_string(error.run()).unwrap()).unwrap();
    let resumed = new_agent().resume(run).approve(id).run_as::<Quote>();
    let (quote, output) = resumed.run_with_output().await.unwrap();
    let sent = model.requests();
    assert_eq!((quote.cents, &sent[0].instructions), (1250, &sent[1].instructions));

    // Once it has finished, the answer is read again and the model is not asked.
    assert_eq!(new_agent().resume(output.run.clone()).run_as::<Quote>().await.unwrap(), quote);
    let error = new_agent().resume(output.run).run_as::<Vec<Quote>>().await.unwrap_err();
    assert_eq!((error.stop(), model.requests().len()), (Stop::InvalidAnswer, 2));
}

#[tokio::test]
async fn an_answer_on_the_last_turn_counts_and_the_conversation_goes_on() {
    let model = answering(&[r#"{"cents":1}"#, r#"{"cents":2}"#]).says("Bye");
    let agent = builder(&model).max_turns(1).build().unwrap();
    let (_, first) = agent.run_as::<Quote>("One?").run_with_output().await.unwrap();
    let second = agent.request("Two?").continuing(first.run).run_as::<Quote>();
    let (quote, second) = second.run_with_output().await.unwrap();
    assert_eq!(quote.cents, 2);
    assert_eq!(agent.request("Thanks").continuing(second.run).await.unwrap().content, "Bye");
    assert!(model.requests()[2].tools.is_empty());
}

#[tokio::test]
async fn a_tool_of_the_same_name_is_an_error() {
    let own = FnTool::new("FinalAnswer", "Mine", json!({}), |_, _| async { Ok(()) });
    let agent = builder(&ScriptedModel::new()).tool(own).build().unwrap();
    let error = agent.run_as::<Quote>("?").await.unwrap_err();
    assert!(matches!(error.cause(), Some(Cause::Registry(_))), "{error}");
}

#[tokio::test]
async fn a_schema_that_changes_between_requests_is_not_served_stale() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    static MOST: AtomicU32 = AtomicU32::new(0);
    fn bounded(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "integer", "maximum": MOST.load(Relaxed)})
    }
    #[derive(schemars::JsonSchema, Deserialize)]
    struct Bid {
        #[schemars(schema_with = "bounded")]
        cents: u32,
    }
    let agent = agent(&answering(&[r#"{"cents":1}"#, r#"{"cents":2}"#]));
    for most in [1, 2] {
        MOST.store(most, Relaxed);
        assert_eq!(agent.run_as::<Bid>("Bid").await.unwrap().cents, most);
    }
}
