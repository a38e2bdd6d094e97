//! The workloads, their checks and their measurement, the same for every client.
//!
//! A client is run as `CLIENT PORT WORKLOAD [KEY=VALUE]...` and prints one line of JSON. `THREADS=1`
//! selects tokio's current-thread runtime. The peers include this folder by its path.

mod process;
mod tool;
mod workload;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

pub use process::{Stopwatch, memory_kib};
use serde_json::json;
pub use tool::{DESCRIPTION, Search, search};
pub use workload::Workload;

/// Every agent's instructions.
pub const INSTRUCTIONS: &str = "You are a helpful assistant.";
/// Every run's prompt.
pub const PROMPT: &str = "Do the task.";

/// The workload that the command line names.
pub static WORK: LazyLock<Workload> = LazyLock::new(|| {
    Workload::parse(&Vec::from_iter(std::env::args().skip(1))).unwrap_or_else(|error| {
        eprintln!("{error}");
        std::process::exit(2)
    })
});

/// A limit on turns that the workload stays within.
pub fn max_turns() -> usize {
    WORK.calls + 100
}

/// An agent on one framework.
pub trait Contestant: Send + Sync + Sized + 'static {
    /// Builds what all runs share. It is not timed.
    fn prepare() -> impl Future<Output = Self> + Send;

    /// The answer of a new run, put together from its deltas if `streamed`.
    fn answer(&self, streamed: bool) -> impl Future<Output = String> + Send;
}

/// Measures the workload, and prints the figures.
pub fn compete<C: Contestant>() {
    let threads = std::env::var("THREADS").map_or(2, |n| n.parse().expect("THREADS is a number"));
    let runtime = match threads {
        1 => tokio::runtime::Builder::new_current_thread().enable_all().build(),
        _ => {
            tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()
        }
    };
    let runtime = runtime.expect("a runtime");
    runtime.block_on(runtime.spawn(measure::<C>())).expect("the workload passes its checks");
}

async fn measure<C: Contestant>() {
    LazyLock::force(&tool::RESULT);
    let shared = Arc::new((C::prepare().await, WORK.expected()));
    let streamed = WORK.has("stream");
    let run = || {
        let shared = shared.clone();
        async move {
            let (contestant, expected) = &*shared;
            let answer = contestant.answer(streamed).await;
            let is_whole = answer.starts_with("tools=") && answer.ends_with(expected);
            assert!(is_whole, "a wrong answer: {answer:.200}");
        }
    };

    let mut held = Vec::new();
    let (soak, stopwatch) = (WORK.has("soak"), Stopwatch::start());
    if WORK.at_once {
        for task in Vec::from_iter((0..WORK.runs).map(|_| tokio::spawn(run()))) {
            task.await.expect("a run");
        }
    } else {
        for done in 1..=WORK.runs {
            run().await;
            if soak && (done == WORK.runs / 10 || done == WORK.runs) {
                let files = std::fs::read_dir("/proc/self/fd").expect("Linux").count();
                held.push(json!({"after": done, "kib": memory_kib("VmRSS"), "files": files}));
            }
        }
    }
    let (cpu_us, wall_us) = (stopwatch.cpu().as_micros(), stopwatch.wall().as_micros());

    // Tools in another process are counted only by the mock.
    let calls = if WORK.has("mcp") { 0 } else { WORK.calls * WORK.runs };
    assert_eq!(tool::CALLS.load(Relaxed), calls, "tool calls");
    let mut figures = json!({"runs": WORK.runs, "cpu_us": cpu_us, "wall_us": wall_us, "rss_kib": memory_kib("VmHWM")});
    if soak {
        figures["held"] = held.into();
    }
    println!("{figures}");
}
