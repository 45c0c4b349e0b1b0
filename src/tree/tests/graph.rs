use crate::model::Kind;
use crate::tree::testing::Fixture;

pub fn ready(f: &Fixture) -> Vec<u64> {
    f.look(|reader| crate::view::task::task_line::TaskLines::ready(reader, &Default::default(), usize::MAX))
        .0
        .iter()
        .map(|line| line.id.get())
        .collect()
}

#[test]
fn a_need_holds_back_a_task_and_its_descendants_until_it_closes() {
    let f = Fixture::with(&["Keys", "---\nneeds: 1\n---\nEpic", "---\nparent: 2\n---\nChild"]);
    assert_eq!(ready(&f), [1]);
    for (path, value) in
        [("tasks/3/status", "in_progress"), ("tasks/3/status", "done"), ("tasks/3/owner", "bob")]
    {
        assert_eq!(f.refusal(path, value), Kind::Busy);
    }
    assert_eq!(f.remove("tasks/3").unwrap_err().kind, Kind::Busy);
    f.put("tasks/3/progress", "early notes");
    assert_eq!(f.get("tasks/3/status"), "open\n");
    f.put("tasks/1/status", "cancelled");
    assert_eq!((ready(&f), f.refusal("tasks/2/status", "cancelled")), (vec![3], Kind::Busy));
    f.remove("tasks/3").unwrap();
    assert_eq!(ready(&f), [2]);
}

#[test]
fn a_need_into_its_own_subtree_does_not_hold_the_children_back() {
    let f = Fixture::with(&["Parent", "---\nparent: 1\n---\nA", "---\nparent: 1\n---\nB"]);
    f.put("tasks/1/needs", "2 3");
    assert_eq!(ready(&f), [2, 3]);
}

#[test]
fn a_link_that_makes_a_loop_or_names_no_task_is_refused() {
    let f = Fixture::with(&["A", "---\nneeds: 1\n---\nB", "---\nparent: 2\n---\nC"]);
    for (path, value) in [
        ("1/needs", "2"),
        ("1/needs", "3"),
        ("3/needs", "2"),
        ("2/parent", "3"),
        ("1/needs", "1"),
        ("2/parent", "1"),
    ] {
        assert_eq!(f.refusal(&format!("tasks/{path}"), value), Kind::Loop, "{path} {value}");
    }
    assert_eq!(
        (f.refusal("tasks/1/needs", "99"), f.refusal("tasks/1/related", "nobody")),
        (Kind::Invalid, Kind::Invalid)
    );
    f.put("tasks/1/related", "2");
    f.put("tasks/1/discovered-from", "3");
    assert_eq!(ready(&f), [1]);
}

#[test]
fn ready_leaves_out_untitled_and_paused_tasks_and_epics_and_sorts_by_priority() {
    let f = Fixture::with(&[
        "Plain",
        "---\nsequence: 5\n---\nSequenced",
        "---\npriority: P0\n---\nUrgent",
        "---\ntype: Epic\n---\nEpic",
        "---\ndefer-until: 2027-01-16\n---\nLater",
        "---\nparent: 5\n---\nUnder it",
        "---\nstatus: blocked on keys\n---\nStuck",
    ]);
    f.mkdir("tasks/half-made").unwrap();
    assert_eq!(ready(&f), [3, 2, 1]);
    assert_eq!(f.ls("board/paused"), ["5-later"]);
    f.advance(24 * 3600);
    assert_eq!(ready(&f), [3, 2, 1, 6]);
}
