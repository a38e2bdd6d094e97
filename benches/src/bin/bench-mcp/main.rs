//! One `add` tool served over stdio by TraitClaw, by rmcp's own macros and by the Python SDK.
//!
//! ```sh
//! cargo run --release -p traitclaw-benches --features mcp --bin bench-mcp -- [PYTHON]
//! ```
//!
//! `PYTHON` is an interpreter that has the package `mcp`. The same plain client drives every
//! server, the servers take turns, and each figure is a median. CPU time is the server's alone.

mod client;
mod servers;

use std::time::{Duration, Instant};

use client::Client;

const ROUNDS: usize = 9;
const STARTS_PER_ROUND: usize = 5;
/// How many calls are sent before the first answer is read, in the pipelined test.
const WINDOW: usize = 64;

struct Contender {
    name: &'static str,
    command: Vec<String>,
    calls: usize,
    starts: usize,
    /// Start-up, one call at a time, and pipelined calls.
    samples: [Vec<Cost>; 3],
}

#[derive(Clone, Copy)]
struct Cost {
    wall: Duration,
    cpu: Duration,
}

impl Contender {
    fn new(name: &'static str, command: [&str; 3], calls: usize, starts: usize) -> Self {
        let command = command.map(String::from).into();
        Self { name, command, calls, starts, samples: Default::default() }
    }

    fn round(&mut self) {
        for _ in 0..self.starts {
            let began = Instant::now();
            let client = Client::start(&self.command);
            self.samples[0].push(Cost { wall: began.elapsed(), cpu: client.server_cpu() });
        }
        let mut client = Client::start(&self.command);
        client.add(self.calls / 10, 1);
        for (samples, window) in self.samples[1..].iter_mut().zip([1, WINDOW]) {
            let (began, cpu) = (Instant::now(), client.server_cpu());
            client.add(self.calls, window);
            let calls = self.calls as u32;
            samples.push(Cost {
                wall: began.elapsed() / calls,
                cpu: (client.server_cpu() - cpu) / calls,
            });
        }
    }

    /// Seconds of wall and of CPU time.
    fn median(&self, test: usize) -> [f64; 2] {
        [|cost: &Cost| cost.wall, |cost: &Cost| cost.cpu].map(|part| {
            let mut times: Vec<_> = self.samples[test].iter().map(part).collect();
            times.sort();
            times[times.len() / 2].as_secs_f64()
        })
    }
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    if let [_, serve, server] = &args[..]
        && serve == "serve"
    {
        return servers::serve(server);
    }
    let this = std::env::current_exe().expect("this program's path").display().to_string();
    let mut contenders: Vec<_> = servers::NAMES
        .map(|name| Contender::new(name, [&this, "serve", name], 200 * WINDOW, STARTS_PER_ROUND))
        .into();
    if let Some(python) = args.get(1) {
        contenders.push(Contender::new(
            "Python SDK",
            [python, "-c", include_str!("server.py")],
            8 * WINDOW,
            1,
        ));
    }
    for _ in 0..ROUNDS {
        contenders.iter_mut().for_each(Contender::round);
    }
    for (test, title) in
        ["Start to tool list", "One call at a time", "Pipelined calls"].iter().enumerate()
    {
        println!("\n| {title} | per second | wall µs | CPU µs | wall ratio | CPU ratio |");
        println!("|---|--:|--:|--:|--:|--:|");
        let ours = contenders[0].median(test);
        for contender in &contenders {
            let [wall, cpu] = contender.median(test);
            println!(
                "| {} | {:.0} | {:.1} | {:.1} | {:.2} | {:.2} |",
                contender.name,
                1.0 / wall,
                wall * 1e6,
                cpu * 1e6,
                wall / ours[0],
                cpu / ours[1],
            );
        }
    }
}
