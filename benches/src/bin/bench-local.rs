//! The embedded model's speed beside llama-server, and its calls on cases from the Berkeley
//! Function Calling Leaderboard (Apache 2.0).
//!
//! ```sh
//! cargo build --release -p traitclaw-benches --features local --bin bench-local
//! llama-server -m MODEL.gguf --port 8080 &
//! target/release/bench-local speed MODEL.gguf http://127.0.0.1:8080/v1
//! pip install --no-deps --target DIR bfcl-eval
//! target/release/bench-local bfcl DIR/bfcl_eval/data [CASES [SEED]]
//! ```

use std::borrow::Cow;
use std::time::Instant;

use serde_json::{Value, json};
use traitclaw::providers::local::LocalModel;
use traitclaw::providers::{ConnectOptions, connect};
use traitclaw::schema::Schema;
use traitclaw::{
    Message, Model, ModelRequest, RegisteredTool, Reply, Tool, ToolContext, ToolError, ToolOutput,
    async_trait,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CATEGORIES: [&str; 2] = ["simple_python", "multiple"];

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["speed", gguf, url] => speed(gguf, url).await,
        ["bfcl", data] => bfcl(data, 50, 1).await,
        ["bfcl", data, cases] => bfcl(data, cases.parse()?, 1).await,
        ["bfcl", data, cases, seed] => bfcl(data, cases.parse()?, seed.parse()?).await,
        _ => Err("usage: bench-local speed MODEL.gguf URL | bfcl DATA [CASES [SEED]]".into()),
    }
}

async fn speed(gguf: &str, url: &str) -> Result<()> {
    let server = connect("openai-chat:model", ConnectOptions::new().base_url(url).api_key(""))?;
    let (ours, theirs) = (rates(&LocalModel::new(gguf)).await?, rates(&*server).await?);
    for (phase, ours, theirs) in [("prompt", ours.0, theirs.0), ("output", ours.1, theirs.1)] {
        let ratio = theirs / ours;
        println!("{phase} tokens/s: embedded {ours:.1}, llama-server {theirs:.1}, {ratio:.2}x");
    }
    Ok(())
}

/// Tokens a second for a prompt, and then for a reply to the same prompt from the cache.
async fn rates(model: &dyn Model) -> Result<(f64, f64)> {
    ask(model, ModelRequest::new(&[Message::user("Hello")]), 1).await?;
    let facts: String = (1..30).map(|day| format!("On day {day} the ship sailed west. ")).collect();
    let messages = [Message::user(facts + "Write a long story about this voyage.")];
    let start = Instant::now();
    let read = ask(model, ModelRequest::new(&messages), 1).await?.usage;
    let prompt = (read.input_tokens - read.cached_tokens) as f64 / start.elapsed().as_secs_f64();
    let start = Instant::now();
    let written = ask(model, ModelRequest::new(&messages), 64).await?.usage;
    Ok((prompt, written.output_tokens as f64 / start.elapsed().as_secs_f64()))
}

async fn ask(model: &dyn Model, mut request: ModelRequest<'_>, tokens: u32) -> Result<Reply> {
    let settings = request.settings.to_mut();
    (settings.temperature, settings.max_output_tokens) = (Some(0.0), Some(tokens));
    Ok(model.reply(&request, &mut |_| {}).await?)
}

async fn bfcl(data: &str, count: usize, seed: u64) -> Result<()> {
    let mut cases = Vec::new();
    for category in CATEGORIES {
        let lines = |folder: &str| -> Result<Vec<Value>> {
            let text = std::fs::read_to_string(format!("{data}/{folder}/BFCL_v4_{category}.json"))?;
            text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
        };
        cases.extend(lines(".")?.into_iter().zip(lines("possible_answer")?));
    }
    fastrand::Rng::with_seed(seed).shuffle(&mut cases);
    cases.truncate(count);

    let model = LocalModel::default();
    let mut scores = ["constrained", "unconstrained, our prompt", "unconstrained, a bare prompt"]
        .map(|name| (name, Score::default()));
    for (case, answer) in &cases {
        let functions: Vec<Function> = items(&case["function"]).map(Function::new).collect();
        let messages = [Message::user(text(&case["question"][0][0]["content"]))];
        let calls = [
            constrained(&model, &messages, &functions).await?,
            unconstrained(&model, &messages, our_prompt(&functions)?).await?,
            unconstrained(&model, &messages, bare_prompt(&functions)).await?,
        ];
        let truth = &answer["ground_truth"][0];
        for ((name, score), calls) in scores.iter_mut().zip(calls) {
            if !score.add(calls.as_ref(), &functions, truth) {
                eprintln!("{} {name}: {} is not {truth}", case["id"], calls.unwrap_or_default());
            }
        }
    }
    for (name, Score { called, decoded, right }) in scores {
        println!("{name}: {} cases, {called} called, {decoded} decode, {right} right", cases.len());
    }
    Ok(())
}

