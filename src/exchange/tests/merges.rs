//! What a merge repairs, case by case.

use super::*;
use crate::model::time::Span;
use crate::ops::history::undo::{Selection, undo};
use crate::ops::memory;

const INDEX: &str = "memory/MEMORY.md";

fn remember(f: &Fixture, name: &str, fact: &str) {
    f.change(|tx| memory::remember(tx, fact, Some(name), None)).unwrap();
}

fn undo_last(f: &Fixture, count: usize) {
    f.change(|tx| undo(tx, &Selection::Last(count))).unwrap();
}

fn edit(f: &Fixture, path: &str, from: &str, to: &str) {
    f.put(path, &f.get(path).replace(from, to));
}

/// The file that the last conflict names as the other version.
fn other_version(f: &Fixture) -> String {
    let message = messages(f).pop().unwrap();
    f.get(&format!(".history/{}", message.split(".history/").nth(1).unwrap().split(';').next().unwrap()))
}

#[test]
fn the_index_follows_the_memories_whichever_machine_is_later() {
    for seconds in [-10, 10] {
        let [a, b] = replicas();
        ["m1", "m2", "m3"].iter().for_each(|name| remember(&a, name, "old"));
        a.put(INDEX, &format!("# Lessons\n\n{}", a.get(INDEX)));
        sync_both_ways(&a, &b);
        b.advance(seconds);
        remember(&a, "new", "Never on a Friday");
        a.remove("memory/m1.md").unwrap();
        remember(&b, "m2", "corrected");
        edit(&b, INDEX, "- [m3](m3.md) — old\n", "Ask first.\n");
        sync_both_ways(&a, &b);
        let expected =
            "# Lessons\n\n- [m2](m2.md) — corrected\nAsk first.\n- [new](new.md) — Never on a Friday\n";
        assert_eq!((a.get(INDEX), messages(&a)), (expected.into(), vec![]));
    }
}

#[test]
fn a_memory_that_is_forgotten_here_and_edited_there_keeps_its_line_and_is_named() {
    let [a, b] = replicas();
    remember(&a, "m", "fact");
    sync_both_ways(&a, &b);
    a.remove("memory/m.md").unwrap();
    b.advance(10);
    edit(&b, "memory/m.md", "\nfact\n", "\nfact\nmore\n");
    sync_both_ways(&a, &b);
    assert_eq!(a.get(INDEX), "- [m](m.md) — fact\n");
    assert!(messages(&a)[0].contains("the other edit deleted it"));
}

#[test]
fn many_edits_of_memories_keep_few_copies_of_the_index_and_can_be_undone() {
    let [a, b] = replicas();
    a.put(INDEX, "# By hand\n");
    for round in 0..60 {
        remember(&a, &format!("m{}", round % 20), &format!("fact {round}"));
        send(&a, &b);
    }
    for f in [&a, &b] {
        let edits = f.look(|reader| reader.logged_edits(&memory::index()));
        assert!(edits.iter().filter(|logged| matches!(logged.edit, Edit::Set(_))).count() <= 17);
        assert_eq!(
            (&edits[0].edit, f.look(|reader| reader.mismatches())),
            (&Edit::Set("# By hand\n".into()), vec![])
        );
    }
    (0..30).for_each(|_| undo_last(&a, 1));
    let line = |n| format!("- [m{n}](m{n}.md) — fact {}\n", if n < 10 { n + 20 } else { n });
    assert_eq!(a.get(INDEX), format!("# By hand\n{}", String::from_iter((0..20).map(line))));
}

