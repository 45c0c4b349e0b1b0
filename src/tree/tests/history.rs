use proptest::prelude::*;

use crate::model::time::Span;
use crate::model::{Kind, Result};
use crate::ops::history::{trim, undo};
use crate::tree::testing::{Action, Fixture, seeded};

fn undo(f: &Fixture, selection: undo::Selection) -> Result<usize> {
    f.change(|tx| undo::undo(tx, &selection)).map(|undone| undone.commits.len())
}

fn versions(f: &Fixture, path: &str) -> Vec<String> {
    f.ls(&format!(".history/{path}")).iter().map(|name| f.get(&format!(".history/{path}/{name}"))).collect()
}

#[test]
fn every_version_stays_readable_after_the_task_is_archived() {
    let f = Fixture::with(&["One\n"]);
    f.put("tasks/1/progress", "a");
    f.append("tasks/1/progress", "b").unwrap();
    f.put("tasks/1/estimate", "90");
    f.remove("tasks/1").unwrap();
    assert_eq!(f.ls(".history/tasks/1"), ["estimate", "progress", "status", "task.md"]);
    assert_eq!(versions(&f, "tasks/1/progress"), ["a", "ab"]);
    assert_eq!(versions(&f, "tasks/1/status"), ["open\n", "in_progress\n", "done\n"]);
    assert_eq!(versions(&f, "tasks/1/task.md"), ["One\n", "---\nestimate: 1h 30m\n---\nOne\n"]);
}

#[test]
fn undo_refuses_to_lose_a_later_change_and_names_it() {
    let f = Fixture::with(&["One"]);
    f.put("context/k", "a");
    f.put("context/k", "b");
    f.put("tasks/1/notes", "n");
    let refusal = undo(&f, undo::Selection::Seq(3)).unwrap_err();
    assert_eq!((refusal.kind, refusal.cause.contains("context/k")), (Kind::Busy, true));
    assert!(undo(&f, undo::Selection::Seq(1)).unwrap_err().cause.contains("tasks/1/"));
    undo(&f, undo::Selection::Seq(4)).unwrap();
    undo(&f, undo::Selection::Seq(3)).unwrap();
    assert_eq!((f.bytes("context/k"), f.get("tasks/1/notes")), (None, "n".into()));
}

#[test]
fn undo_steps_back_each_time_and_an_undo_can_be_undone() {
    let f = Fixture::new();
    for value in ["a", "b", "c"] {
        f.put("context/k", value);
    }
    undo(&f, undo::Selection::Last(1)).unwrap();
    undo(&f, undo::Selection::Last(1)).unwrap();
    assert_eq!(f.get("context/k"), "a");
    undo(&f, undo::Selection::Seq(f.head())).unwrap();
    assert_eq!(f.get("context/k"), "b");
    undo(&f, undo::Selection::Last(1)).unwrap();
    assert_eq!(f.get("context/k"), "a");
}

#[test]
fn an_agent_undoes_only_its_own_commits() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1@alice/a", "hers");
    f.put("tasks/1@bob/b", "his");
    undo(&Fixture { caller: f.caller.named(Some("alice")), ..f.clone() }, undo::Selection::Last(1)).unwrap();
    assert_eq!(f.ls("context"), ["task_#1_b"]);
}

#[test]
fn undo_compares_names_as_leases_do() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1@émile/a", "earlier");
    f.put("tasks/1@Émile/b", "later");
    undo(&Fixture { caller: f.caller.named(Some("émile")), ..f.clone() }, undo::Selection::Last(1)).unwrap();
    assert_eq!(f.ls("context"), ["task_#1_a"]);
}

#[test]
fn an_undone_task_keeps_its_number_taken() {
    let f = Fixture::with(&["One"]);
    assert_eq!(undo(&f, undo::Selection::Last(2)), Ok(2));
    assert_eq!((f.ls("tasks").len(), f.mkdir("tasks/again")), (0, Ok(2)));
}

#[test]
fn undo_steps_past_saves_that_changed_nothing() {
    let f = Fixture::new();
    ["first", "good", "bad", "bad", "bad"].iter().for_each(|value| f.put("context/k", value));
    for expected in ["good", "first"] {
        undo(&f, undo::Selection::Last(1)).unwrap();
        assert_eq!(f.get("context/k"), expected);
    }
    // These two cancel out, and the next undo must still go further back.
    ["other", "first"].iter().for_each(|value| f.put("context/k", value));
    assert!(!f.change(|tx| undo::undo(tx, &undo::Selection::Last(2))).unwrap().has_effect);
    undo(&f, undo::Selection::Last(1)).unwrap();
    assert_eq!(f.bytes("context/k"), None);
}

#[test]
fn purge_erases_every_version() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/progress", "secret");
    f.put("tasks/1/progress~", "secret");
    f.append("tasks/1/progress", "more").unwrap();
    f.purge("tasks/1/progress").unwrap();
    assert_eq!(
        (f.bytes("tasks/1/progress"), f.bytes("tasks/1/progress~"), versions(&f, "tasks/1/progress").len()),
        (None, None, 0)
    );
    assert_eq!(undo(&f, undo::Selection::Last(1)).unwrap_err().kind, Kind::NotFound);
    assert_eq!(f.look(|reader| reader.mismatches()), []);
}

#[test]
fn gc_trims_old_versions_and_leaves_an_archived_task_restorable() {
    let f = Fixture::with(&["One"]);
    for value in ["a", "b", "c"] {
        f.put("tasks/1/progress", value);
        f.put("context/k", value);
    }
    f.remove("tasks/1").unwrap();
    f.advance(3600);
    f.put("context/k", "d");
    f.change(|tx| trim::gc(tx, Span(60))).unwrap();
    assert_eq!(
        (versions(&f, "context/k"), versions(&f, "tasks/1/progress")),
        (vec!["c".into(), "d".into()], vec!["c".into()])
    );
    f.restore("1").unwrap();
    assert_eq!((f.get("tasks/1/progress"), f.get("tasks/1/status")), ("c".into(), "in_progress\n".into()));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_change_then_its_undo_gives_back_the_same_tree(
        earlier in prop::collection::vec(Action::any(), 0..25),
        later in prop::collection::vec(Action::any(), 1..6),
    ) {
        let f = Fixture::with(&["One", "Two", "Three"]);
        earlier.iter().for_each(|action| action.run(&f));
        let (tree, head) = (f.tree(), f.head());
        later.iter().for_each(|action| action.run(&f));
        if f.head() > head {
            undo(&f, undo::Selection::Last((f.head() - head) as usize)).unwrap();
        }
        prop_assert_eq!(f.tree(), tree);
    }

    #[test]
    fn gc_changes_neither_the_tree_nor_what_a_restore_brings_back(actions in prop::collection::vec(Action::any(), 1..50)) {
        let [trimmed, whole] = [(); 2].map(|()| Fixture::with(&["One", "Two", "Three"]));
        for f in [&trimmed, &whole] {
            actions.iter().for_each(|action| action.run(f));
            f.advance(1);
        }
        trimmed.change(|tx| trim::gc(tx, Span(0))).unwrap();
        trimmed.change(|tx| tx.rebuild()).unwrap();
        for f in [&trimmed, &whole] {
            f.ls("archive").iter().for_each(|task| f.restore(task).unwrap());
        }
        prop_assert_eq!(trimmed.tree(), whole.tree());
    }
}