/// The reply's calls, as a JSON array if they can be read; `None` if it has none.
async fn constrained(
    model: &LocalModel,
    messages: &[Message],
    functions: &[Function],
) -> Result<Option<Value>> {
    let mut request = ModelRequest::new(messages);
    request.tools = Cow::Owned(functions.iter().cloned().map(RegisteredTool::new).collect());
    let reply = ask(model, request, 200).await?;
    let calls =
        reply.calls().map(|call| json!({"name": call.name, "arguments": parse(&call.arguments)}));
    Ok(Some(calls.collect()).filter(|calls: &Value| !calls[0].is_null()))
}

/// The least that tells the model of the tools, in its own format.
fn bare_prompt(functions: &[Function]) -> String {
    let tools: Value =
        functions.iter().map(|f| json!({"type": "function", "function": f.0})).collect();
    format!(
        "You have access to the following tools:\n<tools>{tools}</tools>\n\nWrite calls in this format:\n{}",
        r#"<tool_call>[{"name": "func_name", "arguments": {"argument": "value"}}]</tool_call>"#
    )
}

/// What the model is told in the constrained case, so that only the constraint differs.
fn our_prompt(functions: &[Function]) -> Result<String> {
    let tools = functions.iter().cloned().map(RegisteredTool::new).collect();
    Ok(traitclaw::providers::local::tool_prompt(&tools)?)
}

/// The model writes freely.
async fn unconstrained(
    model: &LocalModel,
    messages: &[Message],
    instructions: String,
) -> Result<Option<Value>> {
    let mut request = ModelRequest::new(messages);
    request.instructions = Cow::Owned(instructions);
    let reply = ask(model, request, 200).await?.text().into_owned();
    Ok(reply
        .split_once("<tool_call>")
        .map(|(_, calls)| parse(calls.trim_end_matches("</tool_call>"))))
}

#[derive(Default)]
struct Score {
    called: usize,
    decoded: usize,
    right: usize,
}

impl Score {
    /// Says whether the calls are right.
    fn add(&mut self, calls: Option<&Value>, functions: &[Function], truth: &Value) -> bool {
        let Some(calls) = calls else { return false };
        let decodes = |call: &Value| {
            let function = functions.iter().find(|f| f.0["name"] == call["name"]);
            let schema = function.and_then(|f| Schema::parse(&f.0["parameters"].to_string()).ok());
            schema.is_some_and(|schema| schema.validate(&call["arguments"].to_string()).is_ok())
        };
        let is_right = |(name, allowed): (&String, &Value)| {
            calls[0]["name"] == legal(name) && matches(&calls[0]["arguments"], allowed)
        };
        let decoded = calls.is_array() && items(calls).all(decodes);
        let right = calls[1].is_null() && truth.as_object().into_iter().flatten().any(is_right);
        self.called += 1;
        self.decoded += usize::from(decoded);
        self.right += usize::from(decoded && right);
        decoded && right
    }
}

/// The answers list each key's allowed values, with "" if it may be left out. This follows the
/// leaderboard's rules loosely, so the score is not comparable with its own.
fn matches(given: &Value, expected: &Value) -> bool {
    let letters =
        |text: &str| text.to_lowercase().replace([' ', ',', '.', '/', '-', '_', '*', '^'], "");
    match (given, expected) {
        (Value::Object(given), Value::Object(expected)) => {
            let fits = |(key, allowed): (&String, &Value)| {
                items(allowed)
                    .any(|one| given.get(key).map_or(*one == "", |value| matches(value, one)))
            };
            given.keys().all(|key| expected.contains_key(key)) && expected.iter().all(fits)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| matches(a, b))
        }
        (Value::String(a), Value::String(b)) => letters(a) == letters(b),
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => given == expected,
    }
}

#[derive(Clone)]
struct Function(Value);

impl Function {
    fn new(function: &Value) -> Self {
        let mut json = function.to_string();
        for (python, schema) in [
            ("dict", r#""object""#),
            ("float", r#""number""#),
            ("tuple", r#""array""#),
            ("any", r#""string""#),
        ] {
            json = json.replace(&format!(r#""type":"{python}""#), &format!(r#""type":{schema}"#));
        }
        let mut function = parse(&json);
        function["name"] = legal(text(&function["name"])).into();
        Self(function)
    }
}

#[async_trait]
impl Tool for Function {
    fn name(&self) -> &str {
        text(&self.0["name"])
    }

    fn description(&self) -> &str {
        text(&self.0["description"])
    }

    fn input_schema(&self) -> Value {
        self.0["parameters"].clone()
    }

    async fn execute(
        &self,
        _: Value,
        _: &ToolContext,
    ) -> std::result::Result<ToolOutput, ToolError> {
        unreachable!("calls are scored, not run")
    }
}

fn legal(name: &str) -> String {
    name.replace('.', "_")
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