#[test]
fn an_undone_task_comes_back_if_another_machine_was_using_it() {
    let uses = [
        ("tasks/1000/owner", "bob"),
        ("tasks/1000/notes", "found"),
        ("tasks/1000/plan", "p"),
        ("tasks/1000/task.md", "Newer"),
        ("tasks/1/needs", "1000"),
    ];
    for ((path, text), (steps, seconds)) in
        uses.iter().flat_map(|used| [(1, -10), (2, 10)].map(|how| (used, how)))
    {
        let [a, b] = replicas();
        a.mkdir("tasks/new").unwrap();
        a.put("tasks/new/task.md", "New");
        sync_both_ways(&a, &b);
        b.advance(seconds);
        b.put(path, text);
        let before = b.tree();
        (0..steps).for_each(|_| undo_last(&a, 2 / steps));
        sync_both_ways(&a, &b);
        assert_eq!((b.tree(), messages(&a)), (before, messages(&b)), "{path}");
        let user = if path.ends_with("owner") { "bob" } else { "tester" };
        assert!(messages(&a)[0].starts_with(&format!(
            "tasks/1000: tester undid the creation of #1000 while {user} was using it"
        )));
    }
}

#[test]
fn an_undone_task_that_nobody_used_stays_gone() {
    let [a, b] = replicas();
    a.mkdir("tasks/new").unwrap();
    sync_both_ways(&a, &b);
    [&a, &b].iter().for_each(|f| undo_last(f, 1));
    sync_both_ways(&a, &b);
    assert_eq!((b.ls("tasks").len(), messages(&b)), (3, vec![]));
}

#[test]
fn a_key_that_was_saved_as_its_task_closed_elsewhere_is_named_and_comes_back_with_a_restore() {
    let [a, b] = replicas();
    a.remove("tasks/1").unwrap();
    b.put("tasks/1/plan", "NOW: late");
    sync_both_ways(&a, &b);
    assert_eq!(
        (a.ls("context").len(), other_version(&a), messages(&a)),
        (0, "NOW: late".into(), messages(&b))
    );
    a.restore("1").unwrap();
    assert_eq!(a.get("tasks/1/plan"), "NOW: late");
}

const ISSUES: &[u8] = br#"{"id":"x","title":"X"} {"id":"y","title":"Y","dependencies":[{"depends_on_id":"x","type":"blocks"}]}
{"id":"z","title":"Z","dependencies":[{"depends_on_id":"y","type":"blocks"}]} {"_type":"memory","key":"tip","value":"Use make"}"#;

#[test]
fn a_file_that_is_imported_on_two_machines_gives_each_task_once() {
    let [a, b] = replicas();
    [&a, &b].iter().for_each(|f| drop(import(f, ISSUES, false).unwrap()));
    b.put("tasks/y/notes", "mine");
    sync_both_ways(&a, &b);
    assert_eq!(a.ls("tasks"), ["1", "2", "3", "1000", "1002", "2001"]);
    assert_eq!(
        ["y/needs", "z/needs", "y/notes"].map(|path| a.get(&format!("tasks/{path}"))),
        ["1000\n", "2001\n", "mine"]
    );
    assert_eq!((a.get(INDEX).lines().count(), messages(&a)), (1, messages(&b)));
    assert!(messages(&a)[0].contains("#1001 is now #2001, #2000 is now #1000"));
    assert_eq!(import(&b, ISSUES, false).unwrap().created, 0);
}

#[test]
fn copies_that_were_both_used_or_have_other_titles_stay_and_are_named() {
    let [a, b, c] = replicas();
    import(&a, ISSUES, false).unwrap();
    import(&b, &String::from_utf8_lossy(ISSUES).replace("\"Z\"", "\"Other\"").into_bytes(), false).unwrap();
    a.put("tasks/x/notes", "a");
    [&a, &b].iter().for_each(|f| send(f, &c));
    // The third machine has deleted this copy by now.
    b.put("tasks/x/notes", "b");
    sync_both_ways(&b, &c);
    sync_both_ways(&a, &c);
    assert_eq!((a.get("tasks/1000/notes"), a.get("tasks/2000/notes")), ("a".into(), "b".into()));
    for pair in ["#1000, #2000 were imported", "#1002, #2002 were imported"] {
        assert!(a.get("errors").contains(pair), "{}", a.get("errors"));
    }
}

