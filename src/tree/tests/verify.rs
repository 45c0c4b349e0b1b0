//! The file `verify`.

use crate::model::caller::Channel;
use crate::model::{Kind, Result};
use crate::ops::proof::{Evidence, verify};
use crate::ops::task;
use crate::tree::testing::Fixture;

/// Whether the caller may run the command of task 1.
fn check_trusted(f: &Fixture) -> Result<()> {
    f.change(|tx| {
        let id = task::lookup(tx, "1")?.id;
        verify::check_trusted(tx, id, &Evidence::of(tx, id)?.command.unwrap())
    })
}

#[test]
fn the_file_and_the_line_are_one_command() {
    let f = Fixture::with(&["One\n"]);
    assert_eq!(f.bytes("tasks/1/verify"), None);
    f.put("tasks/1/verify", "make test\n");
    assert_eq!(f.get("tasks/1/task.md"), "---\nverify: make test\n---\nOne\n");
    assert!(f.get("log").ends_with("saved tasks/1/verify\n"));
    assert!(f.ls("tasks/1").contains(&"verify".to_owned()));

    f.put("tasks/1/task.md", "---\nverify:\n  - make\n  - make check\n---\nOne\n");
    assert_eq!(f.get("tasks/1/verify"), "make && make check\n");
    let head = f.head();
    f.put("tasks/1/verify", "make && make check");
    assert_eq!(f.head(), head);

    f.remove("tasks/1/verify").unwrap();
    assert_eq!(f.get("tasks/1/task.md"), "One\n");
    assert_eq!(f.remove("tasks/1/verify").unwrap_err().kind, Kind::NotFound);
    assert_eq!(f.versions("tasks/1/verify"), ["make test\n", "make && make check\n"]);
    assert!(f.ls("context").is_empty());
}

#[test]
fn line_endings_and_a_byte_order_mark_make_no_difference() {
    for written in ["cd api\nmake # all\n", "\u{feff}cd api\r\nmake # all\r\n", "cd api\nmake # all"] {
        let f = Fixture::with(&["One\n"]);
        f.put("tasks/1/verify", written);
        assert_eq!(f.get("tasks/1/verify"), "cd api\nmake # all\n");
    }
}

#[test]
fn neither_a_blank_save_nor_an_append_weakens_a_command() {
    let f = Fixture::with(&["One\n"]);
    f.append("tasks/1/verify", "make && make check\n").unwrap();
    for blank in ["", "\n", " \r\n"] {
        assert_eq!(f.refusal("tasks/1/verify", blank), Kind::Blank);
        f.append("tasks/1/verify", blank).unwrap();
    }
    assert_eq!(f.append("tasks/1/verify", "true\n").unwrap_err().kind, Kind::Invalid);
    assert_eq!(f.get("tasks/1/verify"), "make && make check\n");
}

#[test]
fn a_near_name_is_refused_and_a_typo_is_warned_of() {
    let f = Fixture::with(&["One\n"]);
    assert_eq!(f.refusal("tasks/1/Verify.txt", "make\n"), Kind::Invalid);
    f.put("tasks/1/verfiy", "make\n");
    assert!(f.get("errors").contains("did not change the task's verify"));
}

#[test]
fn a_command_is_trusted_as_its_writers() {
    let person = Fixture::with(&["One\n"]);
    let mut agent = person.clone();
    agent.caller.channel = Channel::Relay;
    agent.put("tasks/1/verify", "make\n");
    assert_eq!(check_trusted(&agent), Ok(()));
    assert_eq!(check_trusted(&person).unwrap_err().kind, Kind::Forbidden);

    // To copy an agent's text is not to vouch for it.
    person.remove("tasks/1/verify").unwrap();
    person.put("tasks/1/verify", "make\n");
    assert_eq!(check_trusted(&person).unwrap_err().kind, Kind::Forbidden);

    person.put("tasks/1/verify", "make check\n");
    assert_eq!(check_trusted(&person), Ok(()));
}

#[test]
fn a_purge_erases_the_command_and_keeps_the_rest_of_the_text() {
    let f = Fixture::with(&["---\ntype: bug\nverify: deploy hunter2\n---\nOne\n", "Run\ndeploy hunter2\n"]);
    f.put("tasks/1/verify", "deploy hunter3\n");
    assert_eq!(f.purge("tasks/1/verify").unwrap()["also_in"][0], "tasks/2/task.md");
    assert_eq!(f.get("tasks/1/task.md"), "---\ntype: bug\n---\nOne\n");
    f.purge("tasks/2/task.md").unwrap();
    assert!(!f.is_in_log("hunter"));
}
