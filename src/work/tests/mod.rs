//! Snapshots of real git repositories, with no mount, no store and a clock that the test moves.

mod bounds;
mod losses;
mod model;
mod recoveries;
mod repositories;

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;

use tempfile::TempDir;

use super::recovering::{self, RecoveryOutcome, RecoveryReport, RecoveryRequest, Wanted};
use super::taking::{self, Taken, Taker};
use super::task_trees::TaskClues;
use super::*;
use crate::model::time::{Span, Time};
use crate::model::work::{Loss, SnapshotId, SnapshotMoment};
use crate::model::{Result, TaskId};
use crate::platform::{self, paths};

/// A session at work on a task, in one work tree.
#[derive(Clone)]
struct Worker {
    scratch: Rc<TempDir>,
    top: PathBuf,
    name: &'static str,
    task: u64,
    clock: Rc<Cell<Time>>,
}

impl Worker {
    fn in_empty_repository() -> Self {
        let scratch = Rc::new(TempDir::new().unwrap());
        let top = paths::canonical(scratch.path()).unwrap().join("main");
        fs::create_dir(&top).unwrap();
        // The commits of a test are all older than its snapshots.
        let clock = Rc::new(Cell::new(platform::now().plus(Span::minutes(60))));
        let worker = Self { scratch, top, name: "alice", task: 1, clock };
        worker.sh("git init -q -b main");
        worker
    }

    /// `a` and `src/b` have the lines 1 to 9.
    fn new() -> Self {
        let worker = Self::in_empty_repository();
        worker.sh("mkdir src; seq 9 > a; seq 9 > src/b; git add -A; git commit -qm First");
        worker
    }

    fn named(&self, name: &'static str) -> Self {
        Self { name, ..self.clone() }
    }

    fn in_new_worktree(&self, name: &'static str) -> Self {
        self.sh(&format!("git worktree add -q ../{name}"));
        Self { top: self.top.with_file_name(name), ..self.named(name) }
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(&self.top).env("HOME", self.scratch.path());
        for role in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        shell.env("GIT_CONFIG_GLOBAL", self.scratch.path().join(".gitconfig"));
        let output = shell.env("GIT_ALLOW_PROTOCOL", "file").output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn folder(&self) -> SnapshotFolder {
        let common = Repository::at(&self.top).unwrap().common;
        SnapshotFolder { path: common.join("crumbfs/snapshots"), home: None }
    }

    fn with_site<T>(&self, work: impl FnOnce(&WorkSite) -> Result<T>) -> Result<T> {
        let folder = self.folder();
        let repository = Repository::at(&self.top).unwrap();
        work(&WorkSite {
            repository,
            folder: &folder,
            snapshots: &folder.open()?,
            git: Inspection::unhurried(),
        })
    }

    fn advance(&self, span: Span) -> Time {
        self.clock.set(self.clock.get().plus(span));
        self.clock.get()
    }

    fn look(&self, moment: SnapshotMoment, call: Option<&str>) -> Taken {
        let taker = Taker {
            at: self.advance(Span(1)),
            moment,
            session_key: Some(self.name.to_owned()),
            session: Some(self.name.to_owned()),
            tasks: Some(Vec::from_iter(TaskId::new(self.task))),
            call_tasks: Vec::from_iter(TaskId::new(self.task)),
            call: call.map(str::to_owned),
        };
        self.with_site(|site| taking::take(site, &taker)).unwrap()
    }

    /// A tool call between its two hooks. Returns the losses that they notice.
    #[track_caller]
    fn call(&self, script: &str) -> Vec<Loss> {
        let mut noticed = self.look(SnapshotMoment::BetweenCalls, None).losses;
        self.sh(script);
        noticed.extend(self.look(SnapshotMoment::AfterCall, Some(script)).losses);
        noticed.into_iter().map(|noticed| noticed.loss).collect()
    }

    /// The same, as the names of the lost files.
    #[track_caller]
    fn loses(&self, script: &str) -> String {
        let paths = self.call(script).into_iter().flat_map(|loss| loss.paths);
        crate::model::text::join(paths, " ")
    }

    fn last_snapshot(&self) -> SnapshotId {
        self.with_site(|site| site.snapshots.last_of(&site.tree())).unwrap().unwrap().id
    }

    fn try_to_recover(&self, request: &RecoveryRequest) -> Result<RecoveryReport> {
        self.look(SnapshotMoment::BetweenCalls, None);
        let report = self.with_site(|site| recovering::recover(site, request));
        self.look(SnapshotMoment::BetweenCalls, None);
        report
    }

    #[track_caller]
    fn recover(&self, wanted: Wanted) -> RecoveryReport {
        self.try_to_recover(&request(wanted)).unwrap()
    }

    #[track_caller]
    fn recover_task(&self) -> RecoveryReport {
        self.recover(self.its_task())
    }

    fn its_task(&self) -> Wanted {
        let task = TaskId::new(self.task).unwrap();
        Wanted::Task(TaskClues { task, trees: Vec::new(), breadcrumb: None, other_machine: None })
    }

    /// Every file with its mode and its bytes, in a form that two work trees can be compared by.
    fn files(&self) -> Vec<(PathBuf, u32, String)> {
        let walk = walkdir::WalkDir::new(&self.top).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git").map(|entry| entry.unwrap());
        let describe = |entry: walkdir::DirEntry| {
            let mode = platform::files::mode_of(&entry.path().symlink_metadata().unwrap());
            let bytes = if mode.is_link() {
                platform::files::link_bytes(entry.path())
            } else {
                fs::read(entry.path())
            };
            (
                entry.path().strip_prefix(&self.top).unwrap().to_owned(),
                mode.0,
                bytes.unwrap().escape_ascii().to_string(),
            )
        };
        entries.filter(|entry| !entry.file_type().is_dir()).map(describe).collect()
    }
}

fn request(wanted: Wanted) -> RecoveryRequest {
    RecoveryRequest { wanted, paths: Vec::new(), overwrite: false, dry_run: false }
}

fn outcomes(report: &RecoveryReport) -> Vec<(String, RecoveryOutcome)> {
    report.files.iter().map(|file| (file.path.to_string(), file.outcome)).collect()
}

/// Work of every kind.
const ALL_KINDS: &str = r#"
    echo edited >> a; rm src/b; mkdir -p new/deep
    printf 'crlf\r\nno newline' > new/deep/text; printf '\0\377\1' > new/binary; : > new/empty
    echo run > new/script; chmod 755 new/script; echo private > new/key; chmod 600 new/key
    ln -s ../a new/link; ln -s /nowhere new/dangling
    for name in 'two words' $'line\nbreak' -dash '*' ':(top)x' 'é"\' $'latin\xe9'; do echo "$name" > "./$name"; done
"#;
