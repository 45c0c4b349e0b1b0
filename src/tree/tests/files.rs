use proptest::prelude::*;

use crate::model::Kind;
use crate::ops::Mode;
use crate::ops::task::context;
use crate::tree::testing::{Action, Fixture, seeded};

#[test]
fn a_number_is_never_reused_but_an_archived_tasks_alias_is() {
    let f = Fixture::new();
    assert_eq!((f.mkdir("tasks/42"), f.mkdir("tasks/signing")), (Ok(42), Ok(43)));
    assert_eq!(
        (f.ls("tasks"), f.get("tasks/Signing/id"), f.get("tasks/#42/id")),
        (vec!["42".into(), "43".into()], "43\n".into(), "42\n".into())
    );
    assert_eq!(f.mkdir("tasks/signing").unwrap_err().kind, Kind::Exists);
    f.remove("tasks/signing").unwrap();
    assert_eq!(f.mkdir("tasks/43").unwrap_err().kind, Kind::Exists);
    assert_eq!(f.mkdir("tasks/signing"), Ok(44));
    f.restore("43").unwrap();
    assert_eq!(f.get("tasks/signing/id"), "44\n");
    for bad in ["tasks/-x", "tasks/a b", "tasks/9007199254740992"] {
        assert_eq!(f.mkdir(bad).unwrap_err().kind, Kind::Invalid);
    }
    assert_eq!((f.mkdir("tasks/9007199254740991"), f.mkdir("tasks/after")), (Ok((1 << 53) - 1), Ok(1)));
    assert_eq!(f.mkdir("tasks/42/sub").unwrap_err().kind, Kind::Forbidden);
}

#[test]
fn a_file_exists_when_it_has_a_value_and_reads_back_as_written() {
    let f = Fixture::with(&["One", "Two"]);
    assert_eq!(f.ls("tasks/1"), ["task.md", "status", "summary"]);
    for (name, written) in [
        ("estimate", "90"),
        ("status", "In Progress\r\n"),
        ("owner", "alice 30m"),
        ("needs", " none"),
        ("related", "#2"),
    ] {
        f.put(&format!("tasks/1/{name}"), written);
        assert_eq!(f.bytes(&format!("tasks/1/{name}")), (name != "needs").then(|| written.into()));
    }
    f.remove("tasks/1/owner").unwrap();
    f.put("tasks/1/owner", "bob\n");
    assert_eq!(f.get("tasks/1/status"), "in_progress\n");
    f.save_bytes("tasks/1/blob", b"\xff\0", Mode::Replace).unwrap();
    assert_eq!(f.bytes("context/task_#1_blob").unwrap(), b"\xff\0");
}

#[test]
fn front_matter_follows_the_fields_and_keeps_all_else() {
    let source = "---\r\nEstimate: 90\r\nmine: {a: 1}\r\ndepends_on: #1\r\nstatus: todo\r\n---\r\nTwo\r\n";
    let f = Fixture::with(&["One", source]);
    assert_eq!((f.get("tasks/2/task.md"), f.get("tasks/2/estimate")), (source.into(), "1h 30m\n".into()));
    f.remove("tasks/2/needs").unwrap();
    f.append("tasks/2/labels", "b a").unwrap();
    f.put("tasks/2/status", "paused");
    assert_eq!(
        f.get("tasks/2/task.md"),
        "---\r\nEstimate: 90\r\nmine: {a: 1}\r\nstatus: paused\r\nlabels: [a, b]\r\n---\r\nTwo\r\n"
    );
    f.put("tasks/2/task.md", "---\nlabels: a\n---\nTwo\n");
    assert_eq!((f.bytes("tasks/2/estimate"), f.get("tasks/2/labels")), (None, "a\n".into()));
    f.put("tasks/2/task.md", "Bare\n");
    assert_eq!((f.get("tasks/2/task.md"), f.get("tasks/2/labels")), ("Bare\n".into(), "a\n".into()));
    f.put("tasks/2/priority", "low");
    assert_eq!(f.get("tasks/2/task.md"), "---\npriority: 3\nlabels: [a]\n---\nBare\n");
}

#[test]
fn a_link_keeps_its_task_when_the_alias_is_taken_again() {
    let f = Fixture::with(&["One"]);
    f.mkdir("tasks/keys").unwrap();
    f.put("tasks/1/task.md", "---\nneeds: keys\n---\nOne\n");
    f.remove("tasks/keys").unwrap();
    f.mkdir("tasks/keys").unwrap();
    f.append("tasks/1/task.md", "More\n").unwrap();
    assert_eq!(f.get("tasks/1/needs"), "2\n");
}

