//! A PostgreSQL server on loopback that lasts as long as one test.

use std::process::Command;

use crate::harness::succeeded;

pub struct Server {
    pub dir: tempfile::TempDir,
    pub url: String,
}

impl Server {
    pub fn start() -> Self {
        let mut server = Self { dir: tempfile::tempdir().unwrap(), url: String::new() };
        server.url = server.control("start");
        server
    }

    pub fn control(&self, verb: &str) -> String {
        let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/postgres.sh"))
            .arg(verb)
            .arg(self.dir.path())
            .output()
            .unwrap();
        succeeded(verb, output).trim().to_owned()
    }

    pub fn sql(&self, statement: &str) -> String {
        let output = Command::new("psql").args([&self.url, "-XAtc", statement]).output().unwrap();
        succeeded(statement, output).trim().to_owned()
    }

    pub fn port(&self) -> u16 {
        std::fs::read_to_string(self.dir.path().join("port")).unwrap().trim().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.control("stop");
    }
}
