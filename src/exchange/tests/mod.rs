mod free_plans;
mod histories;
mod leading;
mod merges;
mod plans;
mod project;
mod queue;
mod reimports;
mod trackers;

use proptest::prelude::*;

use super::import::{ImportOptions, ImportReport, Source};
use super::{export, merge, records};
use crate::model::history::change::{Edit, Scope};
use crate::model::{Kind, Result};
use crate::ops::claim::releasing::{self, Reclaiming};
use crate::ops::history::trim;
use crate::ops::task::{self, numbers};
use crate::ops::{Force, Mode};
use crate::store::Tx;
use crate::tree::testing::{Action, Fixture, seeded, set_due};

fn exported(f: &Fixture) -> Vec<u8> {
    let mut file = Vec::new();
    f.look(|reader| export::log(reader, &mut file));
    file
}

fn import(f: &Fixture, file: &[u8], renumber: bool) -> Result<ImportReport> {
    let source = Source::parse(file)?;
    f.change(|tx| source.apply(tx, &ImportOptions { renumber, ..ImportOptions::default() }))
}

/// What a sync does, without git.
fn send(from: &Fixture, to: &Fixture) {
    let (_, records) = records::read(str::from_utf8(&exported(from)).unwrap(), None).unwrap();
    to.change(|tx| merge::merge(tx, &records)).unwrap();
}

fn replicas<const N: usize>() -> [Fixture; N] {
    let first = Fixture::with(&["One", "Two", "Three"]);
    std::array::from_fn(|index| {
        let replica = Fixture::new();
        send(&first, &replica);
        let start = 1000 * (index as u64 + 1);
        replica.change(|tx| numbers::add_block(tx, Some(start..start + 1000))).unwrap();
        replica
    })
}

/// The entries of `errors`, without their times.
fn messages(f: &Fixture) -> Vec<String> {
    let problems = f.look(|reader| reader.all_problems());
    problems.iter().map(|problem| format!("{}: {}; {}", problem.path, problem.cause, problem.fix)).collect()
}

fn sync_both_ways(a: &Fixture, b: &Fixture) {
    send(a, b);
    send(b, a);
    assert_eq!(a.tree(), b.tree());
}

#[test]
fn a_merge_keeps_edits_of_different_fields_and_all_appends_and_the_later_save_wins() {
    let [a, b] = replicas();
    b.advance(10);
    a.put("tasks/1/task.md", "---\nestimate: 3h\n---\nOne");
    a.append("tasks/1/notes", "from a\n").unwrap();
    a.put("context/k", "earlier");
    b.put("tasks/1/task.md", "One, reworded");
    b.put("tasks/1/labels", "ui");
    b.put("tasks/1/notes", "rewritten\n");
    b.put("context/k", "later");
    sync_both_ways(&a, &b);
    assert_eq!(a.get("tasks/1/task.md"), "---\nestimate: 3h\nlabels: [ui]\n---\nOne, reworded");
    assert_eq!((a.get("tasks/1/notes"), a.get("context/k")), ("rewritten\nfrom a\n".into(), "later".into()));
    assert_eq!(messages(&a), messages(&b));
    for replica in [&a, &b] {
        let errors = replica.get("errors");
        assert!(
            errors.contains("cause: tester's edit replaced tester's (made on laptop and laptop)"),
            "{errors}"
        );
        let kept = errors
            .split("the other version is ")
            .find(|rest| rest.starts_with(".history/context/k"))
            .unwrap();
        assert_eq!(replica.get(kept.split(';').next().unwrap()), "earlier");
    }
}

#[test]
fn a_stale_claim_never_reopens_closed_work_but_a_restore_after_syncing_does() {
    let [a, b] = replicas();
    a.remove("tasks/1").unwrap();
    b.advance(60);
    b.put("tasks/1/owner", "bob");
    b.put("tasks/1/status", "open");
    sync_both_ways(&a, &b);
    assert_eq!(b.get("archive/1/status"), "done\n");
    b.restore("1").unwrap();
    sync_both_ways(&a, &b);
    assert!(a.ls("archive").is_empty());
}

