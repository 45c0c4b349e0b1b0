//! The stores, exports and git remotes that each release wrote must open whole.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::Project;
use crate::server::Server;

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen");

/// One folder for each released format.
pub fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(FROZEN).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

pub fn with_sqlite_store(release: &Path) -> Project {
    let p = Project::empty();
    p.cli(&format!("mkdir .git/crumbfs; install -m 600 {}/store.db .git/crumbfs/", release.display()));
    p
}

/// Puts the release's store on the server, in place of any that is there.
pub fn with_postgres_store(release: &Path, server: &Server) -> Project {
    let mut p = Project::empty();
    server.sql("DROP SCHEMA IF EXISTS crumbfs CASCADE");
    p.cli(&format!("psql {} -Xq -v ON_ERROR_STOP=1 -f {}/postgres.sql", server.url, release.display()));
    p.db = Some(server.url.clone());
    p
}

/// Mounts the store, compares every file and version with what its release showed, and writes to it.
#[track_caller]
pub fn assert_whole(p: &mut Project, expected: &Path) {
    p.mount();
    assert_eq!(
        p.sh(&format!("{FROZEN}/dump.sh")),
        fs::read_to_string(expected).unwrap(),
        "{}",
        expected.display()
    );
    p.cli("crumbfs doctor; crumbfs restore old; crumbfs cat tasks/old/progress; crumbfs add More");
}

#[test]
fn every_released_store_and_export_opens_whole() {
    for release in releases() {
        assert_whole(&mut with_sqlite_store(&release), &release.join("tree.txt"));
        let mut p = Project::empty();
        p.cli(&format!("crumbfs init; crumbfs import {}/export.jsonl", release.display()));
        assert_whole(&mut p, &release.join("tree.txt"));
    }
}

#[test]
fn every_released_postgres_store_opens_whole() {
    let server = Server::start();
    for release in releases() {
        let mut p = with_postgres_store(&release, &server);
        p.cli("crumbfs upgrade");
        assert_whole(&mut p, &release.join("postgres.txt"));
    }
}

#[test]
fn every_released_git_remote_is_pulled_whole_and_pushed_to() {
    for release in releases() {
        let mut p = Project::empty();
        p.cli(&format!(
            "git init -q --bare ../remote.git; git remote add origin ../remote.git
            git -C ../remote.git fetch -q {}/remote.bundle 'refs/crumbfs/*:refs/crumbfs/*'; crumbfs pull",
            release.display()
        ));
        assert_whole(&mut p, &release.join("remote.txt"));
        assert_eq!(p.json("crumbfs push --json")["pushed"], 2);
    }
}
