//! Schemas that real clients and servers have sent, through every dialect.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use traitclaw_core::schema::Dialect;

use super::{definition, rewrite};

fn path_in(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}")).into()
}

fn collect_schemas(value: &Value, found: &mut BTreeSet<String>) {
    let keys = ["parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema"];
    if let Some(schema) = keys.iter().find_map(|key| value.get(key)).filter(|s| !s.is_null()) {
        found.insert(schema.to_string());
        return;
    }
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    let items = value.as_array().into_iter().flatten();
    members.chain(items).for_each(|inner| collect_schemas(inner, found));
}

/// Passes each through each dialect, and gives the messages of those that are refused.
fn refusals(schemas: &BTreeSet<String>) -> Vec<String> {
    let mut refused = Vec::new();
    for &dialect in Dialect::ALL {
        let mut narrow = 0;
        for tool in schemas.iter().map(definition) {
            if let Err(error) = dialect.rewrite(&tool) {
                refused.push(error.to_string());
                continue;
            }
            let rewritten = rewrite(dialect, &tool).1;
            narrow += usize::from(rewritten.strict || rewritten.openapi);
        }
        println!("{dialect}: {narrow} of {} strict or OpenAPI", schemas.len());
    }
    refused
}

#[test]
#[ignore = "needs recorded traffic in TRAITCLAW_TEST_DATA"]
fn every_recorded_tool_schema_keeps_to_every_dialect() {
    let mut schemas = BTreeSet::new();
    for protocol in ["anthropic", "gemini", "openai-chat", "openai-responses"] {
        for file in path_in("TRAITCLAW_TEST_DATA").join("wire").join(protocol).read_dir().unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let recording: Value = text.parse().unwrap();
            for exchange in recording["exchanges"].as_array().unwrap() {
                collect_schemas(&exchange["request"]["body"]["tools"], &mut schemas);
            }
        }
    }
    assert!(schemas.len() > 20);
    for refusal in refusals(&schemas) {
        println!("{refusal}");
        let is_recursive = refusal.contains("gemini") && refusal.contains("contains itself");
        assert!(is_recursive || refusal.contains("leads only back to itself"));
    }
}

fn list_tools(package: &str, argument: &str) -> Vec<Value> {
    let script = format!("@modelcontextprotocol/{package}/dist/index.js");
    let mut server = Command::new(path_in("TRAITCLAW_TEST_NODE"))
        .args([path_in("TRAITCLAW_TEST_NODE_MODULES").join(script), argument.into()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    let mut replies = BufReader::new(output).lines().map(|l| l.unwrap().parse::<Value>().unwrap());
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let mut send = |message: Value| writeln!(input, "{message}").unwrap();
    send(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}));
    replies.find(|reply| reply["id"] == 1);
    send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}));
    let listing = replies.find(|reply| reply["id"] == 2);
    server.kill().unwrap();
    server.wait().unwrap();
    listing.unwrap()["result"]["tools"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs TRAITCLAW_TEST_NODE, and the reference MCP servers in TRAITCLAW_TEST_NODE_MODULES"]
fn every_schema_of_the_reference_mcp_servers_keeps_to_every_dialect() {
    let tools = [list_tools("server-everything", "stdio"), list_tools("server-filesystem", ".")];
    assert!(tools.iter().all(|tools| tools.len() > 10));
    let schemas = tools.iter().flatten().map(|tool| tool["inputSchema"].to_string()).collect();
    assert_eq!(refusals(&schemas), [""; 0]);
}