#[test]
fn edits_of_different_lines_merge_and_both_machines_make_the_same_change() {
    for path in ["tasks/1/task.md", "tasks/1/notes", "memory/m.md"] {
        let [a, b, old] = replicas();
        a.put(path, "---\nmine: 1\nestimate: 1h\n---\nOne\nfirst\nlast\n");
        sync_both_ways(&a, &b);
        edit(&a, path, "first", "FIRST");
        edit(&a, path, "1h", "2h");
        a.append(path, "added\n").unwrap();
        edit(&b, path, "last", "LAST");
        edit(&b, path, "mine: 1", "mine: 2");
        send(&a, &old);
        send(&b, &a);
        send(&old, &b);
        let head = a.head();
        sync_both_ways(&a, &b);
        assert_eq!(a.get(path), "---\nmine: 2\nestimate: 2h\n---\nOne\nFIRST\nLAST\nadded\n");
        assert_eq!((a.head(), messages(&a), messages(&b)), (head, vec![], vec![]));
    }
}

#[test]
fn of_two_edits_of_one_line_the_later_wins_and_both_machines_are_told_alike() {
    let ([mut a, mut b], path) = (replicas(), "tasks/1/task.md");
    a.put(path, "One\n\nfirst\nlast\n");
    sync_both_ways(&a, &b);
    (a.caller.login, b.caller.login, b.caller.host) = ("alice".into(), "bob".into(), "server".into());
    a.put(path, "Uno\n\nFIRST\nlast\n");
    b.advance(10);
    b.put("context/so-that-the-numbers-differ", "");
    edit(&b, path, "One", "Eins");
    sync_both_ways(&a, &b);
    assert_eq!((a.get(path), messages(&a)), ("Eins\n\nFIRST\nlast\n".into(), messages(&b)));
    assert!(
        messages(&a)[0]
            .starts_with("tasks/1/task.md: bob's edit replaced alice's (made on server and laptop); ")
    );
    assert_eq!([&a, &b].map(other_version), ["Uno\n\nFIRST\nlast\n"; 2]);
}

#[test]
fn the_loser_hears_of_a_conflict_that_the_winner_has_saved_over() {
    let [a, b] = replicas();
    a.put("context/k", "a");
    b.advance(10);
    b.put("context/k", "b");
    send(&a, &b);
    b.put("context/k", "b again");
    send(&b, &a);
    assert_eq!((other_version(&a), messages(&a)), ("a".into(), messages(&b)));
}

#[test]
fn an_older_export_changes_nothing_in_a_store_that_has_been_trimmed_since() {
    let (f, other) = (Fixture::with(&["One"]), Fixture::new());
    f.append("tasks/1/notes", "stale\n").unwrap();
    f.put("context/k", "stale");
    let old = exported(&f);
    import(&other, &old, false).unwrap();
    for text in ["second", "third"] {
        ["tasks/1/notes", "context/k"].iter().for_each(|path| f.put(path, text));
    }
    f.change(|tx| trim::gc(tx, Span(0))).unwrap();
    import(&other, &exported(&f), false).unwrap();
    import(&f, &old, false).unwrap();
    for f in [&f, &other] {
        assert_eq!(
            (f.get("tasks/1/notes"), f.get("context/k"), messages(f)),
            ("third".into(), "third".into(), vec![])
        );
    }
    assert!(!String::from_utf8(exported(&f)).unwrap().contains("stale"));
}

