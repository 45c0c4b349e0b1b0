//! `due`, and dates that are written relative to today. The clock starts on Friday, 2027-01-15.

use crate::model::Kind;
use crate::model::history::change::{Edit, Scope};
use crate::ops::task;
use crate::tree::testing::{Fixture, set_due};

const DAY: i64 = 24 * 3600;

fn due(f: &Fixture) -> Option<String> {
    let indexed = f.look(|reader| task::lookup(reader, "1")).added.remove("due").map(|items| items.concat());
    assert_eq!(
        f.get("tasks/1/summary").lines().find_map(|line| line.strip_prefix("due: ")),
        indexed.as_deref()
    );
    indexed
}

/// The first release stores the text, and knows nothing of `due`.
fn save_as_first_release(f: &Fixture, source: &str) {
    f.change(|tx| {
        let scope = Scope::Task(task::lookup(tx, "1")?.id);
        tx.apply(&scope.address("spelling/task.md"), Edit::Delete)?;
        tx.apply(&scope.address("task.md"), Edit::Set(source.into()))
    })
    .unwrap();
}

#[test]
fn a_relative_date_is_stored_as_the_date_that_it_meant() {
    let f = Fixture::with(&["---\r\nDue: Tomorrow # firm\r\ndefer: '+3d'\r\n---\r\ntomorrow\r\n", "Two"]);
    f.put("tasks/2/defer-until", "monday\n");
    f.advance(2 * DAY);
    f.append("tasks/1/task.md", "More\r\n").unwrap();
    assert_eq!(
        f.get("tasks/1/task.md"),
        "---\r\nDue: 2027-01-16 # firm\r\ndefer: '2027-01-18'\r\n---\r\ntomorrow\r\nMore\r\n"
    );
    assert_eq!((due(&f), f.get("tasks/2/defer-until")), (Some("2027-01-16".into()), "2027-01-18\n".into()));
    assert_eq!(f.get("ready"), "");
    f.advance(DAY);
    assert_eq!(f.get("ready").lines().count(), 2);
}

#[test]
fn due_follows_its_line_and_its_line_follows_due() {
    let f = Fixture::with(&["One\n"]);
    set_due(&f, "+1w");
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue: 2027-01-22\n---\nOne\n");
    f.put("tasks/1/task.md", "Bare\n");
    assert_eq!((f.get("tasks/1/task.md"), due(&f)), ("Bare\n".into(), Some("2027-01-22".into())));
    f.put("tasks/1/task.md", "---\ndue_date: 2027/02/01\n---\nOne\n");
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue_date: 2027/02/01\n---\nOne\n");
    set_due(&f, "2027-03-01 14:00");
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue_date: 2027-03-01T14:00:00\n---\nOne\n");
    f.put("tasks/1/task.md", "---\ntype: bug\n---\nOne\n");
    assert_eq!(due(&f), None);
    f.put("tasks/1/task.md", "---\ndue: 2027-02-01\n---\nOne\n");
    set_due(&f, "");
    assert_eq!((f.get("tasks/1/task.md"), due(&f)), ("---\n---\nOne\n".into(), None));
}

#[test]
fn whatever_the_first_release_accepted_as_due_is_still_accepted() {
    let f = Fixture::with(&["---\ndue: 2027-02-01\n---\nOne\n"]);
    f.put("tasks/1/due", "a key");
    assert_eq!((f.get("context/task_#1_due"), due(&f)), ("a key".into(), Some("2027-02-01".into())));
    for (source, warnings) in [
        ("---\ndue: whenever\n---\nOne\n", 1),
        ("---\ndue: whenever\n---\nOne, and more\n", 1),
        ("---\ndue: 2027-02-01\ndue_at: 2027-03-01\n---\nOne\n", 2),
        ("---\ndue:\n  - a list\n---\nOne\n", 3),
        ("---\ndue: 2027-02-01\nnever closed\n", 3),
    ] {
        f.put("tasks/1/task.md", source);
        assert_eq!(
            (f.get("tasks/1/task.md"), due(&f), f.get("errors").matches("warning").count()),
            (source.into(), None, warnings)
        );
    }
    assert_eq!(f.refusal("tasks/1/task.md", "---\ndefer-until: whenever\n---\n"), Kind::Invalid);
}

#[test]
fn edits_by_the_first_release_and_by_this_one_are_both_kept() {
    let f = Fixture::with(&["One\n"]);
    save_as_first_release(&f, "---\ndue: 2027/02/01\n---\nOne\n");
    assert_eq!(
        (f.get("tasks/1/task.md"), due(&f)),
        ("---\ndue: 2027/02/01\n---\nOne\n".into(), Some("2027-02-01".into()))
    );
    set_due(&f, "2027-03-01");
    // The first release still shows the line as it was stored, and its user edits the body.
    save_as_first_release(&f, "---\ndue: 2027/02/01\n---\nUno\n");
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue: 2027-03-01\n---\nUno\n");
    save_as_first_release(&f, "---\ndue: 2027-04-01\n---\nUno\n");
    assert_eq!(due(&f).as_deref(), Some("2027-04-01"));
    save_as_first_release(&f, "Uno\n");
    assert_eq!(due(&f), None);
    f.put("tasks/1/task.md", "---\ndue: 2027-05-01\n---\nUno\n");
    save_as_first_release(&f, "Uno\n");
    assert_eq!(due(&f), None);
    // Nobody knows on which day this was written.
    save_as_first_release(&f, "---\ndue: tomorrow\n---\nUno\n");
    f.append("tasks/1/task.md", "More\n").unwrap();
    assert_eq!((f.get("tasks/1/task.md"), due(&f)), ("---\ndue: tomorrow\n---\nUno\nMore\n".into(), None));
}
