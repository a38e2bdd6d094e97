//! Workers that are killed. Each is this test program, started again with `WORKER` set.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use traitclaw::FnTool;
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, call_reply, text_reply};
use traitclaw_temporal::{AgentWorker, RunRequest, connect};

use crate::support::{Process, Queue, eventually, in_time, results};

const WORKER: &str = "TRAITCLAW_TEST_WORKER";

fn start_worker(queue: &Queue, effects: &Path, doomed: bool) -> Process {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--ignored", std::thread::current().name().unwrap()]);
    command.env(WORKER, json!([queue.address(), queue.name, effects, doomed]).to_string());
    Process(command.stdout(Stdio::null()).spawn().unwrap())
}

/// In a worker's process, serves until it is killed.
async fn serve_if_worker(agent: impl FnOnce(&Effects) -> Agent) {
    let Ok(settings) = std::env::var(WORKER) else { return };
    let (address, queue, file, doomed): (String, String, _, _) =
        serde_json::from_str(&settings).unwrap();
    let worker = AgentWorker::new(agent(&Effects { file, doomed }));
    let ended = in_time(worker.run(connect(&address).await.unwrap(), queue)).await;
    panic!("the worker ended: {ended:?}");
}

#[derive(Clone)]
struct Effects {
    file: PathBuf,
    doomed: bool,
}

impl Effects {
    /// Appends `line`, its key and its process to the file. A doomed worker never ends a call with `hang`.
    fn tool(&self, name: &'static str, policy: ToolPolicy) -> FnTool {
        let effects = self.clone();
        let run = move |arguments: Value, cx: ToolContext| {
            let hangs = effects.doomed && arguments["hang"] == true;
            let line = arguments["line"].as_str().unwrap().to_owned();
            let record = format!("{line} {} {}\n", cx.idempotency_key(), std::process::id());
            File::options()
                .append(true)
                .open(&effects.file)
                .unwrap()
                .write_all(record.as_bytes())
                .unwrap();
            async move {
                tokio::time::sleep(Duration::from_millis(if hangs { 1_000_000 } else { 100 }))
                    .await;
                Ok(line)
            }
        };
        FnTool::new(name, "Appends a line.", json!({"type": "object"}), run).policy(policy)
    }
}

/// For each line, the key and the process of each time that it was written.
fn effects(file: &Path) -> HashMap<String, Vec<(String, u32)>> {
    let mut effects = HashMap::<_, Vec<_>>::new();
    for record in std::fs::read_to_string(file).unwrap().split_inclusive('\n') {
        if let [line, key, process, ""] = record.split([' ', '\n']).collect::<Vec<_>>()[..] {
            effects
                .entry(line.to_owned())
                .or_default()
                .push((key.into(), process.parse().unwrap()));
        }
    }
    effects
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_hundred_runs_finish_though_one_of_two_workers_is_killed() {
    const RUNS: usize = 100;
    const CALLS: usize = 3;
    serve_if_worker(|effects| {
        let model = ScriptedModel::from_fn(|sent| {
            Ok(match (sent.messages[0].text(), sent.messages.len() / 2) {
                (run, CALLS) => text_reply(run),
                (run, turn) => call_reply([("append", json!({"line": format!("{run}/{turn}")}))]),
            })
        });
        Agent::builder()
            .model(model)
            .tool(effects.tool("append", ToolPolicy::new()))
            .build()
            .unwrap()
    })
    .await;

    let (queue, file) = (Queue::new().await, tempfile::NamedTempFile::new().unwrap());
    let [killed, _survivor] = [(); 2].map(|()| start_worker(&queue, file.path(), false));
    let agents = queue.agents.clone().heartbeat_timeout(Duration::from_secs(10));
    let runs = join_all(
        (0..RUNS)
            .map(|run| agents.start(format!("run-{run}"), RunRequest::new(format!("run-{run}")))),
    )
    .await;
    let killed_id = killed.0.id();
    let by_killed =
        || effects(file.path()).values().filter(|times| times[0].1 == killed_id).count();
    eventually(async || (effects(file.path()).len() >= RUNS * CALLS / 3).then_some(())).await;
    // Just after it has begun one more call.
    let before = by_killed();
    eventually(async || (by_killed() > before).then_some(())).await;
    drop(killed);
    assert!(effects(file.path()).len() < RUNS * CALLS, "the kill came too late");

    let mut unknown = 0;
    for run in runs.into_iter().map(Result::unwrap) {
        let output = in_time(run.result()).await.unwrap();
        assert_eq!((output.content.as_str(), output.tool_calls.len()), (run.id(), CALLS));
        let effects = effects(file.path());
        for (turn, result) in results(&output).into_iter().enumerate() {
            let line = format!("{}/{turn}", run.id());
            let times = effects.get(&line).map_or(0, Vec::len);
            let is_unknown = result.contains("outcome is unknown");
            assert!(
                if is_unknown { times <= 1 } else { times == 1 && result == line },
                "{line} ran {times} times: {result}"
            );
            unknown += usize::from(is_unknown);
        }
    }
    println!("The killed worker had begun {} calls; {unknown} outcomes were unknown.", by_killed());
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn of_the_calls_in_flight_only_the_safe_ones_run_again_and_a_sub_agent_goes_on() {
    serve_if_worker(|effects| {
        let hanging = |line| json!({"line": line, "hang": true});
        let pay = || effects.tool("pay", ToolPolicy::new().concurrent());
        let below = ScriptedModel::from_fn(move |sent| {
            Ok(match sent.messages.len() / 2 {
                0 => call_reply([("pay", json!({"line": "below-done"}))]),
                1 => call_reply([("pay", hanging("below-pay"))]),
                _ => text_reply(sent.last_text()),
            })
        });
        let below = Agent::builder().model(below).tool(pay()).build().unwrap();
        let model = ScriptedModel::from_fn(move |sent| {
            Ok(match sent.messages.len() {
                1 => call_reply([
                    ("pay", hanging("pay")),
                    ("put", hanging("put")),
                    ("below", json!({"prompt": "Go."})),
                ]),
                _ => text_reply("Done."),
            })
        });
        let put = effects.tool("put", ToolPolicy::new().idempotent().concurrent());
        Agent::builder()
            .model(model)
            .tool(pay())
            .tool(put)
            .tool(below.as_tool("below", "Works.").concurrent())
            .build()
            .unwrap()
    })
    .await;

    let (queue, file) = (Queue::new().await, tempfile::NamedTempFile::new().unwrap());
    let killed = start_worker(&queue, file.path(), true);
    let run = queue.agents.start("in-flight", RunRequest::new("Go.")).await.unwrap();
    eventually(async || (effects(file.path()).len() == 4).then_some(())).await;
    drop(killed);
    let _successor = start_worker(&queue, file.path(), false);

    let output = in_time(run.result()).await.unwrap();
    let unknown = results(&output).into_iter().map(|result| result.contains("outcome is unknown"));
    assert_eq!(unknown.collect::<Vec<_>>(), [true, false, true], "{:?}", results(&output));
    let effects = effects(file.path());
    assert_eq!(
        ["pay", "put", "below-done", "below-pay"].map(|line| effects[line].len()),
        [1, 2, 1, 1]
    );
    assert_eq!(effects["put"][0].0, effects["put"][1].0, "the idempotency key is the same");
}
