use proptest::collection::vec;
use proptest::prelude::*;

use crate::model::history::change::{Edit, Scope};
use crate::ops::task;
use crate::store::Stage;
use crate::tree::testing::{Action, Fixture, seeded};
use crate::view::task::search::Hits;

fn search(f: &Fixture, words: &str) -> String {
    f.look(|reader| Hits::find(reader, words)).to_string()
}

#[test]
fn outstanding_tasks_come_first_and_every_hit_is_at_its_path_and_line() {
    let f = Fixture::with(&["Old token", "Closed token", "Sign\n\nthe token"]);
    f.remove("tasks/1").unwrap();
    f.put("tasks/2/status", "Done: token gone");
    f.put("tasks/3/labels", "api, token");
    f.put("context/task_#99_stray", "a\r\ntoken");
    f.mkdir("tasks/token-bug").unwrap();
    let found = search(&f, "TOKEN");
    assert_eq!(
        found,
        "tasks/3/labels:1: api, token\ntasks/3/task.md:6: the token\ntasks/4/summary:3: alias: token-bug\n\
         context/task_#99_stray:2: token\ntasks/2/status:1: Done: token gone\ntasks/2/task.md:1: Closed token\n\
         archive/1/task.md:1: Old token\n"
    );
    for hit in found.lines() {
        let [path, line, text] = hit.splitn(3, ':').collect::<Vec<_>>()[..] else { panic!("{hit}") };
        assert_eq!(f.get(path).lines().nth(line.parse::<usize>().unwrap() - 1), Some(text.trim()));
    }
}

#[test]
fn accents_match_in_either_form_and_a_long_line_shows_its_match() {
    let f = Fixture::with(&["Caf\u{e9}", "Cafe\u{301}", &format!("{} CAFÉ au lait", "word ".repeat(200))]);
    for word in ["caf\u{e9}", "CAFE\u{301}", "cafe"] {
        let found = search(&f, word);
        assert!(found.lines().count() == 3 && found.ends_with("word  CAFÉ au lait\n"), "{found}");
    }
}

#[test]
fn other_scripts_match_in_either_form_among_ascii() {
    let f = Fixture::with(&[
        "A \u{d55c}B \u{2014} \u{416}",
        "a \u{1112}\u{1161}\u{11ab}b \u{2014} \u{436}",
        "a \u{d558}b \u{436}",
    ]);
    for words in ["\u{d55c}b \u{436}", "\u{1112}\u{1161}\u{11ab}B \u{416}"] {
        let paths = Vec::from_iter(search(&f, words).lines().map(|hit| hit[..7].to_owned()));
        assert_eq!(paths, ["tasks/1", "tasks/2"], "{words}");
    }
}

fn update_index(f: &Fixture) {
    // A few changes are not worth indexing.
    f.change(|tx| (0..201).try_for_each(|n| tx.apply(&Scope::Context.address("filler"), Edit::Set(vec![n]))))
        .unwrap();
    f.remove("context/filler").unwrap();
    task::search::update_index(f.runner().store(), f.runner().caller());
    assert_eq!(f.look(|reader| reader.unindexed(1)).changes, 0);
}

#[test]
fn the_index_follows_every_change_and_keeps_nothing_that_was_purged() {
    let f = Fixture::with(&["Sign the café", "Retry"]);
    f.put("tasks/2/key", "hunter2");
    update_index(&f);
    assert_eq!(search(&f, "AFE ig"), "tasks/1/task.md:1: Sign the café\n");
    f.put("tasks/1/task.md", "Other");
    f.put("tasks/2/notes", "cafe");
    for _ in 0..2 {
        assert_eq!(search(&f, "cafe"), "tasks/2/notes:1: cafe\n");
        assert_eq!(search(&f, "cafe retry"), "");
        update_index(&f);
    }
    let indexed = || {
        let mut all = Vec::new();
        f.look(|reader| reader.each_indexed(&[], |_, text| all.extend(text)));
        String::from_utf8_lossy(&all).into_owned()
    };
    assert!(indexed().contains("hunter2"));
    f.purge("tasks/2/key").unwrap();
    assert!(!indexed().contains("hunter2"));
    assert_eq!(search(&f, "cafe"), "tasks/2/notes:1: cafe\n");
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn after_any_history_the_index_changes_no_result(rounds in vec(vec(Action::any(), 0..15), 2)) {
        let f = Fixture::new();
        let results = || ["e", "1", "task", "one", "a b"].map(|words| search(&f, words));
        for actions in rounds {
            update_index(&f);
            actions.iter().for_each(|action| action.run(&f));
        }
        let partly_indexed = results();
        update_index(&f);
        prop_assert_eq!(&results(), &partly_indexed);
        f.change(|tx| tx.forget_search_index()).unwrap();
        prop_assert_eq!(&results(), &partly_indexed);
    }

    #[test]
    fn after_any_history_each_closed_task_is_indexed_by_its_time(actions in vec(Action::any(), 0..30)) {
        let f = Fixture::new();
        for action in actions {
            action.run(&f);
            f.advance(1);
        }
        let mut expected = f.look(|reader| {
            let closed = reader.tasks(&[Stage::Closed, Stage::Archived])?;
            let timelines = reader.timelines(&Vec::from_iter(closed.iter().map(|task| task.id)))?;
            Ok(Vec::from_iter(closed.iter().map(|task| (task.id, timelines[&task.id].times(task.state.status).closed.unwrap()))))
        });
        expected.sort_by_key(|&(id, at)| std::cmp::Reverse((at, id)));
        prop_assert_eq!(f.look(|reader| reader.latest_closed(usize::MAX)), expected);
    }
}
