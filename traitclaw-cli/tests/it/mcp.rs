//! `mcp serve`, and the command as a client of itself.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use traitclaw::mcp::{McpServer, McpToolRegistry};
use traitclaw::{ToolContext, ToolRegistry};

use crate::support::Desk;

const PROGRAM: &str = env!("CARGO_BIN_EXE_traitclaw");

async fn call(tools: &McpToolRegistry, name: &str, arguments: Value) -> String {
    tools.execute(name, arguments, &ToolContext::default()).await.text().into()
}

/// Reads and then edits a file, which works only within one conversation.
async fn read_and_edit(desk: &Desk, server: McpServer) -> McpToolRegistry {
    desk.write("list.txt", "red\n");
    let tools = McpToolRegistry::from_server(server).await.unwrap();
    assert!(call(&tools, "Read", json!({"file_path": "list.txt"})).await.contains("red"));
    let edit = json!({"file_path": "list.txt", "old_string": "red", "new_string": "lime"});
    let said = call(&tools, "Edit", edit).await;
    let text = std::fs::read_to_string(desk.workspace().join("list.txt")).unwrap();
    assert_eq!(text, "lime\n", "{said}");
    tools
}

#[tokio::test]
async fn the_chosen_tools_are_served_over_stdio_under_the_rules() {
    let desk = Desk::new();
    desk.write("secret.txt", "hidden");
    let server = McpServer::command(PROGRAM)
        .args(["mcp", "serve", "--tools", "Read,Edit", "--deny", "Read(secret.txt)"])
        .env("TRAITCLAW_HOME", desk.home())
        .cwd(desk.workspace());
    let tools = read_and_edit(&desk, server.connect().await.unwrap()).await;
    assert_eq!(tools.tools().names().collect::<Vec<_>>(), ["Edit", "Read"]);
    assert!(call(&tools, "Read", json!({"file_path": "secret.txt"})).await.contains("denies"));
}

/// Starts `mcp serve --http`, and gives the URL that it prints.
fn serve_http(desk: &Desk, token: Option<&str>) -> (Stopped, String) {
    let mut command = desk.command(&["mcp", "serve", "--http", "0"]);
    command.envs(token.map(|token| ("TRAITCLAW_MCP_TOKEN", token)));
    let mut server = Stopped(command.spawn().unwrap());
    let mut lines = BufReader::new(server.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.find_map(|line| Some(line[line.find("http://")?..].to_owned())).unwrap();
    (server, url)
}

#[tokio::test]
async fn they_are_served_over_http_to_their_user() {
    let desk = Desk::new();
    let (_server, url) = serve_http(&desk, None);
    read_and_edit(&desk, McpServer::http(url).await.unwrap()).await;
}

#[tokio::test]
async fn they_are_served_over_http_to_whoever_has_the_token() {
    let desk = Desk::new();
    let (_server, url) = serve_http(&desk, Some("sesame"));
    assert!(McpServer::http(&url).await.is_err());
    read_and_edit(&desk, McpServer::url(url).bearer("sesame").connect().await.unwrap()).await;
}

struct Stopped(std::process::Child);

impl Drop for Stopped {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

#[test]
fn an_open_address_without_a_token_is_wrong_usage() {
    for (address, said) in [("0.0.0.0:0", "set TRAITCLAW_MCP_TOKEN"), ("localhost", "no address")] {
        let ran = Desk::new().run(&["mcp", "serve", "--http", address]);
        assert!(ran.status == 2 && ran.stderr.contains(said), "{}", ran.stderr);
    }
}

#[test]
fn a_configured_server_is_asked_about_unless_trusted_or_allowed() {
    let desk = Desk::new();
    let args = ["mcp", "serve", "--tools", "calculator"];
    let server = json!({"command": PROGRAM, "args": args, "env": {"TRAITCLAW_HOME": desk.home()}});
    let mut file = json!({"mcpServers": {"sums": server}});
    let multiply = |file: &Value, more: &[&str]| {
        desk.write("servers.json", file.to_string());
        let call = ["tools", "call", "sums__calculator", r#"{"expression": "6 * 7"}"#];
        desk.run(&[&call, &["--config", "servers.json"][..], more].concat()).stdout
    };
    assert!(multiply(&file, &[]).contains("`trusted = true`"));
    assert!(multiply(&file, &["--allow", "sums__calculator"]).contains("42"));
    file["mcpServers"]["sums"]["trusted"] = true.into();
    assert!(multiply(&file, &[]).contains("42"));
}

#[test]
fn trusting_a_file_says_which_servers_are_still_asked_about() {
    let desk = Desk::new();
    desk.write("traitclaw.toml", "[mcp.a]\ncommand = 'a'\n[mcp.b]\ncommand = 'b'\ntrusted = true");
    let said = desk.run(&["trust"]).stderr;
    assert!(said.contains("`a`") && said.contains("`trusted = true`") && !said.contains("`b`"));
}

#[tokio::test]
async fn tools_that_need_an_agent_are_not_served() {
    let desk = Desk::new();
    std::fs::write(desk.home().join("traitclaw.toml"), "[tools.task]\nenabled = true").unwrap();
    let (_server, url) = serve_http(&desk, None);
    let tools = McpToolRegistry::from_server(McpServer::http(url).await.unwrap()).await.unwrap();
    assert_eq!(call(&tools, "TaskList", json!({})).await, "There are no tasks.");
    for name in ["Task", "TaskStop", "Team", "Cron", "Config", "SendUserMessage"] {
        assert!(!tools.tools().has(name), "{name}");
        let ran = desk.run(&["mcp", "serve", "--tools", &format!("Read,{}", name.to_lowercase())]);
        let why = format!("`{name}` works only within an agent's run");
        assert!(ran.status == 2 && ran.stderr.contains(&why), "{}", ran.stderr);
    }
}
