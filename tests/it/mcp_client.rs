//! A bare JSON-RPC client of `crumbfs mcp`, which shows a result exactly as it was sent.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{BINARY, Project};

pub struct McpClient {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl McpClient {
    pub fn start(project: &Project) -> Self {
        let mut command = project.command(BINARY);
        command.arg("mcp").env_remove("CLAUDE_PROJECT_DIR").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let info = json!({ "name": "test", "version": "0" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info }),
        );
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let reply: Value = serde_json::from_str(&line).unwrap();
        assert!(reply["error"].is_null(), "{method} {params}: {reply}");
        reply["result"].clone()
    }

    /// Hangs up, and returns whether the server then ended cleanly.
    pub fn ends_cleanly(mut self) -> bool {
        drop(self.server.stdin.take());
        self.server.wait().unwrap().success()
    }

    /// The text of each block of the result, as `Err` if the tool refused.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Vec<String>, Vec<String>> {
        let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        let blocks = result["content"].as_array().unwrap().iter();
        let texts = blocks.map(|block| block["text"].as_str().unwrap().to_owned()).collect();
        if result["isError"] == true { Err(texts) } else { Ok(texts) }
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