#[test]
fn of_three_edits_the_lost_one_and_its_rival_are_named_in_any_order_of_syncs() {
    for order in [[0, 1, 2], [0, 2, 1], [2, 1, 0]] {
        let (mut all, path) = (replicas::<3>(), "tasks/1/task.md");
        all[0].put(path, "l1\nl2\nl3\n");
        for (index, (user, from, to)) in
            [("alice", "l3", "A3"), ("bob", "l3", "B3"), ("carol", "l1", "C1")].into_iter().enumerate().rev()
        {
            send(&all[0], &all[index]);
            all[index].caller.login = user.into();
            all[index].advance(10 * (index as i64 + 1));
            edit(&all[index], path, from, to);
        }
        let [first, second, third] = order.map(|index| &all[index]);
        [(first, second), (second, third), (third, first), (third, second)]
            .iter()
            .for_each(|(from, to)| send(from, to));
        for f in &all {
            assert_eq!(
                (f.get(path), messages(f).len(), other_version(f)),
                ("C1\nl2\nB3\n".into(), 1, "l1\nl2\nA3\n".into())
            );
            assert!(messages(f)[0].contains("bob's edit replaced alice's"));
        }
    }
}

#[test]
fn an_undo_after_a_merge_takes_back_only_its_own_lines() {
    let ([a, b], path) = (replicas(), "tasks/1/task.md");
    a.put(path, "l1\nl2\nl3\n");
    sync_both_ways(&a, &b);
    edit(&a, path, "l1", "A1");
    edit(&b, path, "l3", "B3");
    let own = b.head();
    sync_both_ways(&a, &b);
    b.change(|tx| undo(tx, &Selection::Seq(own))).unwrap();
    assert_eq!(b.get(path), "A1\nl2\nl3\n");
}

#[test]
fn paragraphs_that_two_people_add_to_the_index_stay_whole() {
    let [a, b] = replicas();
    remember(&a, "m", "fact");
    sync_both_ways(&a, &b);
    b.advance(10);
    let [start, build, test] =
        ["- [m](m.md) — fact\n", "\n## Build\n```\nmake\n```\n", "\n## Test\n```\nmake test\n```\n"];
    a.put(INDEX, &[start, build].concat());
    b.put(INDEX, &[start, test].concat());
    sync_both_ways(&a, &b);
    assert!(
        [[start, build, test].concat(), [start, test, build].concat()].contains(&a.get(INDEX)),
        "{}",
        a.get(INDEX)
    );
}

#[test]
fn the_index_is_mended_after_a_merge_that_made_no_repair() {
    let [a, old] = replicas();
    ["a", "b"].iter().for_each(|name| remember(&a, name, "fact"));
    sync_both_ways(&a, &old);
    remember(&a, "c", "fact");
    a.remove("memory/a.md").unwrap();
    old.advance(10);
    remember(&old, "b", "newer");
    let (_, records) = records::read(str::from_utf8(&exported(&a)).unwrap(), None).unwrap();
    let head = old.head();
    let adopt = |tx: &mut Tx| {
        records[head as usize - 1..]
            .iter()
            .try_for_each(|new| tx.adopt(&new.commit, &new.changes, false).map(drop))
    };
    old.change(|tx| adopt(tx).and_then(|()| tx.replay_after(head))).unwrap();
    remember(&old, "d", "fact");
    assert!(old.get(INDEX).contains("a.md"));
    send(&old, &a);
    assert_eq!(a.get(INDEX), "- [b](b.md) — newer\n- [d](d.md) — fact\n- [c](c.md) — fact\n");
}

#[test]
fn a_task_that_replaced_a_copy_takes_the_later_import_and_outlives_an_undo_of_its_own() {
    let [a, b] = replicas();
    import(&a, ISSUES, false).unwrap();
    b.advance(10);
    import(
        &b,
        String::from_utf8_lossy(ISSUES).replace(r#""X""#, r#""X","status":"closed""#).as_bytes(),
        false,
    )
    .unwrap();
    send(&a, &b);
    assert!(messages(&b)[0].contains("the files differed about #1000,"));
    undo_last(&a, 1);
    sync_both_ways(&a, &b);
    assert_eq!((a.get("archive/1000/status"), a.get("tasks/z/needs")), ("done\n".into(), "1001\n".into()));
}