#[test]
fn a_claim_from_elsewhere_never_expires_and_moves_by_force() {
    let [a, b] = replicas();
    a.put("tasks/1/owner", "alice");
    sync_both_ways(&a, &b);
    b.advance(86_400);
    assert_eq!(b.refusal("tasks/1/owner", "alice"), Kind::Busy);
    assert!(b.get("resume").contains("Recovery: held by alice in /main on laptop"));
    let reclaim = |force| {
        b.change(|tx| releasing::reclaim(tx, &Reclaiming { only: vec![], older_than: None, force }))
            .unwrap()
            .len()
    };
    assert_eq!((reclaim(Force::No), reclaim(Force::Yes)), (0, 1));
}

#[test]
fn a_merged_cycle_waits_and_is_reported_and_a_doubled_alias_is_ambiguous() {
    let [a, b] = replicas();
    a.put("tasks/1/needs", "2");
    b.put("tasks/2/needs", "1");
    assert_eq!(
        (a.mkdir("tasks/same"), b.mkdir("tasks/same"), a.mkdir("tasks/2500").unwrap_err().kind),
        (Ok(1000), Ok(2000), Kind::Forbidden)
    );
    sync_both_ways(&a, &b);
    assert!(
        a.get("roster").contains("«#1» ⛔")
            && a.get("roster").contains("«#2» ⛔")
            && a.get("errors").contains("wait on each other")
    );
    assert!(a.save("tasks/same/notes", "x").unwrap_err().cause.contains("ambiguous"));
    assert!(b.get("errors").contains("#1000, #2000 all have the alias same"), "{}", b.get("errors"));
    a.remove("tasks/1/needs").unwrap();
}

#[test]
fn an_archiving_is_undone_although_a_merge_left_a_key_in_the_closed_task() {
    let [a, b] = replicas();
    b.put("tasks/1/progress", "first");
    sync_both_ways(&a, &b);
    a.put("tasks/1/status", "cancelled");
    b.advance(10);
    b.put("tasks/1/progress", "second");
    sync_both_ways(&a, &b);
    let before = a.tree();
    a.remove("tasks/1").unwrap();
    a.change(|tx| crate::ops::history::undo::undo(tx, &crate::ops::history::undo::Selection::Last(1)))
        .unwrap();
    assert_eq!(a.tree(), before);
}

#[test]
fn what_was_purged_or_trimmed_does_not_come_back() {
    let [a, b] = replicas();
    for (path, value) in [("context/secret", "hunter2"), ("context/k", "hunter2"), ("context/k", "new")] {
        a.put(path, value);
    }
    sync_both_ways(&a, &b);
    a.purge("context/secret").unwrap();
    a.change(|tx| trim::gc(tx, crate::model::time::Span(0))).unwrap();
    sync_both_ways(&a, &b);
    assert!(!String::from_utf8(exported(&a)).unwrap().contains("hunter2"));
}

#[test]
fn separately_created_stores_are_joined_only_by_renumbering() {
    let (a, b) = (Fixture::with(&["Ours"]), Fixture::with(&["Theirs", "---\nneeds: [1]\n---\nAfter"]));
    b.put("tasks/1/progress", "p");
    let (file, before) = (exported(&b), a.tree());
    assert!(import(&a, &file, false).unwrap_err().fix.contains("--renumber"));
    assert_eq!(a.tree(), before);
    assert_eq!(
        (import(&a, &file, true).unwrap().created, import(&a, &file, true).unwrap().unchanged),
        (2, 2)
    );
    assert_eq!(
        (a.get("tasks/3/task.md"), a.get("tasks/2/progress")),
        ("---\nneeds: [2]\n---\nAfter".into(), "p".into())
    );
}

