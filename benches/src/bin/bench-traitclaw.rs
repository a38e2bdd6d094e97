//! The peer workloads on TraitClaw, through its public interface and with its defaults.
//!
//! Usage: `bench-traitclaw PORT WORKLOAD`. `THREADS=1` selects the current-thread runtime.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use traitclaw::prelude::*;
use traitclaw::providers::ConnectOptions;
use traitclaw_benches::{Stopwatch, memory_kib};

#[derive(Default)]
struct Workload {
    tools: usize,
    calls: usize,
    calls_a_turn: usize,
    result_bytes: usize,
    latency_ms: u64,
    deltas: usize,
    tool_time: Duration,
    runs: usize,
    all_at_once: bool,
}

impl Workload {
    fn named(name: &str) -> Option<Self> {
        let base = Self { tools: 3, calls_a_turn: 1, result_bytes: 64, ..Self::default() };
        Some(match name {
            "short" => Self { calls: 1, runs: 2000, ..base },
            "long" => Self { tools: 50, calls: 100, result_bytes: 4096, runs: 5, ..base },
            "stream" => Self { tools: 0, deltas: 5000, runs: 20, ..base },
            "fanout" => Self {
                calls: 10,
                result_bytes: 1024,
                latency_ms: 50,
                runs: 1000,
                all_at_once: true,
                ..base
            },
            "parallel" => Self {
                calls: 8,
                calls_a_turn: 8,
                tool_time: Duration::from_millis(100),
                runs: 1,
                ..base
            },
            _ => return None,
        })
    }
}

/// What every tool returns, and how long it takes.
static RESULT: OnceLock<(String, Duration)> = OnceLock::new();
static CALLS: AtomicUsize = AtomicUsize::new(0);

macro_rules! tools {
    ($($tool:ident $name:literal)*) => {
        $(
            /// Search the records and return those that match.
            #[derive(Tool)]
            #[tool(name = $name, read_only)]
            struct $tool {
                /// What to search for
                query: String,
                /// Where to search
                path: String,
                /// Most records to return
                limit: u32,
                /// Records to skip
                offset: u32,
                /// Match exactly
                exact: bool,
            }

            #[async_trait]
            impl ToolExecute for $tool {
                type Output = String;
                async fn execute(&self) -> Result<String, ToolError> {
                    Ok(search((&self.query, &self.path, self.limit, self.offset, self.exact)).await)
                }
            }
        )*

        fn all_tools() -> Vec<Box<dyn ErasedTool>> {
            vec![$(Box::new($tool)),*]
        }
    };
}

tools! {
    T0 "tool_0" T1 "tool_1" T2 "tool_2" T3 "tool_3" T4 "tool_4"
    T5 "tool_5" T6 "tool_6" T7 "tool_7" T8 "tool_8" T9 "tool_9"
    T10 "tool_10" T11 "tool_11" T12 "tool_12" T13 "tool_13" T14 "tool_14"
    T15 "tool_15" T16 "tool_16" T17 "tool_17" T18 "tool_18" T19 "tool_19"
    T20 "tool_20" T21 "tool_21" T22 "tool_22" T23 "tool_23" T24 "tool_24"
    T25 "tool_25" T26 "tool_26" T27 "tool_27" T28 "tool_28" T29 "tool_29"
    T30 "tool_30" T31 "tool_31" T32 "tool_32" T33 "tool_33" T34 "tool_34"
    T35 "tool_35" T36 "tool_36" T37 "tool_37" T38 "tool_38" T39 "tool_39"
    T40 "tool_40" T41 "tool_41" T42 "tool_42" T43 "tool_43" T44 "tool_44"
    T45 "tool_45" T46 "tool_46" T47 "tool_47" T48 "tool_48" T49 "tool_49"
}

async fn search(arguments: (&str, &str, u32, u32, bool)) -> String {
    assert_eq!(arguments, ("rust agents", "/a/b", 10, 0, true));
    CALLS.fetch_add(1, Relaxed);
    let (result, time) = RESULT.get().expect("set before the runs");
    if !time.is_zero() {
        tokio::time::sleep(*time).await;
    }
    result.clone()
}

async fn answer(agent: &Agent, streamed: bool) -> String {
    if !streamed {
        return agent.run("Do the task.").await.expect("the run").content;
    }
    let (mut events, mut answer) = (agent.stream("Do the task."), String::new());
    while let Some(event) = events.next().await {
        if let Event::Text(text) = event.expect("the run") {
            answer.push_str(&text);
        }
    }
    answer
}

async fn measure(port: u16, work: Workload) {
    let Workload { tools, calls, calls_a_turn, latency_ms, deltas, runs, .. } = work;
    let line = "A line of tool output with a \"quoted\" word and some more plain text.\n";
    let result = line.repeat(work.result_bytes)[..work.result_bytes - 5].to_owned() + "<END>";
    RESULT.get_or_init(|| (result, work.tool_time));
    let agent = Agent::builder()
        .model(format!(
            "openai-chat:calls{calls}-batch{calls_a_turn}-delay{latency_ms}-deltas{deltas}"
        ))
        .connection(
            ConnectOptions::new().base_url(format!("http://127.0.0.1:{port}/v1")).api_key("mock"),
        )
        .instructions("You are a helpful assistant.")
        .registry(all_tools().into_iter().take(tools).collect::<StaticRegistry>())
        .max_turns(200)
        .build()
        .expect("the agent");
    let expected: Arc<str> =
        format!("tools={tools} results={calls} intact={calls}{}", " word".repeat(deltas)).into();
    let one_run = || {
        let (agent, expected) = (agent.clone(), expected.clone());
        async move { assert_eq!(answer(&agent, deltas > 0).await, *expected) }
    };

    let stopwatch = Stopwatch::start();
    if work.all_at_once {
        for task in Vec::from_iter((0..runs).map(|_| tokio::spawn(one_run()))) {
            task.await.expect("a run");
        }
    } else {
        for _ in 0..runs {
            one_run().await;
        }
    }
    let (cpu_us, wall_us) = (stopwatch.cpu().as_micros(), stopwatch.wall().as_micros());
    assert_eq!(CALLS.load(Relaxed), calls * runs, "tool calls");
    println!(
        "{}",
        json!({"runs": runs, "cpu_us": cpu_us, "wall_us": wall_us, "rss_kib": memory_kib("VmHWM")})
    );
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const USAGE: &str = "usage: bench-traitclaw PORT short|long|stream|fanout|parallel";
    let mut arguments = std::env::args().skip(1);
    let port = arguments.next().ok_or(USAGE)?.parse()?;
    let work = arguments.next().and_then(|name| Workload::named(&name)).ok_or(USAGE)?;
    let runtime = match std::env::var("THREADS").map_or(Ok(2), |threads| threads.parse())? {
        1 => tokio::runtime::Builder::new_current_thread().enable_all().build(),
        threads => {
            tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()
        }
    }?;
    Ok(runtime.block_on(runtime.spawn(measure(port, work)))?)
}
