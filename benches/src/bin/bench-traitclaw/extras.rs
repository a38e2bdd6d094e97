//! The workloads with what a minimal program leaves out: a session, hooks, tracing, MCP, the command.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tempfile::TempDir;
use tracing_subscriber::fmt::format::FmtSpan;
use traitclaw::mcp::{McpServer, McpToolRegistry, ToolServer};
use traitclaw::prelude::*;
use traitclaw::session::SqliteStore;
use traitclaw_benches::harness::{Contestant, PROMPT, WORK, compete};

use crate::{Reviewer, builder, tools};

pub(crate) fn main() {
    if WORK.has("serve") {
        serve();
    } else if WORK.has("command") {
        compete::<TheCommand>();
    } else {
        compete::<Equipped>();
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve() {
    ToolServer::from_registry(tools::all()).serve_stdio().await.expect("serving");
}

struct Equipped {
    agent: Agent,
    sessions: Option<AtomicUsize>,
    _folder: TempDir,
}

impl Contestant for Equipped {
    async fn prepare() -> Self {
        let (mut agent, folder) = (builder(), TempDir::new().expect("a folder"));
        if WORK.has("mcp") {
            let this = std::env::current_exe().expect("this program");
            let server =
                McpServer::command(this).args(std::env::args().skip(1)).args(["with=serve"]);
            let server = server.connect().await.expect("the server");
            agent = agent.registry(McpToolRegistry::from_server(server).await.expect("its tools"));
        } else {
            agent = agent.registry(tools::all());
        }
        if WORK.has("sqlite") {
            agent =
                agent.store(SqliteStore::open(folder.path().join("sessions")).expect("a store"));
        }
        if WORK.has("hooks") {
            agent = agent.hook(Reviewer);
        }
        if WORK.has("tracing") {
            let spans = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE);
            spans.with_writer(std::io::sink).init();
        }
        let sessions = WORK.has("sqlite").then(AtomicUsize::default);
        Self { agent: agent.build().expect("the agent"), sessions, _folder: folder }
    }

    async fn answer(&self, _streamed: bool) -> String {
        let mut request = self.agent.request(PROMPT);
        if let Some(sessions) = &self.sessions {
            request = request.session(sessions.fetch_add(1, Relaxed).to_string());
        }
        request.await.expect("the run").content
    }
}

/// A process for each run, so only the wall time says anything.
struct TheCommand(TempDir);

impl Contestant for TheCommand {
    async fn prepare() -> Self {
        Self(TempDir::new().expect("a folder"))
    }

    async fn answer(&self, _streamed: bool) -> String {
        let program = std::env::current_exe().expect("this program").with_file_name("traitclaw");
        let model = format!("{}:{}", WORK.protocol, WORK.model());
        let output = Command::new(program)
            .args([
                "run",
                "--tools",
                "none",
                "--model",
                &model,
                "--base-url",
                &WORK.base_url(),
                PROMPT,
            ])
            .current_dir(&self.0)
            .env_clear()
            .env("TRAITCLAW_HOME", self.0.path().join("home"))
            .stdin(Stdio::null())
            .output()
            .expect("the command lies beside this program");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }
}
