//! Listing what can be got back, and getting it back.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::keeping::{Taker, take_for};
use crate::commands::{Command, Runner};
use crate::git::{Inspection, Repository};
use crate::model::time::Time;
use crate::model::work::{SnapshotId, WorkPath};
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::task;
use crate::platform::paths;
use crate::view::resume::clues_to_work;
use crate::view::work::recoverable::Recoverable;
use crate::work::WorkSite;
use crate::work::recovering::{self, RecoveryReport, RecoveryRequest, Wanted};
use crate::work::survey::Survey;
use crate::work::task_trees::{TaskClues, tree_of_task};

const LISTED: usize = 10;

#[derive(Args)]
pub struct Recover {
    /// A task's number or alias, and then any files or folders to limit it to [default: list what there is]
    #[arg(value_name = "TASK|PATH")]
    pub words: Vec<OsString>,
    /// Take this snapshot, in place of a task's last work
    #[arg(long, value_name = "N", conflicts_with = "from")]
    pub snapshot: Option<SnapshotId>,
    /// Take another work tree as it is now, in place of a task's last work
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// Replace a file that has changed here, and do not merge with it. A snapshot keeps what it replaces
    #[arg(long)]
    pub overwrite: bool,
    /// Show what it would do, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// List at most this many snapshots
    #[arg(short = 'n', long, default_value_t = LISTED, conflicts_with_all = ["words", "snapshot", "from"])]
    pub limit: usize,
}

impl Recover {
    pub fn of_task(task: TaskId) -> Self {
        let words = vec![task.to_string().into()];
        Self { words, snapshot: None, from: None, overwrite: false, dry_run: false, limit: LISTED }
    }

    pub fn only_lists(&self) -> bool {
        self.words.is_empty() && self.snapshot.is_none() && self.from.is_none()
    }

    /// `here` is the caller's directory. The store is opened only to find a task.
    pub fn run_in(
        self,
        workspace: &Workspace,
        here: &Path,
        now: Time,
        open_store: impl FnOnce() -> Result<Runner>,
    ) -> Result<RecoveryReport> {
        let mut words = self.words.iter();
        let wanted = match (self.snapshot, &self.from) {
            (Some(id), _) => Wanted::Snapshot(id),
            (None, Some(folder)) => {
                let folder = paths::resolve(&here.join(folder));
                let around = folder.ancestors().find_map(Repository::at).filter(|_| folder.exists());
                Wanted::Worktree(around.map_or(folder, |found| found.top).to_string_lossy().into_owned())
            }
            (None, None) => {
                let name = words.next().map(|name| name.to_string_lossy()).unwrap_or_default();
                Wanted::Task(clues_of(&name, open_store())?)
            }
        };
        let paths = words.map(|path| inside(&workspace.repository.top, here, Path::new(path)));
        let request = RecoveryRequest {
            wanted,
            paths: paths.collect::<Result<_>>()?,
            overwrite: self.overwrite,
            dry_run: self.dry_run,
        };

        let before = workspace.try_to_take(now);
        let report = workspace.read(Inspection::unhurried(), |site| recovering::recover(site, &request));
        // This shows later recoveries which versions the work tree has had.
        workspace.try_to_take(now);
        Ok(RecoveryReport { before, ..report? })
    }
}

/// A sandbox may be kept from the store. The snapshots alone can then find a task by its number.
fn clues_of(name: &str, runner: Result<Runner>) -> Result<TaskClues> {
    let clues =
        runner.and_then(|runner| runner.read(|reader| clues_to_work(reader, &task::lookup(reader, name)?)));
    match (clues, TaskId::from_canonical(name.trim_start_matches('#'))) {
        (Err(error), Some(task)) if error.kind.is_system_failure() => {
            Ok(TaskClues { task, trees: Vec::new(), breadcrumb: None, other_machine: None })
        }
        (Err(error), None) if !error.kind.is_system_failure() => {
            let fix = "name a task first, or for a file run `crumbfs recover --snapshot N PATH`; `crumbfs recover` lists them";
            Err(Error { fix: fix.to_owned(), ..error })
        }
        (clues, _) => clues,
    }
}