#[test]
fn a_broken_cut_or_newer_export_is_refused_with_its_line() {
    let file = String::from_utf8(exported(&Fixture::with(&["One"]))).unwrap();
    for (broken, cause) in [
        (file.replacen("\"task/1\"", "\"nowhere\"", 1), "line 2"),
        (file.lines().take(3).collect::<Vec<_>>().join("\n"), "lines are missing"),
        (file.replace("{\"crumbfs\":1", "{\"crumbfs\":2"), "format 2"),
        ("{\"title\":\"a\"}\n\n{\"title\": oops}\n".into(), "line 3"),
        (String::new(), "empty"),
        (r#"[{"key":1,"title":"a"}]"#.into(), "unknown"),
    ] {
        assert!(Source::parse(broken.as_bytes()).err().unwrap().cause.contains(cause), "{cause}");
    }
}

#[test]
fn a_breadcrumb_from_a_replica_with_the_same_path_was_not_written_here() {
    let [a, b] = replicas();
    a.put("tasks/1/progress", "NOW: ours");
    b.advance(60);
    b.put("tasks/2/progress", "NOW: theirs");
    sync_both_ways(&a, &b);
    assert!(
        a.get("resume").starts_with("# Resume\n\n## «#1»")
            && b.get("resume").starts_with("# Resume\n\n## «#2»")
    );
}

#[test]
fn a_due_date_and_an_edit_of_the_text_on_another_machine_are_both_kept() {
    let [a, b] = replicas();
    a.put("tasks/1/task.md", "---\ndue: 2027-02-01\n---\nOne");
    b.advance(10);
    b.put("tasks/1/task.md", "Uno");
    sync_both_ways(&a, &b);
    assert_eq!(a.get("tasks/1/task.md"), "---\ndue: 2027-02-01\n---\nUno");
}

#[test]
fn an_edit_of_the_text_does_not_bring_back_a_date_that_was_stored_only_as_a_line() {
    let [a, b] = replicas();
    let text = |tx: &Tx| task::lookup(tx, "1").map(|task| Scope::Task(task.id).address("task.md"));
    a.change(|tx| tx.apply(&text(tx)?, Edit::Set("---\ndue: 2027-01-01\n---\nOne".into()))).unwrap();
    sync_both_ways(&a, &b);
    set_due(&b, "2027-09-09");
    a.advance(10);
    a.append("tasks/1/task.md", " more").unwrap();
    sync_both_ways(&a, &b);
    assert_eq!(
        (a.get("tasks/1/task.md"), a.get("errors")),
        ("---\ndue: 2027-09-09\n---\nOne more".into(), String::new())
    );
}

#[test]
fn a_conflict_of_two_due_dates_names_a_version_that_can_be_read() {
    let [a, b] = replicas();
    set_due(&a, "2027-02-01");
    b.advance(10);
    set_due(&b, "2027-03-01");
    sync_both_ways(&a, &b);
    for replica in [&a, &b] {
        let errors = replica.get("errors");
        let other = errors.split("the other version is ").nth(1).unwrap().split(';').next().unwrap();
        assert!(other.starts_with(".history/tasks/1/due/"));
        assert_eq!(replica.get(other), "2027-02-01\n");
    }
}

#[test]
fn an_unknown_status_is_carried_along_and_never_taken_for_open() {
    let source = Fixture::with(&["One"]);
    source.put("tasks/1/status", "blocked on Ann");
    let file = String::from_utf8(exported(&source)).unwrap();
    for (state, status) in [
        (r#"\"in_review\",\"reviewer\":\"ann\""#, "paused (unknown status \"in_review\") on Ann\n"),
        ("7", "paused (unknown status \"7\") on Ann\n"),
        (r#"\"open\",\"holder\":5"#, "paused (unknown status \"open\")\n"),
        ("not JSON", "paused (unknown status \"null\")\n"),
    ] {
        let (f, later) =
            (Fixture::new(), file.replace(r#"\"status\":\"blocked\""#, &format!(r#"\"status\":{state}"#)));
        import(&f, later.as_bytes(), false).unwrap();
        assert_eq!((f.get("tasks/1/status"), f.get("ready")), (status.into(), String::new()));
        assert_eq!(
            (f.refusal("next", "bob"), f.refusal("tasks/1/owner", "bob")),
            (Kind::NoneReady, Kind::Busy)
        );
        f.put("tasks/1/progress", "NOW: x");
        f.put("tasks/1/task.md", "Uno");
        assert_eq!(f.get("tasks/1/status"), status);
        if state.contains("in_review") {
            f.remove("tasks/1").unwrap();
            f.restore("1").unwrap();
            let stored = f.look(|reader| reader.record(task::lookup(reader, "1")?.id));
            assert_eq!(
                stored.get("state"),
                Some(r#"{"status":"in_review","reason":"on Ann","reviewer":"ann"}"#)
            );
        }
        f.put("tasks/1/status", "open");
        f.put("next", "bob");
    }
}

/// The export of a store whose one change has this id and this number.
fn export_with(id: u128, seq: i64) -> Vec<u8> {
    let f = Fixture::new();
    f.put("context/theirs", "v");
    let own_id = f.look(|reader| reader.latest_id()).to_string();
    let file = String::from_utf8(exported(&f)).unwrap().replace(&own_id, &format!("{id:032x}"));
    file.replace("\"seq\":1,", &format!("\"seq\":{seq},")).into_bytes()
}

#[test]
fn an_id_that_leaves_no_room_is_refused_with_nothing_changed() {
    let f = Fixture::with(&["One"]);
    let before = exported(&f);
    for id in [u128::MAX, u128::MAX >> 1, (u128::MAX >> 1) - (1 << 80), 0x7f1 << 116] {
        let refusal = import(&f, &export_with(id, 1), false).unwrap_err();
        assert!(refusal.kind == Kind::Invalid && refusal.cause.starts_with("line 2: the id"), "{refusal}");
    }
    assert_eq!(exported(&f), before);
}

#[test]
fn what_follows_the_highest_id_and_number_that_are_accepted_is_accepted_too() {
    let (f, next) = (Fixture::new(), Fixture::new());
    import(&f, &export_with(((0x7f << 56) + (1 << 32)) << 64, (1 << 36) - 1), false).unwrap();
    f.put("context/ours", "v");
    send(&f, &next);
    assert_eq!(next.ls("context"), ["ours", "theirs"]);
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn export_then_import_gives_back_the_same_tree(actions in prop::collection::vec(Action::any(), 1..50)) {
        let (f, copy) = (Fixture::with(&["One", "Two", "Three"]), Fixture::new());
        actions.iter().for_each(|action| action.run(&f));
        import(&copy, &exported(&f), false).unwrap();
        prop_assert_eq!((copy.tree(), copy.dump(&[".history", "log"]), exported(&copy)), (f.tree(), f.dump(&[".history", "log"]), exported(&f)));
    }

    #[test]
    fn three_replicas_with_skewed_clocks_converge_and_lose_no_saved_bytes(
        skews in [-100_000..100_000_i64, -5..5_i64, -5..5_i64],
        steps in prop::collection::vec((0..3_usize, Action::any(), prop::option::weighted(0.25, 0..3_usize)), 1..60),
    ) {
        let all = replicas::<3>();
        all.iter().zip(skews).for_each(|(replica, skew)| replica.advance(skew));
        let (mut saved, mut appended) = (Vec::new(), Vec::new());
        for (index, (which, action, peer)) in steps.iter().enumerate() {
            let (replica, head) = (&all[*which], all[*which].head());
            action.run(replica);
            if let (Action::Save(path, bytes, Mode::Replace), true) = (action, replica.head() > head)
                && ["/k", "/x", "/progress", "/notes"].iter().any(|end| path.ends_with(end)) && !path.contains("alpha")
            {
                saved.push((path, bytes.escape_ascii().to_string()));
            }
            appended.push(format!("line {index}."));
            replica.append("context/shared", &appended[index]).unwrap();
            peer.iter().for_each(|peer| send(replica, &all[*peer]));
        }
        for (from, to) in [(0, 1), (1, 2), (2, 0), (2, 1)] {
            send(&all[from], &all[to]);
        }
        for replica in &all {
            prop_assert_eq!(replica.tree(), all[0].tree());
            prop_assert_eq!(replica.look(|reader| reader.mismatches()), []);
            prop_assert!(appended.iter().all(|line| replica.get("context/shared").contains(line)));
            let history = replica.dump(&[".history"]);
            for (path, bytes) in &saved {
                prop_assert!(history.iter().any(|(kept, version)| kept.contains(*path) && version == bytes), "{} lost a save", path);
            }
        }
    }
}