#[test]
fn an_empty_save_does_not_empty_a_guarded_file() {
    let f = Fixture::with(&["One"]);
    for name in ["progress", "notes", "owner", "other"] {
        f.put(&format!("tasks/1/{name}"), "x");
    }
    for name in ["progress", "notes", "owner", "status", "task.md"] {
        assert_eq!(f.refusal(&format!("tasks/1/{name}"), ""), Kind::Blank);
    }
    f.put("tasks/1/other", "");
    assert_eq!(f.get("tasks/1/other"), "");
}

#[test]
fn removal_deletes_only_the_tasks_own_keys_and_can_be_undone() {
    let f = Fixture::new();
    for number in [4, 42, 420] {
        f.mkdir(&format!("tasks/{number}")).unwrap();
        f.put(&format!("tasks/{number}/progress"), "p");
    }
    for (path, value) in
        [("tasks/42/notes", "n"), ("tasks/42/owner", "alice 1h"), ("context/task_#42_notes", "hidden")]
    {
        f.put(path, value);
    }
    assert_eq!(f.get("tasks/42/notes"), "n");
    let (before, head) = (f.tree(), f.head());
    f.remove("tasks/42").unwrap();
    assert_eq!(
        (f.head(), f.ls("context")),
        (head + 1, vec!["task_#420_progress".into(), "task_#4_progress".into()])
    );
    assert_eq!(
        (f.ls("archive/42"), f.get("archive/42/status")),
        (vec!["status".into(), "notes".into(), "summary".into()], "done\n".into())
    );
    assert_eq!(
        (f.refusal("archive/42/notes", "x"), f.refusal("context/task_#42_k", "x")),
        (Kind::ReadOnly, Kind::Forbidden)
    );
    f.restore("42").unwrap();
    assert_eq!(f.tree(), before);
}

#[test]
fn closing_deletes_keys_but_not_scratch_and_cancelled_stays_cancelled() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/progress", "p");
    let head = f.head();
    f.put("tasks/1/progress~", "backup");
    assert_eq!((f.head(), f.ls("context").len()), (head, 1));
    f.put("tasks/1/status", "cancelled");
    assert_eq!(f.ls("tasks/1"), ["task.md", "status", "summary", "progress~"]);
    assert_eq!(f.refusal("tasks/1/progress", "late"), Kind::Forbidden);
    f.remove("tasks/1").unwrap();
    assert_eq!(
        (f.get("archive/1/status"), f.get("roster")),
        ("cancelled".into(), "0 of 0 outstanding · 0 blocked\n".into())
    );
}

#[test]
fn a_pattern_deletes_its_matches_in_one_commit() {
    let f = Fixture::new();
    for key in ["a_1", "a_2", "ab1", "a%'; --"] {
        f.put(&format!("context/{key}"), "v");
    }
    assert_eq!(f.change(|tx| context::delete_matching(tx, "a_*")).unwrap(), ["a_1", "a_2"]);
    assert_eq!((f.head(), f.ls("context")), (5, vec!["a%'; --".into(), "ab1".into()]));
}

#[test]
fn an_append_cannot_pass_the_limit() {
    let f = Fixture::new();
    f.save_bytes("context/big", &vec![0; 16 << 20], Mode::Replace).unwrap();
    assert_eq!(f.append("context/big", "x").unwrap_err().kind, Kind::TooLarge);
    assert_eq!(f.refusal(&format!("context/{}", "n".repeat(256)), "x"), Kind::NameTooLong);
}

#[test]
fn writers_that_share_a_sync_keep_their_own_outcomes() {
    let f = Fixture::with(&["One"]);
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let f = &f;
            scope.spawn(move || {
                for round in 0..25 {
                    f.append("tasks/1/notes", &format!("{writer}-{round}\n")).unwrap();
                    let half_done = f.change(|tx| {
                        context::save(tx, "never", b"x", Mode::Replace)?;
                        assert!(round != 7, "a bug in one writer");
                        context::delete(tx, "missing")
                    });
                    assert!(half_done.is_err());
                }
            });
        }
    });
    assert_eq!((f.get("tasks/1/notes").lines().count(), f.ls("context").len(), f.head()), (200, 0, 202));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn replaying_the_log_rebuilds_the_state(actions in prop::collection::vec(Action::any(), 1..60)) {
        let f = Fixture::with(&["One", "Two", "Three"]);
        actions.iter().for_each(|action| action.run(&f));
        let before = (f.tree(), f.get("stats"), f.get("resume"));
        prop_assert_eq!(f.look(|reader| reader.mismatches()), []);
        f.change(|tx| tx.rebuild()).unwrap();
        prop_assert_eq!((f.tree(), f.get("stats"), f.get("resume")), before);
    }
}
