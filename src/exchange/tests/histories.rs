//! Random histories of three replicas. After every merge, the rules in `docs/sync.md` must hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proptest::sample::select;

use super::*;
use crate::commands::exchange::Backup;
use crate::exchange::source::source_of;
use crate::exchange::sync::{self, Remote, SyncRequest, Turn};
use crate::model::graph::loops;
use crate::model::memory::Memory;
use crate::model::task::state::Status;
use crate::model::text;
use crate::model::time::Span;
use crate::ops::history::undo::{Selection, undo};
use crate::ops::memory;
use crate::store::{Location, Stage};
use crate::tree::{self, Node};

const INDEX: &str = "memory/MEMORY.md";
const ISSUES: &[u8] =
    br#"{"id":"x","title":"X"} {"id":"y","title":"Y","dependencies":[{"depends_on_id":"x","type":"blocks"}]}"#;

#[derive(Clone, Debug)]
enum Step {
    Plain(&'static str, &'static str),
    /// Puts a new word into a file: 0 replaces the file, 1 appends, 2 adds a line, and 3 replaces one.
    Word(&'static str, u8, usize),
    Add,
    Remove(&'static str),
    Restore(&'static str),
    Remember(&'static str),
    Undo(usize),
    Purge(&'static str),
    Gc,
    ImportIssues,
    Export,
    ImportOlder(usize),
    Backup,
    RestoreBackup,
    Sync(usize),
}

fn steps() -> impl Strategy<Value = Vec<(usize, Step)>> {
    let files = || {
        select(vec![
            "tasks/1/task.md",
            "tasks/1/notes",
            "tasks/1/progress",
            "tasks/new/task.md",
            "tasks/new/notes",
            "tasks/new/k",
            "tasks/x/notes",
            "context/k",
            "memory/a.md",
            "memory/b.md",
        ])
    };
    let tasks = || select(vec!["1", "2", "new", "x"]);
    let plain = select(vec![
        ("tasks/1/status", "done"),
        ("tasks/1/status", "open"),
        ("tasks/1/owner", "alice"),
        ("tasks/new/owner", "bob"),
        ("tasks/1/needs", "2"),
        ("tasks/2/needs", "1"),
        ("tasks/2/needs", "new"),
        ("tasks/3/parent", "x"),
        ("tasks/1/labels", "ui"),
        ("tasks/new/priority", "1"),
        ("tasks/x/status", "cancelled"),
    ]);
    let step = prop_oneof![
        4 => plain.prop_map(|(path, text)| Step::Plain(path, text)),
        10 => (files(), 0..4_u8, 0..5_usize).prop_map(|(path, how, at)| Step::Word(path, how, at)),
        1 => (1..3_u8, 0..5_usize).prop_map(|(how, at)| Step::Word(INDEX, how, at)),
        3 => Just(Step::Add),
        2 => files().prop_map(Step::Remove),
        1 => select(vec!["tasks/1", "tasks/new"]).prop_map(Step::Remove),
        1 => tasks().prop_map(Step::Restore),
        3 => select(vec!["a", "b", "c"]).prop_map(Step::Remember),
        3 => (1..3_usize).prop_map(Step::Undo),
        1 => files().prop_map(Step::Purge),
        1 => Just(Step::Gc),
        2 => Just(Step::ImportIssues),
        1 => Just(Step::Export),
        1 => (0..9_usize).prop_map(Step::ImportOlder),
        1 => Just(Step::Backup),
        1 => Just(Step::RestoreBackup),
        9 => (0..3_usize).prop_map(Step::Sync),
    ];
    prop::collection::vec((0..3_usize, step), 10..70)
}

/// The made-up words that a replica shows, each with a file that has it.
fn words(f: &Fixture) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for (path, text) in f.dump(&["context", "memory", "archive", "tasks"]) {
        for word in text.split('W').skip(1).filter_map(|rest| rest.split_once('.')) {
            found.insert(word.0.to_owned(), path.replace("archive/", "tasks/"));
        }
    }
    found
}

struct World {
    all: [Fixture; 3],
    /// A repository whose `origin` they sync through. Without one they merge each other's exports.
    repository: Option<tempfile::TempDir>,
    exports: Vec<Vec<u8>>,
    backups: [Option<PathBuf>; 3],
    /// Words that someone removed, or brought back, on purpose.
    removed: BTreeSet<String>,
    brought_back: BTreeSet<String>,
    /// The words that each replica has ever shown.
    shown: [BTreeSet<String>; 3],
    /// The paths that any replica has had a conflict about.
    named: BTreeSet<String>,
    /// All that `errors` has ever said, since `gc` empties it.
    told: BTreeSet<String>,
}

impl World {
    fn new(uses_git: bool, skews: [i64; 3]) -> Self {
        let repository = uses_git.then(|| tempfile::tempdir().unwrap());
        let git = |top: &Path, line: &str| {
            crate::git::run(top, &[], &Vec::from_iter(line.split(' ')), &[]).unwrap()
        };
        for line in ["init -q", "init -q --bare remote.git", "remote add origin remote.git"] {
            repository.iter().for_each(|top| drop(git(top.path(), line)));
        }
        let all = if uses_git {
            [Fixture::with(&["One", "Two", "Three"]), Fixture::new(), Fixture::new()]
        } else {
            replicas()
        };
        all.iter().zip(skews).for_each(|(replica, skew)| replica.advance(skew));
        let (exports, backups, removed, brought_back, shown, named, told) = Default::default();
        let mut world = Self { all, repository, exports, backups, removed, brought_back, shown, named, told };
        (0..3).for_each(|which| world.run(which, &Step::Sync(0), 0));
        world
    }

    fn run(&mut self, which: usize, step: &Step, number: usize) {
        let (f, word) = (self.all[which].clone(), format!("W{number}."));
        f.advance(1);
        let before = words(&f);
        let result = match *step {
            Step::Plain(path, text) => f.save(path, text),
            Step::Word(path, 0, _) => f.save(path, &format!("{word}\n")),
            Step::Word(path, 1, _) => f.append(path, &format!("{word}\n")),
            Step::Word(path, how, at) => {
                let read = |tx: &mut Tx| match tree::node_at(tx, path)? {
                    Node::File(file) => tree::read(tx, &file),
                    _ => unreachable!(),
                };
                let old = String::from_utf8(f.change(read).unwrap_or_default()).unwrap();
                let mut lines = Vec::from_iter(old.lines());
                let body = lines.iter().rposition(|line| *line == "---").map_or(0, |last| last + 1);
                let at = (body + at).min(lines.len());
                lines.splice(at..(at + usize::from(how == 3)).min(lines.len()), [word.as_str()]);
                f.save(path, &(lines.join("\n") + "\n"))
            }
            Step::Add => f.mkdir("tasks/new").map(drop),
            Step::Remove(path) => f.remove(path),
            Step::Restore(task) => f.restore(task),
            Step::Remember(name) => f.change(|tx| memory::remember(tx, &word, Some(name), None).map(drop)),
            Step::Undo(count) => f.change(|tx| undo(tx, &Selection::Last(count)).map(drop)),
            Step::Purge(path) => f.purge(path).map(drop),
            Step::Gc => f.change(|tx| trim::gc(tx, Span(0)).map(drop)),
            Step::ImportIssues => import(&f, ISSUES, false).map(drop),
            Step::Export => return self.exports.push(exported(&f)),
            Step::Backup => return self.back_up(which, number),
            Step::RestoreBackup => return self.restore_backup(which),
            Step::ImportOlder(_) | Step::Sync(_) => {
                self.merge(&f, step);
                return self.check(which, &before);
            }
        };
        assert!(!result.is_err_and(|error| error.kind.is_system_failure()));
        let after = words(&f);
        self.removed.extend(before.keys().filter(|word| !after.contains_key(*word)).cloned());
        let is_back = |word: &&String| !before.contains_key(*word) && **word != number.to_string();
        self.brought_back.extend(after.keys().filter(is_back).cloned());
        self.shown[which].extend(after.into_keys());
    }

    fn back_up(&mut self, which: usize, number: usize) {
        if let Some(folder) =
            self.repository.as_ref().filter(|_| self.all[which].store.location().file().is_some())
        {
            let file = folder.path().join(format!("backup-{number}"));
            self.all[which].runner().run(Backup { file: file.clone() }).unwrap();
            self.backups[which] = Some(file);
        }
    }

    /// A backup that is restored twice uses its numbers twice.
    fn restore_backup(&mut self, which: usize) {
        let Some(backup) = &self.backups[which] else { return };
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("store.db");
        std::fs::copy(backup, &file).unwrap();
        self.all[which] = Fixture::open(&Location::File(file), folder);
        self.shown[which] = words(&self.all[which]).into_keys().collect();
        // They may have tasks of the lost store's, under numbers that it will use again.
        self.exports.clear();
    }

    fn merge(&self, f: &Fixture, step: &Step) {
        match (step, &self.repository) {
            (Step::ImportOlder(index), _) => {
                if let Some(file) = self.exports.get(index % self.exports.len().max(1)) {
                    import(f, file, false).unwrap();
                }
            }
            (Step::Sync(from), None) => send(&self.all[*from], f),
            (_, Some(top)) => {
                let request = SyncRequest::PLAIN;
                let (remote, turn) = (Remote::new(top.path(), "origin"), Turn::wait(top.path()).unwrap());
                sync::run(&f.store, &f.caller, &remote, request, &turn).unwrap();
            }
            _ => unreachable!(),
        }
    }

    fn check(&mut self, which: usize, before: &BTreeMap<String, String>) {
        let f = &self.all[which];
        let problems = f.look(|reader| reader.all_problems());
        self.named.extend(problems.iter().map(|problem| problem.path.clone()));
        self.told.extend(messages(f));
        check_tasks(f, &text::join(&self.told, "\n"));
        check_index(f);
        check_histories(f);
        assert_eq!(f.look(|reader| reader.mismatches()), []);

        let after = words(f);
        let is_named = |path: &str| {
            let path = path.replace("context/task_#", "tasks/").replace('_', "/");
            self.named
                .iter()
                .any(|named| path == *named || path.starts_with(&format!("{named}/")) && named != "tasks")
        };
        for (word, path) in before.iter().filter(|(word, _)| !after.contains_key(*word)) {
            assert!(
                self.removed.contains(word) || is_named(path),
                "W{word} in {path} was hidden without a word"
            );
        }
        for (word, path) in
            after.iter().filter(|(word, _)| !before.contains_key(*word) && self.shown[which].contains(*word))
        {
            assert!(self.brought_back.contains(word) || is_named(path), "W{word} in {path} came back");
        }
        self.shown[which].extend(after.into_keys());
    }
}

fn check_tasks(f: &Fixture, errors: &str) {
    f.look(|reader| {
        let tasks = reader.tasks(&Stage::ALL)?;
        reader.each_value(|address, _| {
            let exists = |id| tasks.iter().any(|task| task.id == id);
            assert!(!matches!(address.scope, Scope::Task(id) if !exists(id)), "{address} has no task");
            Ok(())
        })?;
        let (mut sources, mut aliases) = (BTreeSet::new(), BTreeSet::new());
        for task in &tasks {
            let is_held = task.state.holder.is_some();
            assert!(task.is_outstanding() || reader.keys_of(task.id)?.is_empty() && !is_held, "{task:?}");
            assert!(
                !(task.state.archived && task.is_outstanding()
                    || is_held && task.state.status == Status::Open)
            );
            let is_copy = source_of(&reader.record(task.id)?).is_some_and(|source| !sources.insert(source));
            assert!(!is_copy || errors.contains("were imported from one item"), "{task:?} is there twice");
            let is_ambiguous =
                !task.state.archived && task.alias.as_ref().is_some_and(|alias| !aliases.insert(alias));
            assert!(!is_ambiguous || errors.contains("ambiguous"), "{task:?} shares its alias");
        }
        let loops = loops::from(reader, tasks.iter().map(|task| task.id))?;
        assert!(loops.is_empty() || errors.contains("wait on each other"));
        Ok(())
    });
}

/// A history that reads only the bytes of one version gives what a replay of them all does.
fn check_histories(f: &Fixture) {
    f.look(|reader| {
        for address in
            [Scope::Task(crate::model::TaskId::new(1).unwrap()).address("notes"), Scope::Context.address("k")]
        {
            let (history, edits) = (reader.history(&address)?, reader.logged_edits(&address)?);
            for seq in edits.iter().map(|logged| logged.seq + 1) {
                assert_eq!(
                    history.value_before(seq)?,
                    crate::model::history::replay::value_before(&address, &edits, seq)
                );
            }
        }
        Ok(())
    });
}

/// No step removes or rewrites a line of the index by hand.
fn check_index(f: &Fixture) {
    let index = String::from_utf8(f.bytes(INDEX).unwrap_or_default()).unwrap();
    let mut listed = Vec::from_iter(index.lines().filter(|line| line.starts_with("- [")).map(str::to_owned));
    let mut expected = Vec::from_iter(f.look(memory::all).iter().map(Memory::index_line));
    [&mut listed, &mut expected].into_iter().for_each(|lines| lines.sort());
    assert_eq!(listed, expected);
}

fn play(uses_git: bool, skews: [i64; 3], steps: &[(usize, Step)]) {
    let mut world = World::new(uses_git, skews);
    for ((which, step), number) in steps.iter().zip(1..) {
        world.run(*which, step, number);
    }
    // Repairs must come to an end.
    let heads = |world: &World| world.all.each_ref().map(Fixture::head);
    let is_settled = (0..6).any(|_| {
        let before = heads(&world);
        (0..3).for_each(|which| world.run(which, &Step::Sync((which + 1) % 3), 0));
        heads(&world) == before && world.all.iter().all(|replica| replica.tree() == world.all[0].tree())
    });
    assert!(is_settled);
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_rule_holds_after_every_merge(skews in [-100_000..100_000_i64, -5..5_i64, -5..5_i64], steps in steps()) {
        play(false, skews, &steps);
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn every_rule_holds_through_a_git_remote_with_restored_backups(skews in [-99..99_i64, -5..5_i64, -5..5_i64], steps in steps()) {
        play(true, skews, &steps);
    }
}
