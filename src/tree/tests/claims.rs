use super::graph::ready;
use crate::model::Kind;
use crate::model::claim::holder::ClaimTerms;
use crate::model::time::Span;
use crate::ops::claim::releasing::{self, Reclaiming};
use crate::ops::claim::taking;
use crate::ops::{Force, Mode, task};
use crate::tree;
use crate::tree::testing::{Fixture, file};

fn reclaim(f: &Fixture, older_than: Option<Span>) -> usize {
    f.change(|tx| releasing::reclaim(tx, &Reclaiming { only: vec![], older_than, force: Force::No }))
        .unwrap()
        .len()
}

#[test]
fn a_rival_takes_a_claim_only_after_lease_and_grace() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/owner", "alice");
    f.advance(200);
    f.put("tasks/1/progress", "NOW: body");
    f.advance(899);
    assert_eq!((f.refusal("tasks/1/owner", "bob"), ready(&f), reclaim(&f, None)), (Kind::Busy, vec![], 0));
    f.advance(1);
    assert_eq!(ready(&f), [1]);
    f.put("next", "bob");
    assert!(f.get("log").ends_with("bob  reclaimed #1 from alice; claimed #1\n"));
    assert_eq!(
        (f.get("tasks/@bob/progress"), f.refusal("tasks/@alice/progress", "stale")),
        ("NOW: body".into(), Kind::Busy)
    );
}

#[test]
fn reclaim_reopens_keeps_the_breadcrumb_and_a_late_save_does_not_restart() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/owner", "alice 30m");
    f.advance(29 * 60);
    assert_eq!(reclaim(&f, Some(Span(0))), 0);
    f.advance(60);
    assert_eq!(reclaim(&f, Some(Span(0))), 1);
    f.put("tasks/1/progress", "woke up");
    assert_eq!((f.get("tasks/1/status"), f.bytes("tasks/1/owner")), ("open\n".into(), None));
}

#[test]
fn renewals_leave_no_history() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/owner", "alice\n");
    let head = f.head();
    for touch in [true, false] {
        f.advance(600);
        let renew = |tx: &mut crate::store::Tx| match file(tx, "tasks/1/owner")? {
            owner if touch => tree::touch(tx, &owner),
            owner => tree::save(tx, &owner, b"alice\n", Mode::Replace).map(drop),
        };
        assert_eq!(f.store.write_unsynced(&f.caller, renew), Ok(Some(())));
    }
    f.advance(600);
    assert_eq!((f.head(), f.refusal("tasks/1/owner", "bob")), (head, Kind::Busy));
}

#[test]
fn a_claim_refuses_other_work_trees_and_other_names() {
    let f = Fixture::with(&["One"]);
    let other = f.in_tree("/other");
    f.put("tasks/1/owner", "claude");
    f.put("tasks/1@Claude/progress", "mine");
    assert!(f.get("log").contains("Claude  saved tasks/1/progress"));
    for (writer, task) in [(&other, "1"), (&other, "1@claude"), (&f, "1@bob")] {
        for (name, value) in [
            ("progress", "x"),
            ("status", "done"),
            ("status", "open"),
            ("task.md", "---\nstatus: done\n---\n"),
        ] {
            assert_eq!(writer.refusal(&format!("tasks/{task}/{name}"), value), Kind::Busy);
        }
        for path in ["", "/progress", "/owner"] {
            assert_eq!(writer.remove(&format!("tasks/{task}{path}")).unwrap_err().kind, Kind::Busy);
        }
        writer.append(&format!("tasks/{task}/notes"), "anyone may note\n").unwrap();
    }
    assert_eq!(
        (other.refusal("tasks/1/owner", "claude"), other.refusal("context/task_#1_k", "x")),
        (Kind::Busy, Kind::Busy)
    );
    other.change(|tx| taking::assign(tx, task::lookup(tx, "1")?.id, &ClaimTerms::parse("bob")?)).unwrap();
    assert_eq!(f.refusal("tasks/1/progress", "x"), Kind::Busy);
}

#[test]
fn next_hands_out_each_task_once() {
    let f = Fixture::with(&["One", "Two"]);
    f.put("next", "alice");
    f.put("next", "alice");
    assert_eq!((f.get("tasks/@alice/id"), f.refusal("next", "bob")), ("2\n".into(), Kind::NoneReady));
    f.put("tasks/1/status", "open");
    assert_eq!((f.bytes("tasks/1/owner"), ready(&f)), (None, vec![1]));
    assert_eq!(f.refusal("next", "Alice Smith"), Kind::Invalid);
}

#[test]
fn a_held_task_stays_blocked_or_paused_when_it_is_claimed_again() {
    for status in ["blocked on keys", "paused"] {
        let f = Fixture::with(&["One"]);
        f.put("tasks/1/owner", "alice");
        f.put("tasks/1/status", status);
        f.put("tasks/1/owner", "alice 5m");
        assert_eq!(f.get("tasks/1/status"), status);
        f.advance(3600);
        f.in_tree("/other").put("tasks/1/owner", "bob");
        assert_eq!(f.get("tasks/1/status"), status);
    }
}
