//! `Grep` and `Glob` beside `rg` on one tree, and `Read` on ever larger files.
//!
//! Usage: `bench-search TREE`, with `rg` on the `PATH`.

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use traitclaw::driver::Gate;
use traitclaw::tools::{Workspace, builtins};
use traitclaw::{Permission, Permissions, StaticRegistry, ToolCall, ToolRegistry, ToolSet};
use traitclaw_benches::{Stopwatch, memory_kib};

const ROUNDS: usize = 9;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let tree = std::env::args().nth(1).ok_or("usage: bench-search TREE")?;
    read_windows().await?;
    let tools = Tools::open(tree.as_ref())?;
    let cases: [(&str, Value, &[&str]); 6] = [
        ("Grep", json!({"pattern": "Waker::noop"}), &["-l", "Waker::noop"]),
        (
            "Grep",
            json!({"pattern": r"fn \w+_unchecked", "output_mode": "content"}),
            &["-n", r"fn \w+_unchecked"],
        ),
        (
            "Grep",
            json!({"pattern": "unsafe", "-i": true, "type": "rust", "output_mode": "count"}),
            &["-ci", "-trust", "unsafe"],
        ),
        ("Glob", json!({"pattern": "**/Cargo.toml"}), &["--files", "-g", "Cargo.toml"]),
        ("Glob", json!({"pattern": "**/*.rs"}), &["--files", "-g", "*.rs"]),
        // Only here does `rg` also look up each file's time, as `Glob` must.
        ("Glob", json!({"pattern": "**/*.rs"}), &["--files", "-g", "*.rs", "--sortr=modified"]),
    ];
    for (tool, arguments, flags) in cases {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        // The first round warms the cache. Taking turns spreads any other load over both.
        for _ in 0..=ROUNDS {
            let watch = Stopwatch::start();
            let lines = lines_found(&tools.call(tool, &arguments).await?);
            ours.push(Sample { wall: watch.wall(), cpu: watch.cpu(), lines });
            theirs.push(rg(&tree, flags)?);
        }
        let (ours, theirs) = (Sample::summary(&ours[1..]), Sample::summary(&theirs[1..]));
        println!(
            "{tool} {arguments}\n  ours {ours:.0?}\n  rg   {theirs:.0?}\n  ratio: wall {:.2}, cpu {:.2}",
            ours.wall.div_duration_f64(theirs.wall),
            ours.cpu.div_duration_f64(theirs.cpu),
        );
    }
    Ok(())
}

/// Reads the last line of a file as it grows tenfold.
async fn read_windows() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (tools, mut file) =
        (Tools::open(dir.path())?, std::fs::File::create(dir.path().join("log"))?);
    let megabyte = format!("{:99}\n", "line").repeat(10_000);
    for (from, to) in [(0, 10), (10, 100), (100, 1000)] {
        (from..to).try_for_each(|_| file.write_all(megabyte.as_bytes()))?;
        let watch = Stopwatch::start();
        tools.call("Read", &json!({"file_path": "log", "offset": to * 10_000})).await?;
        let (wall, cpu, peak) = (watch.wall(), watch.cpu(), memory_kib("VmHWM"));
        println!(
            "Read, last line of {to} MB: wall {wall:.0?}, cpu {cpu:.0?}, peak memory {peak} KiB"
        );
    }
    Ok(())
}

struct Tools(Arc<Gate>, ToolSet);

impl Tools {
    fn open(dir: &Path) -> Result<Self> {
        // With full access no secrets file is left out, so both sides search the same files.
        let (mut gate, mut permissions) = (Gate::default(), Permissions::default());
        permissions.mode = Permission::FullAccess;
        gate.permissions = permissions.into();
        Ok(Self(gate.into(), StaticRegistry::from_iter(builtins(&Workspace::open(dir)?)).tools()))
    }

    async fn call(&self, tool: &str, arguments: &Value) -> Result<String> {
        let result =
            self.0.call_now(&self.1, ToolCall::new("1", tool, arguments.to_string())).await;
        if result.is_error() { Err(result.text().into()) } else { Ok(result.text().into()) }
    }
}

/// The total that a cut list states, or else the length of the list.
fn lines_found(text: &str) -> usize {
    let stated = |note: &str| note.split_once(" of ")?.1.split(' ').next()?.parse().ok();
    let total = text.lines().filter(|line| line.starts_with("[The list is cut")).find_map(stated);
    total.unwrap_or_else(|| text.lines().count())
}

#[derive(Debug)]
struct Sample {
    wall: Duration,
    cpu: Duration,
    lines: usize,
}

impl Sample {
    /// The median wall time and the mean CPU time, which for a child is known only in ticks.
    fn summary(samples: &[Self]) -> Self {
        let mut walls: Vec<_> = samples.iter().map(|sample| sample.wall).collect();
        walls.sort();
        let cpu = samples.iter().map(|sample| sample.cpu).sum::<Duration>() / samples.len() as u32;
        Self { wall: walls[walls.len() / 2], cpu, lines: samples[0].lines }
    }
}

fn rg(tree: &str, flags: &[&str]) -> Result<Sample> {
    let (started, cpu) = (Instant::now(), children_cpu()?);
    let same_files = ["--no-config", "--hidden", "--no-require-git", "-g", "!.git"];
    let output =
        Command::new("rg").args(same_files).args(flags).arg(".").current_dir(tree).output()?;
    let lines = output.stdout.iter().filter(|byte| **byte == b'\n').count();
    Ok(Sample { wall: started.elapsed(), cpu: children_cpu()? - cpu, lines })
}

fn children_cpu() -> Result<Duration> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks =
        fields.skip(13).take(2).map(str::parse::<u64>).sum::<std::result::Result<u64, _>>()?;
    Ok(Duration::from_millis(ticks * 10))
}
