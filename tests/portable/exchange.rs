//! Stores, exports, remotes and plans.

use std::fs;
use std::path::Path;

use crate::project::{Project, assert_has, eventually};

/// A project whose remote is a bare repository in `owner`'s home.
fn clone_of(owner: &Project) -> Project {
    let p = Project::empty();
    p.git(&["remote", "add", "origin", owner.home.path().join("remote.git").to_str().unwrap()]);
    p
}

fn with_remote() -> Project {
    let p = Project::empty();
    p.git(&["init", "-q", "--bare", "../remote.git"]);
    p
}

/// The releases' files were made on Linux, and their dumps list each file as `cat -vE` shows it.
#[test]
fn every_released_store_export_and_remote_opens_whole() {
    let shown = |byte: &u8| {
        let (meta, low) = (if *byte > 127 { "M-" } else { "" }, byte & 127);
        match byte {
            b'\n' => "$\n".to_owned(),
            b'\t' => "\t".to_owned(),
            _ if low.is_ascii_control() => format!("{meta}^{}", char::from(low ^ 64)),
            _ => format!("{meta}{}", char::from(low)),
        }
    };
    let check = |p: &Project, dump: &Path| {
        let dump = format!("\n{}", fs::read_to_string(dump).unwrap());
        let files: Vec<_> = dump
            .strip_suffix('\n')
            .unwrap()
            .split("\n== ")
            .skip(1)
            .map(|file| file.split_once('\n').unwrap())
            .collect();
        let (paths, expected): (Vec<&str>, String) = files.into_iter().unzip();
        let found = p.pipe(&[], &[&["cat"], &paths[..]].concat());
        assert!(paths.len() > 20 && found.status.success(), "{found:?}");
        assert_eq!(found.stdout.iter().map(shown).collect::<String>(), expected);
    };
    let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen");
    for release in frozen.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    {
        let p = Project::empty();
        fs::create_dir(p.top.join(".git/crumbfs")).unwrap();
        fs::write(p.top.join(".git/crumbfs/store.db"), fs::read(release.join("store.db")).unwrap()).unwrap();
        check(&p, &release.join("tree.txt"));

        let p = Project::with_tasks(&[]);
        p.write(
            "export.jsonl",
            &fs::read_to_string(release.join("export.jsonl")).unwrap().replace('\n', "\r\n"),
        );
        p.run(&["import", "export.jsonl"]);
        check(&p, &release.join("tree.txt"));

        let (owner, bundle) = (with_remote(), release.join("remote.bundle"));
        owner.git(&[
            "-C",
            "../remote.git",
            "fetch",
            "-q",
            bundle.to_str().unwrap(),
            "refs/crumbfs/*:refs/crumbfs/*",
        ]);
        let p = clone_of(&owner);
        p.run(&["pull"]);
        check(&p, &release.join("remote.txt"));
    }
}

#[test]
fn two_clones_sync_by_hand_and_by_themselves() {
    let owner = with_remote();
    let (a, b) = (clone_of(&owner), clone_of(&owner));
    [&a, &b].iter().for_each(|p| drop(p.git(&["config", "core.autocrlf", "true"])));
    for command in [&["init"][..], &["add", "One"], &["push"]] {
        a.run(command);
    }
    for command in [&["pull"][..], &["config", "sync", "auto"], &["done", "1"]] {
        b.run(command);
    }
    eventually("the close was pushed", || {
        a.run(&["pull"]);
        a.run(&["cat", "tasks/1/status"]) == "done\n"
    });
    // This waits for the automatic one to end.
    b.run(&["sync"]);
}

#[test]
fn a_backup_and_an_export_are_written_whole_and_over_an_older_one() {
    let p = Project::with_tasks(&["One"]);
    p.run(&["backup", "copy.db"]);
    p.run(&["export", "all.jsonl"]);
    p.run(&["add", "Two"]);
    p.run(&["export", "all.jsonl"]);
    assert_eq!(p.run(&["--db", p.top.join("copy.db").to_str().unwrap(), "ls", "tasks"]), "1\n");
    assert_eq!(p.read("all.jsonl"), p.run(&["export"]));
}

#[test]
fn a_crlf_plan_is_imported_once_and_ticked_in_place() {
    let p = Project::with_tasks(&[]);
    p.write("specs/TODO.md", "# Plan\r\n\r\n- [ ] One\r\n- [ ] Two\r\n");
    p.run(&["import", Path::new("specs").join("TODO.md").to_str().unwrap()]);
    let before = p.run(&["ls", "tasks"]);
    p.run(&["done", "3"]);
    p.run(&["import", "specs/TODO.md", "--write-back"]);
    assert_eq!(
        (p.read("specs/TODO.md").as_str(), p.run(&["ls", "tasks"])),
        ("# Plan\r\n\r\n- [ ] One\r\n- [x] Two\r\n", before)
    );
    // A clone on another system must find the plan by this path.
    assert_has(&p.run(&["export"]), &["specs/TODO.md"]);
}