/// The last name is not followed, since the file may itself be a link.
fn inside(top: &Path, here: &Path, typed: &Path) -> Result<WorkPath> {
    let whole = here.join(typed);
    let resolved = match (whole.parent(), whole.components().next_back()) {
        (Some(folder), Some(Component::Normal(name))) => paths::resolve(folder).join(name),
        _ => paths::resolve(&whole),
    };
    let inside = resolved.strip_prefix(top).map_err(|_| {
        let cause = format!("{} is outside this work tree", text::quote(&typed.to_string_lossy()));
        Kind::Invalid.because(cause, "give its path as it would be here")
    })?;
    Ok(inside.iter().fold(WorkPath::default(), |path, name| path.join(name.as_encoded_bytes())))
}

impl Workspace {
    /// Returns the snapshot that has the work tree as it is. In a sandbox none can be taken, but a hook has just taken
    /// one, and `recover` replaces no file that is not kept.
    fn try_to_take(&self, now: Time) -> Option<SnapshotId> {
        if !self.folder.is_on() {
            return None;
        }
        let take = |site: &WorkSite| {
            take_for(site, &Taker { at: now, ..Taker::default() }, &site.tree())?;
            site.snapshots.last_of(&site.tree())
        };
        Some(self.write(Inspection::unhurried(), take).ok()??.id)
    }

    pub fn list(&self, limit: usize, now: Time) -> Result<Recoverable> {
        self.read(Inspection::unhurried(), |site| Recoverable::load(site, None, limit, now))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListRecoverable {
    /// Only this task's
    #[serde(rename = "task_id")]
    pub task: Option<String>,
}

impl Command for ListRecoverable {
    type Output = Recoverable;

    fn run(self, runner: &Runner) -> Result<Recoverable> {
        let task = match &self.task {
            Some(name) => Some(runner.read(|reader| task::lookup(reader, name))?.id),
            None => None,
        };
        let git = Inspection::lasting(Duration::from_secs(30));
        Workspace::of(runner)?.read(git, |site| Recoverable::load(site, task, LISTED, runner.now()))
    }
}

/// For the task's page on the board.
pub struct ShowTaskWork {
    pub task: TaskId,
    pub snapshots: usize,
}

#[derive(Default, Serialize)]
pub struct TaskWork {
    /// Its work tree, unless that is gone.
    pub tree: Option<String>,
    /// What is uncommitted there, each with `new`, `changed` or `deleted`.
    pub uncommitted: Vec<(&'static str, WorkPath)>,
    pub recoverable: Recoverable,
}

impl Command for ShowTaskWork {
    type Output = TaskWork;

    fn run(self, runner: &Runner) -> Result<TaskWork> {
        let Ok(workspace) = Workspace::of(runner) else { return Ok(TaskWork::default()) };
        let (clues, is_outstanding) = runner.read(|reader| {
            let task = task::lookup(reader, &self.task.to_string())?;
            Ok((clues_to_work(reader, &task)?, task.is_outstanding()))
        })?;
        workspace.read(Inspection::lasting(Duration::from_secs(3)), |site| {
            let recoverable = Recoverable::load(site, Some(self.task), self.snapshots, runner.now())?;
            let mut work = TaskWork { recoverable, ..TaskWork::default() };
            // What is uncommitted after a task has closed is some other task's.
            let tree = tree_of_task(site, &clues)?.filter(|_| is_outstanding);
            let Some(there) = tree.and_then(|tree| site.at(&tree)) else { return Ok(work) };
            work.tree = Some(there.tree());
            for (path, version) in &Survey::new(site).state_of(&there)?.files {
                let change = match (&version.base, &version.file) {
                    (None, _) => "new",
                    (Some(_), Some(_)) => "changed",
                    (Some(_), None) => "deleted",
                };
                work.uncommitted.push((change, path.clone()));
            }
            Ok(work)
        })
    }
}
