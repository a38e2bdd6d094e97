//! A client that does as little as it can, and checks every answer.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

pub(crate) struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: String,
    sent: u64,
}

impl Client {
    /// Starts a server, shakes hands and lists its tools.
    pub(crate) fn start(command: &[String]) -> Self {
        let mut server = Command::new(&command[0]);
        server.args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = server.spawn().expect("the server starts");
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let mut client =
            Self { server, input, output: BufReader::new(output), line: String::new(), sent: 2 };
        let info = json!({"name": "bench", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
        client.send(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}));
        client.receive();
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}));
        let tool = &client.receive()["result"]["tools"][0];
        assert!(tool["name"] == "add" && tool["outputSchema"].is_object(), "{tool}");
        client
    }

    /// Makes `calls` calls, `window` at a time.
    pub(crate) fn add(&mut self, calls: usize, window: usize) {
        for _ in 0..calls / window {
            let mut batch = Vec::new();
            for _ in 0..window {
                self.sent += 1;
                let id = self.sent;
                writeln!(
                    batch,
                    r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"add","arguments":{{"a":{id},"b":1}}}}}}"#
                )
                .unwrap();
            }
            self.input.write_all(&batch).expect("the server reads");
            for _ in 0..window {
                let answer = self.receive();
                let sum = answer["result"]["structuredContent"]["sum"].as_u64();
                assert_eq!(sum, Some(answer["id"].as_u64().unwrap() + 1), "{answer}");
            }
        }
    }

    /// The time that the server's threads have spent on a CPU.
    pub(crate) fn server_cpu(&self) -> Duration {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.server.id()));
        let nanos = threads.expect("the benchmarks need Linux").filter_map(|thread| {
            let stat = std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
            stat.split(' ').next()?.parse::<u64>().ok()
        });
        Duration::from_nanos(nanos.sum())
    }

    fn send(&mut self, message: Value) {
        self.input.write_all(format!("{message}\n").as_bytes()).expect("the server reads");
    }

    fn receive(&mut self) -> Value {
        self.line.clear();
        self.output.read_line(&mut self.line).expect("the server writes");
        serde_json::from_str(&self.line).expect("a message")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.kill());
        drop(self.server.wait());
    }
}
