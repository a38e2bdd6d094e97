//! What a client is asked to do.

use std::error::Error;

/// A named workload, with any `key=value` changes to it.
#[derive(Debug, Clone, Default)]
pub struct Workload {
    /// Where the mock listens on 127.0.0.1.
    pub port: u16,
    /// The protocol, by its provider's name.
    pub protocol: String,
    /// Additions that only TraitClaw's client knows, such as `sqlite`.
    pub with: Vec<String>,
    /// Tools that the agent has.
    pub tools: usize,
    /// Calls in a run.
    pub calls: usize,
    /// Calls in a turn.
    pub batch: usize,
    /// Bytes of each result.
    pub result_bytes: usize,
    /// Bytes added to each call's arguments.
    pub argument_bytes: usize,
    /// Bytes of an image in the prompt.
    pub image_bytes: usize,
    /// Words added to the answer, each a delta of its own.
    pub deltas: usize,
    /// How long the model thinks before a reply.
    pub latency_ms: usize,
    /// How long the model takes to stream each call.
    pub gap_ms: usize,
    /// How long a tool takes.
    pub tool_ms: usize,
    /// Runs in all.
    pub runs: usize,
    /// Whether the runs start together, rather than one after another.
    pub at_once: bool,
}

impl Workload {
    /// Reads `PORT NAME [KEY=VALUE]...`.
    pub fn parse(arguments: &[String]) -> Result<Self, Box<dyn Error>> {
        let [port, name, changes @ ..] = arguments else {
            return Err("usage: CLIENT PORT WORKLOAD [KEY=VALUE]...".into());
        };
        let preset = match name.as_str() {
            "short" => "calls=1 runs=2000",
            "long" => "tools=50 calls=100 result_bytes=4096 runs=5",
            "stream" => "tools=0 deltas=5000 runs=20 with=stream",
            "fanout" => "calls=10 result_bytes=1024 latency_ms=50 runs=1000",
            "parallel" => "calls=8 batch=8 tool_ms=100 runs=1",
            _ => return Err("the workloads are short, long, stream, fanout and parallel".into()),
        };
        let mut work = Self { port: port.parse()?, at_once: name == "fanout", ..Self::default() };
        let defaults = "protocol=openai-chat tools=3 batch=1 result_bytes=64".split(' ');
        for change in defaults.chain(preset.split(' ')).chain(changes.iter().map(String::as_str)) {
            work.change(change).map_err(|error| format!("{change}: {error}"))?;
        }
        Ok(work)
    }

    fn change(&mut self, change: &str) -> Result<(), Box<dyn Error>> {
        let (key, value) = change.split_once('=').ok_or("not KEY=VALUE")?;
        match key {
            "protocol" => self.protocol = value.into(),
            "with" => self.with.push(value.into()),
            "tools" => self.tools = value.parse()?,
            "calls" => self.calls = value.parse()?,
            "batch" => self.batch = value.parse()?,
            "result_bytes" => self.result_bytes = value.parse()?,
            "argument_bytes" => self.argument_bytes = value.parse()?,
            "image_bytes" => self.image_bytes = value.parse()?,
            "deltas" => self.deltas = value.parse()?,
            "latency_ms" => self.latency_ms = value.parse()?,
            "gap_ms" => self.gap_ms = value.parse()?,
            "tool_ms" => self.tool_ms = value.parse()?,
            "runs" => self.runs = value.parse()?,
            _ => return Err("no such key".into()),
        }
        Ok(())
    }

    /// Whether `with=ADDITION` was given.
    pub fn has(&self, addition: &str) -> bool {
        self.with.iter().any(|with| with == addition)
    }

    /// The mock's address.
    pub fn base_url(&self) -> String {
        format!("{}://127.0.0.1:{}/v1", if self.has("tls") { "https" } else { "http" }, self.port)
    }

    /// The model's name, which tells the mock what to do.
    pub fn model(&self) -> String {
        let Self { calls, batch, latency_ms, deltas, .. } = self;
        let mut name = format!("calls{calls}-batch{batch}-delay{latency_ms}-deltas{deltas}");
        let [search, vary] = ["search", "vary"].map(|addition| usize::from(self.has(addition)));
        for (key, value) in
            [("pad", self.argument_bytes), ("gap", self.gap_ms), ("search", search), ("vary", vary)]
        {
            if value > 0 {
                name += &format!("-{key}{value}");
            }
        }
        name
    }

    /// How the answer ends if every tool and result reached the mock.
    pub fn expected(&self) -> String {
        let Self { tools, calls, .. } = self;
        let words = " word".repeat(self.deltas);
        match self.has("search") {
            true => format!(" results={} intact={calls}{words}", calls + 1),
            false => format!("tools={tools} results={calls} intact={calls}{words}"),
        }
    }
}
