//! How long the board's pages take.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use crate::harness::{BINARY, Project};
use crate::measure::{contender, millis, race, table};
use crate::{SIZES, issues};

const PAGES: [&str; 12] = [
    "pulse",
    "",
    "inbox",
    "board",
    "task?id=13",
    "board?label=x",
    "board?priority=2",
    "board?q=sign",
    "board?q=777",
    "graph",
    "activity",
    "activity?q=sign",
];

struct Board {
    server: Child,
    url: String,
}

impl Board {
    fn start(p: &Project) -> Self {
        let mut command = p.command(BINARY);
        let mut server = command
            .args(["board", "--no-open"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { server, url }
    }

    fn get(&self, page: &str) {
        let (host, token) = self.url.trim_start_matches("http://").split_once('/').unwrap();
        let (mut socket, mut reply) = (TcpStream::connect(host).unwrap(), String::new());
        socket
            .write_all(
                format!("GET /{token}{page} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n")
                    .as_bytes(),
            )
            .unwrap();
        socket.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// `CRUMBFS_BENCH_IMPORT` names a real backlog to measure too.
pub fn board() {
    let real = std::env::var("CRUMBFS_BENCH_IMPORT")
        .ok()
        .map(|file| ("the import", std::fs::read_to_string(file).unwrap()));
    let made =
        [("100000 tasks", issues(SIZES[2], 0)), ("1000 tasks, 100000 archived", issues(SIZES[0], SIZES[2]))];
    for (name, file) in real.into_iter().chain(made) {
        let p = Project::empty();
        std::fs::write(p.top.join("issues.jsonl"), file).unwrap();
        p.cli("crumbfs init; crumbfs import issues.jsonl; for n in 1 2 3; do crumbfs claim --next --as w$n; done");
        println!(
            "{name}: {:.0} ms from starting the server to the first page\n",
            millis(|| Board::start(&p).get(""))
        );
        let board = &Board::start(&p);
        table(
            &race(7, 1, PAGES.map(|page| contender(format!("/{page}"), move || board.get(page))).into()),
            0,
        );
    }
}
