//! What must stay cheap, or bounded, however large the store is. Costs are counted, never timed.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::Duration;

use crate::model::claim::holder::ClaimTerms;
use crate::model::graph::standing::DisplayStatus;
use crate::model::graph::{Graph, TaskSet, TaskSource, loops};
use crate::model::history::change::Scope;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::time::Time;
use crate::model::{Kind, Result, TaskId};
use crate::ops::claim::{ahead, renewal};
use crate::ops::graph::queue;
use crate::store::Tx;
use crate::tree::history::{VersionSizes, versions};
use crate::tree::testing::{Fixture, file};
use crate::view::View;

fn id(number: u64) -> TaskId {
    TaskId::new(number).unwrap()
}

struct Counting(TaskSet, Cell<u64>);

impl TaskSource for Counting {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, TaskIndexRow>>> {
        self.1.set(self.1.get() + 1);
        self.0.find(id)
    }

    fn children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        self.0.children(id)
    }
}

#[test]
fn every_walk_of_a_wide_or_a_deep_graph_is_linear() {
    const SIZE: u64 = 3000;
    let task = |number, parent: Option<u64>, needs: Vec<u64>| TaskIndexRow {
        id: id(number),
        parent: parent.map(id),
        needs: needs.into_iter().map(id).collect(),
        ..TaskIndexRow::default()
    };
    let others = || {
        (SIZE + 1..=2 * SIZE)
            .map(|number| task(number, (number > SIZE + 1).then_some(number - 1), Vec::new()))
    };
    let wide = (1..=SIZE).map(|n| {
        if n == 1 { task(1, None, (SIZE + 1..=2 * SIZE).collect()) } else { task(n, Some(1), Vec::new()) }
    });
    let deep = (1..=SIZE).map(|n| task(n, (n > 1).then_some(n - 1), vec![2 * SIZE]));
    for tasks in [Vec::from_iter(wide.chain(others())), Vec::from_iter(deep.chain(others()))] {
        let source = Counting(TaskSet::new(tasks), Cell::new(0));
        let graph = Graph::new(&source);
        let status = |task| graph.standing(task).unwrap().status(task, Time(0));
        assert_eq!(
            source.0.tasks().iter().filter(|task| status(task) == DisplayStatus::Waiting).count() as u64,
            SIZE
        );
        assert!(!graph.unmet_needs(source.0.get(id(SIZE)).unwrap()).unwrap().is_empty());
        assert_eq!(loops::through(&source, id(SIZE)), Ok(None));
        assert!(source.1.get() < 30 * SIZE, "{}", source.1.get());
    }
}

#[test]
fn ready_goes_on_past_a_page() {
    let f = Fixture::with(&["A task"; 12]);
    f.put("tasks/11/labels", "far");
    f.put("tasks/3/sequence", "-1");
    let first = |labels: &[&str], limit| {
        let filter =
            Filter { labels: labels.iter().map(|label| label.to_string()).collect(), ..Filter::default() };
        Vec::from_iter(
            f.look(|reader| queue::ready(reader, &filter, limit)).iter().map(|ready| ready.task.id.get()),
        )
    };
    assert_eq!([first(&[], 2), first(&["far"], 1)], [vec![3, 1], vec![11]]);
}

#[test]
fn a_large_view_is_kept_until_what_it_shows_changes() {
    let f = Fixture::with(&["One", "Two", "---\ndefer-until: 2027-01-15 09:00\n---\nThree"]);
    f.put("tasks/1/owner", "alice");
    let inputs = || [View::Roster, View::Ready].map(|view| f.look(|reader| view.inputs(reader)).unwrap());
    let changed_by = |change: &dyn Fn()| {
        let before = inputs();
        change();
        let after = inputs();
        [before[0] != after[0], before[1] != after[1]]
    };
    assert_eq!(changed_by(&|| f.put("tasks/1/progress", "NOW: keys")), [false; 2]);
    assert_eq!(changed_by(&|| f.put("tasks/2/notes", "A note")), [false; 2]);
    assert_eq!(changed_by(&|| f.change(|tx| renewal::heartbeat(tx, id(1))).unwrap()), [false; 2]);
    assert_eq!(changed_by(&|| f.advance(60)), [false; 2]);
    assert_eq!(changed_by(&|| f.put("tasks/1/progress", "SUBTASKS: a")), [true, false]);
    assert_eq!(changed_by(&|| f.advance(20 * 60)), [false, true]);
    assert_eq!(changed_by(&|| f.advance(40 * 60)), [true; 2]);
    assert_eq!(changed_by(&|| f.put("tasks/2/task.md", "Renamed")), [true; 2]);
    assert_eq!(changed_by(&|| f.change(|tx| tx.rebuild()).unwrap()), [true; 2]);
}

