//! `due`, and dates that are written relative to today. The clock starts on Friday, 2027-01-15.

use crate::model::Kind;
use crate::model::history::change::{Edit, Scope};
use crate::ops::task;
use crate::tree::testing::{Fixture, set_due};

const DAY: i64 = 24 * 3600;

fn due(f: &Fixture) -> Option<String> {
    let indexed = f.look(|reader| task::lookup(reader, "1")).due;
    assert_eq!(
        f.get("tasks/1/summary").lines().find_map(|line| line.strip_prefix("due: ")),
        indexed.as_deref()
    );
    assert_eq!(f.ls("tasks/1").contains(&"due".to_owned()), indexed.is_some());
    indexed
}

/// A save of `task.md` as a log of format 1 has it: the text, and no change to `due`.
fn log_text_alone(f: &Fixture, source: &str) {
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
fn a_due_line_that_is_no_date_is_kept_as_text() {
    let f = Fixture::with(&["---\ndue: 2027-02-01\n---\nOne\n"]);
    for (source, warnings) in [
        ("---\ndue: whenever\n---\nOne\n", 1),
        ("---\ndue: whenever\n---\nOne, and more\n", 1),
        ("---\ndue: 2027-02-01\ndue_at: 2027-03-01\n---\nOne\n", 2),
        ("---\ndue:\n  - a list\n---\nOne\n", 3),
    ] {
        f.put("tasks/1/task.md", source);
        assert_eq!(
            (f.get("tasks/1/task.md"), due(&f), f.get("errors").matches("warning").count()),
            (source.into(), None, warnings)
        );
    }
    assert_eq!(f.refusal("tasks/1/task.md", "---\ndefer-until: whenever\n---\n"), Kind::Invalid);
    assert_eq!(f.refusal("tasks/1/task.md", "---\ndue: 2027-02-01\nnever closed\n"), Kind::Invalid);
}

#[test]
fn a_logged_text_sets_due_only_by_changing_its_line() {
    let f = Fixture::with(&["One\n"]);
    log_text_alone(&f, "---\ndue: 2027/02/01\n---\nOne\n");
    assert_eq!(
        (f.get("tasks/1/task.md"), due(&f)),
        ("---\ndue: 2027/02/01\n---\nOne\n".into(), Some("2027-02-01".into()))
    );
    set_due(&f, "2027-03-01");
    // Only the body differs from the stored text.
    log_text_alone(&f, "---\ndue: 2027/02/01\n---\nUno\n");
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue: 2027-03-01\n---\nUno\n");
    log_text_alone(&f, "---\ndue: 2027-04-01\n---\nUno\n");
    assert_eq!(due(&f).as_deref(), Some("2027-04-01"));
    log_text_alone(&f, "Uno\n");
    assert_eq!(due(&f), None);
    f.put("tasks/1/task.md", "---\ndue: 2027-05-01\n---\nUno\n");
    log_text_alone(&f, "Uno\n");
    assert_eq!(due(&f), None);
    // Nobody knows on which day this was written.
    log_text_alone(&f, "---\ndue: tomorrow\n---\nUno\n");
    f.append("tasks/1/task.md", "More\n").unwrap();
    assert_eq!((f.get("tasks/1/task.md"), due(&f)), ("---\ndue: tomorrow\n---\nUno\nMore\n".into(), None));
}

#[test]
fn due_is_a_file() {
    let f = Fixture::with(&["One\n"]);
    assert_eq!(f.bytes("tasks/1/due"), None);
    f.put("tasks/1/due", "tomorrow\n");
    assert_eq!(f.get("tasks/1/due"), "2027-01-16\n");
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue: 2027-01-16\n---\nOne\n");
    assert_eq!(f.refusal("tasks/1/due", "whenever\n"), Kind::Invalid);
    assert_eq!(f.refusal("tasks/1/due_date", "2027-02-01\n"), Kind::Invalid);

    f.append("tasks/1/due", "2027/02/01\r\n").unwrap();
    f.append("tasks/1/task.md", "More\n").unwrap();
    assert_eq!(f.get("tasks/1/due"), "2027/02/01\r\n");
    assert_eq!(due(&f).as_deref(), Some("2027-02-01"));

    f.remove("tasks/1/due").unwrap();
    assert_eq!(due(&f), None);
    assert_eq!(f.get("tasks/1/task.md"), "---\n---\nOne\nMore\n");
    assert_eq!(f.versions("tasks/1/due"), ["2027-01-16\n", "2027/02/01\r\n"]);
    assert!(f.ls("context").is_empty());
}

#[test]
fn a_blank_save_of_due_is_warned_of() {
    let f = Fixture::with(&["---\ndue: 2027-02-01\n---\nOne\n"]);
    f.put("tasks/1/due", "\n");
    assert_eq!(due(&f), None);
    assert!(f.get("errors").contains("warning tasks/1/due\n"));
}

#[test]
fn removing_due_does_not_bring_back_the_text_that_it_replaced() {
    let f = Fixture::with(&["---\ndue: whenever\n---\nOne\n"]);
    f.put("tasks/1/due", "2027-02-01\n");
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue: 2027-02-01\n---\nOne\n");
    f.remove("tasks/1/due").unwrap();
    assert_eq!(f.get("tasks/1/task.md"), "---\n---\nOne\n");
}

#[test]
fn a_date_that_is_stored_only_as_a_line_has_a_file_and_a_history() {
    let f = Fixture::with(&["One\n"]);
    log_text_alone(&f, "---\ndue: 2027/02/01\n---\nOne\n");
    log_text_alone(&f, "---\ndue: 2027/03/01\n---\nOne\n");
    assert_eq!(f.get("tasks/1/due"), "2027-03-01\n");
    f.remove("tasks/1/due").unwrap();
    assert_eq!(due(&f), None);
    assert_eq!(f.versions("tasks/1/due"), ["2027-02-01\n", "2027-03-01\n"]);
}

#[test]
fn a_stored_text_whose_front_matter_never_ends_can_still_be_edited() {
    let f = Fixture::with(&["One\n"]);
    log_text_alone(&f, "---\ndue: 2027-02-01\nnever closed\n");
    f.append("tasks/1/task.md", "More\n").unwrap();
    assert_eq!(f.get("tasks/1/task.md"), "---\ndue: 2027-02-01\nnever closed\nMore\n");
    assert_eq!(due(&f), None);
}

#[test]
fn due_and_the_text_are_purged_apart_however_the_date_is_stored() {
    let source = "---\ndue: 2027-02-01\n---\nOne\n";
    let saves: [fn(&Fixture, &str); 2] = [log_text_alone, |f, source| f.put("tasks/1/task.md", source)];
    for save in saves {
        let f = Fixture::with(&["One\n"]);
        save(&f, source);
        f.purge("tasks/1/due").unwrap();
        assert_eq!(due(&f), None);
        assert_eq!(f.get("tasks/1/task.md"), "---\n---\nOne\n");
        assert!(!f.is_in_log("2027-02-01"));

        save(&f, source);
        f.purge("tasks/1/task.md").unwrap();
        assert_eq!(due(&f).as_deref(), Some("2027-02-01"));
        assert_eq!(f.bytes("tasks/1/task.md"), None);
    }
}
