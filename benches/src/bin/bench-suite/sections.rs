//! The tables, in Markdown.

use crate::runner::{Figures, Held, Runner};

const US: &str = "traitclaw";

/// A row's unit, and its figure.
type Row = (&'static str, fn(&Figures) -> f64);

fn heading(columns: &str) {
    println!("\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

/// To three digits or so.
fn short(number: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|limit| number < **limit).count();
    format!("{number:.decimals$}")
}

pub(crate) fn peers(runner: &Runner) {
    let workloads: [(&str, &[Row]); 6] = [
        ("short", &[("CPU µs a run", |f| f.cpu_us / f.runs)]),
        ("long", &[("CPU ms a run", |f| f.cpu_us / f.runs / 1e3)]),
        ("stream", &[("CPU µs a delta", |f| f.cpu_us / f.runs / 5e3)]),
        ("stream with=vary", &[("CPU µs a delta", |f| f.cpu_us / f.runs / 5e3)]),
        ("fanout", &[("CPU ms", |f| f.cpu_us / 1e3), ("peak MiB", |f| f.rss_kib / 1024.0)]),
        ("parallel", &[("wall ms", |f| f.wall_us / 1e3)]),
    ];
    heading(
        "workload | floor | TraitClaw | autoagents | rig | times the floor | ahead of autoagents | ahead of rig",
    );
    for (workload, rows) in workloads {
        let all =
            runner.compare(["floor", US, "autoagents", "rig"].map(|client| (client, workload)));
        for (unit, figure) in rows {
            let figures @ [floor, ours, autoagents, rig] = all.each_ref().map(figure);
            let ratios = [ours / floor, autoagents / ours, rig / ours].map(short).join(" | ");
            println!("| {workload}, {unit} | {} | {ratios} |", figures.map(short).join(" | "));
        }
    }
}

/// CPU beside that of `openai-chat`, in all and for each byte moved.
pub(crate) fn protocols(runner: &Runner) {
    heading("workload | openai-chat, CPU ms | openai | anthropic | gemini");
    let variants = ["", "protocol=openai", "protocol=anthropic", "protocol=gemini"];
    for workload in ["short", "short with=stream", "long", "long with=stream", "stream", "fanout"] {
        let [chat, others @ ..] = runner.compare(variants.map(|v| (US, format!("{workload} {v}"))));
        let ratios = others.map(|other| {
            let ratio = other.cpu_us / chat.cpu_us;
            format!("{ratio:.2} ({:.2} a byte)", ratio * chat.bytes / other.bytes)
        });
        println!("| {workload} | {} | {} |", short(chat.cpu_us / 1e3), ratios.join(" | "));
    }
}

/// Each workload at its usual size and at ten times that.
pub(crate) fn scale(runner: &Runner) {
    heading(
        "workload | CPU ms | at ten times | CPU grows | bytes moved grow | peak MiB | at ten times",
    );
    let ours = [
        ("fanout runs=", 1000),
        ("long runs=1 calls=", 100),
        ("stream deltas=", 5000),
        ("short runs=200 with=search tools=", 200),
        ("short runs=1 with=stream argument_bytes=", 1_000_000),
        ("short runs=1 with=stream protocol=openai argument_bytes=", 1_000_000),
        ("short runs=1 with=stream protocol=anthropic argument_bytes=", 1_000_000),
        ("short runs=1 with=stream protocol=gemini argument_bytes=", 1_000_000),
        ("short runs=5 calls=20 image_bytes=", 500_000),
        ("parallel tool_ms=0 runs=50 batch=1000 calls=", 50),
    ];
    let cases = ours.map(|(workload, size)| (US, workload, size));
    for (client, workload, size) in [("floor", "fanout runs=", 1000)].into_iter().chain(cases) {
        let [small, large] =
            runner.compare([size, size * 10].map(|n| (client, format!("{workload}{n}"))));
        let (cpu, bytes) = (large.cpu_us / small.cpu_us, large.bytes / small.bytes);
        let row = [
            small.cpu_us / 1e3,
            large.cpu_us / 1e3,
            cpu,
            bytes,
            small.rss_kib / 1024.0,
            large.rss_kib / 1024.0,
        ];
        println!("| {client}: {workload}{size} | {} |", row.map(short).join(" | "));
    }
}

/// What TLS costs with no framework, and so what of its cost is ours.
pub(crate) fn tls(runner: &Runner) {
    heading("CPU over TLS, times that without | floor | TraitClaw");
    for workload in ["short", "short runs=20000", "long", "stream", "fanout"] {
        let cases = [("floor", ""), ("floor", "with=tls"), (US, ""), (US, "with=tls")];
        let [floor, floor_tls, ours, ours_tls] = runner
            .compare(cases.map(|(client, tls)| (client, format!("{workload} {tls}"))))
            .map(|f| f.cpu_us);
        println!("| {workload} | {:.2} | {:.2} |", floor_tls / floor, ours_tls / ours);
    }
}

pub(crate) fn soak(runner: &Runner) {
    heading("workload | after runs | resident KiB | open files");
    for workload in ["short", "short with=stream"] {
        for Held { after, kib, files } in
            runner.once(US, &format!("{workload} with=soak runs=100000")).held
        {
            println!("| {workload} | {after} | {kib} | {files} |");
        }
    }
}

/// Four read-only calls that stream in over two seconds.
pub(crate) fn early(runner: &Runner) {
    heading("the calls take | wall ms | with no early start");
    for (calls, tools) in
        [("2, 1, 0.67 and 0.5 s", "tool_ms=2000 with=taper"), ("0.5 s each", "tool_ms=500")]
    {
        let workload = |more| format!("parallel calls=4 gap_ms=500 with=stream {tools} {more}");
        let times = runner.compare(["", "with=review"].map(|more| (US, workload(more))));
        println!("| {calls} | {} |", times.map(|f| short(f.wall_us / 1e3)).join(" | "));
    }
}

pub(crate) fn extras(runner: &Runner) {
    heading(
        "CPU (and wall) µs a turn | plain | a hook | a hook and tracing | MCP registry | SQLite session",
    );
    let variants = ["", "with=hooks", "with=hooks with=tracing", "with=mcp", "with=sqlite"];
    for (workload, turns) in
        [("short runs=200", 2.0), ("long calls=10 runs=20", 11.0), ("long runs=2", 101.0)]
    {
        let all = runner.compare(variants.map(|v| ("extras", format!("{workload} {v}"))));
        let cells = all.map(|f| {
            format!("{} ({})", short(f.cpu_us / f.runs / turns), short(f.wall_us / f.runs / turns))
        });
        println!("| {workload} | {} |", cells.join(" | "));
    }
}

/// A whole process of `traitclaw run`, from its start to its end, with the mock's share.
pub(crate) fn command(runner: &Runner) {
    heading("deltas | wall ms a run, library | command");
    for deltas in [0, 5000, 50_000] {
        let workload = |more| format!("stream runs=5 deltas={deltas} {more}");
        let times = runner.compare(["", "with=command"].map(|more| ("extras", workload(more))));
        println!("| {deltas} | {} |", times.map(|f| short(f.wall_us / f.runs / 1e3)).join(" | "));
    }
}
