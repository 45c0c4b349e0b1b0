//! The MCP server and the board.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use crate::project::{BINARY, Project, assert_has};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn what_an_mcp_server_has_acknowledged_survives_its_kill() {
    let p = Project::with_tasks(&[]);
    let mut server = Server(p.command(BINARY).arg("mcp").spawn().unwrap());
    let (mut requests, mut replies) =
        (server.0.stdin.take().unwrap(), BufReader::new(server.0.stdout.take().unwrap()).lines());
    let mut request = |method: &str, params: Value| {
        write!(requests, "{}\r\n", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
            .unwrap();
        let reply: Value = serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        assert!(reply["error"].is_null() && reply["result"]["isError"] != true, "{reply}");
        reply["result"]["content"][0]["text"].as_str().unwrap_or_default().to_owned()
    };
    let client = json!({ "name": "test", "version": "0" });
    request(
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
    );
    let mut call =
        |tool: &str, arguments: Value| request("tools/call", json!({ "name": tool, "arguments": arguments }));
    call("todo_create", json!({ "title": "Sign ✓" }));
    call("todo_claim", json!({ "agent": "al" }));
    call("context_set", json!({ "key": "task_#1_progress", "value": "NOW: body" }));
    let resume = call("context_resume", json!({}));
    assert_has(&resume, &["Sign ✓", "NOW: body", "context_set, key task_#N_progress"]);
    assert!(!resume.contains(".crumbs"));
    drop(server);
    assert_eq!(p.run(&["cat", "tasks/1/progress"]), "NOW: body");
}

#[test]
fn the_board_shows_the_tasks_to_whoever_has_its_address() {
    let p = Project::with_tasks(&["Add request signing"]);
    let mut server = Server(p.command(BINARY).args(["board", "--no-open"]).spawn().unwrap());
    let url = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let (address, token) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let get = |path: &str| {
        let (mut connection, mut page) = (TcpStream::connect(address).unwrap(), String::new());
        write!(connection, "GET /{path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n").unwrap();
        connection.read_to_string(&mut page).map(|_| page).unwrap()
    };
    assert_has(&get(&format!("{token}board")), &["200 OK", "Add request signing"]);
    assert!(get("board").starts_with("HTTP/1.1 40"));
}
