use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{from_value, json};
use traitclaw_mcp::{McpError, McpServers, ServerConfig, read_servers};

use crate::support::{assert_has, names};

const DESKTOP: &str = r#"{
  "theme": "dark",
  "mcpServers": {
    "files": {"command": "npx", "args": ["-y", "server", 8080], "env": {"DEBUG": true}, "autoApprove": []},
    "remote": {"type": "streamable-http", "serverUrl": "https://mcp.example/mcp", "disabled": true}
  }
}"#;

fn read_text(text: &str) -> Result<BTreeMap<String, ServerConfig>, McpError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read_servers(file)
}

#[test]
fn the_file_of_other_clients_is_read() {
    let servers = read_text(DESKTOP).unwrap();
    let mut files = ServerConfig::stdio("npx", &["-y", "server", "8080"]);
    files.env.insert("DEBUG".into(), "true".into());
    let mut remote = ServerConfig::http("https://mcp.example/mcp");
    remote.enabled = false;
    assert_eq!(servers, [("files".into(), files), ("remote".into(), remote)].into());
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    for text in [
        format!("\u{feff}{DESKTOP}\n\n"),
        DESKTOP.replace('\n', "\r\n"),
        DESKTOP.replace("mcpServers", "servers"),
        format!("// Müller's servers\n{}", DESKTOP.replace("[]},", "[], /* none yet */},")),
    ] {
        assert_eq!(read_text(&text).unwrap(), read_text(DESKTOP).unwrap());
    }
}

#[test]
fn slips_in_the_file_are_named() {
    for (from, to, said) in [
        ("mcpServers", "mcpservers", "missing field `mcpServers`"),
        ("\"args\"", "\"Args\"", "must be written \"args\""),
        ("\"remote\"", "\"files\"", "two servers are named \"files\""),
        ("[]},", "[]}", "line 5"),
        ("{\n", "```json\n{", "must be JSON that starts like"),
    ] {
        assert_has(read_text(&DESKTOP.replace(from, to)).unwrap_err(), said);
    }
}

#[test]
fn our_own_settings_refuse_unknown_keys_and_hide_values() {
    let read = from_value::<ServerConfig>;
    assert_has(read(json!({"comand": "x"})).unwrap_err(), "unknown field `comand`");
    assert_has(read(json!({"timeout": -1})).unwrap_err(), "seconds above 0");
    let config =
        read(json!({"timeout": 1.5, "env": {"KEY": "s3cret"}, "args": ["s3cret"]})).unwrap();
    assert_eq!(config.timeout, Some(Duration::from_millis(1500)));
    assert!(!format!("{config:?}").contains("s3cret"));
}

#[tokio::test]
async fn settings_that_cannot_work_say_why() {
    for (server, said) in [
        (json!({}), "needs a `command` or a `url`"),
        (json!({"command": "x", "url": "y"}), "keep one"),
        (json!({"url": "mcp.example/mcp"}), "starts with http://"),
        (json!({"url": "y", "oauth": {"clientId": "a", "clientSecret": "b"}}), "needs `issuer`"),
        (json!({"type": "sse", "url": "y"}), "\"sse\" is not supported"),
        (
            json!({"command": "x", "env": {"K": "${TRAITCLAW_UNSET}"}}),
            "\"TRAITCLAW_UNSET\" is not set",
        ),
    ] {
        let configs = read_text(&json!({"mcpServers": {"s": server}}).to_string()).unwrap();
        assert_has(McpServers::new(configs).start().await.unwrap_err(), said);
    }
}

#[tokio::test]
async fn a_disabled_server_is_not_started() {
    let mut config = ServerConfig::stdio("no-such-server", &[]);
    config.enabled = false;
    assert!(names(&McpServers::new([("off", config)]).start().await.unwrap()).await.is_empty());
}