#[test]
fn a_versions_size_is_that_of_its_content() {
    let f = Fixture::with(&["One"]);
    let notes = "tasks/1/notes";
    ["a\n", "bb\n"].iter().for_each(|line| f.append(notes, line).unwrap());
    f.put(notes, "whole\n");
    f.append(notes, "c\n").unwrap();
    f.remove(notes).unwrap();
    f.append(notes, "dd\n").unwrap();
    let (mut sizes, mut contents) = (VersionSizes::default(), Vec::new());
    for version in f
        .look(|reader| versions(reader, &file(reader, notes)?))
        .iter()
        .filter(|version| version.size.is_some())
    {
        let path = format!("{notes}/{}", version.seq);
        contents.push(f.get(&format!(".history/{path}")));
        let size = f.look(|reader| sizes.find(reader, &path)).map(|(size, _)| size as usize);
        assert_eq!([size, version.size], [contents.last().map(String::len); 2]);
    }
    assert_eq!(contents, ["a\n", "a\nbb\n", "whole\n", "whole\nc\n", "dd\n"]);
}

#[test]
fn only_a_file_that_is_about_to_be_renamed_goes_without_a_sync() {
    for temporary in
        ["progress.tmp.41.1700000000", "progress.tmp", "progress___jb_tmp___", ".goutputstream-AB12CD"]
    {
        assert!(name::is_temporary(temporary) && name::is_scratch(temporary), "{temporary}");
    }
    for kept in [
        ".progress.swp",
        ".a.tmp.1.swp",
        "a.tmp.1~",
        "#a.tmp.1#",
        "a.tmp.1.kate-swp",
        "a.tmp.1.crswap",
        "progress~",
        "a___jb_old___",
    ] {
        assert!(!name::is_temporary(kept), "{kept}");
    }
}

#[test]
fn a_writer_waits_for_a_long_write_and_for_no_other() {
    std::thread::scope(|scope| {
        for (is_announced, outcome) in [(true, Ok(())), (false, Err(Kind::Locked))] {
            scope.spawn(move || {
                let f = Fixture::new();
                let other = Fixture::open(f.store.location(), tempfile::tempdir().unwrap());
                let mut waiter = None;
                let long = f.change(|tx| {
                    tx.announce_work(if is_announced { 1000 } else { 1 })?;
                    let other = other.clone();
                    waiter = Some(std::thread::spawn(move || other.save("context/k", "v")));
                    std::thread::sleep(Duration::from_secs(6));
                    Ok(())
                });
                long.unwrap();
                assert_eq!(waiter.unwrap().join().unwrap().map_err(|error| error.kind), outcome);
            });
        }
    });
}

/// Runs `rival` after the claim has read all that it needs, and before it commits. On SQLite nothing runs ahead.
fn claim_around(f: &Fixture, rival: impl FnOnce()) -> Option<u64> {
    let mut rival = Some(rival);
    let claim = |tx: &mut Tx| {
        let id = ahead::claim_next(tx, &ClaimTerms::new("alice", None)?, &Filter::default())?;
        rival.take().into_iter().for_each(|rival| rival());
        Ok(id)
    };
    f.store.write_ahead(&f.caller, crate::store::Reads::Latest, claim).unwrap().map(TaskId::get)
}

#[test]
fn a_claim_ahead_of_the_lock_gives_way_to_any_change_of_its_task_and_to_no_other() {
    let cases = [
        ("tasks/2/notes", "unrelated", 1),
        ("tasks/1/owner", "bob", 2),
        ("tasks/1/status", "cancelled", 2),
        ("tasks/3/parent", "1", 2),
        ("tasks/4/status", "open", 2),
        ("tasks/1/task.md", "Renamed", 1),
    ];
    for (path, text, claimed) in cases {
        let f = Fixture::with(&["One", "Two", "Three", "Four"]);
        f.put("tasks/4/status", "done");
        f.put("tasks/1/needs", "4");
        let on_server = f.store.location().file().is_none();
        assert_eq!(claim_around(&f, || f.put(path, text)), on_server.then_some(claimed), "{path}");
        if on_server {
            assert_eq!(
                (f.get(path).trim(), f.get(&format!("tasks/{claimed}/owner")).trim()),
                (text, "alice")
            );
            let stat = f.look(|reader| reader.stat(&Scope::Task(id(claimed)).address("state")));
            assert_eq!((stat.unwrap().seq, f.look(|reader| reader.mismatches())), (f.head(), Vec::new()));
        }
    }
}

#[test]
fn claims_ahead_of_the_lock_keep_out_of_each_others_way() {
    let f = Fixture::with(&["One", "Two"]);
    let mut second = None;
    let first = claim_around(&f, || second = claim_around(&f, || {}));
    assert_eq!(first.zip(second), f.store.location().file().is_none().then_some((1, 2)));
}
