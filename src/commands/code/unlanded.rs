//! The approved work that has yet to land.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use parking_lot::Mutex;
use serde::Serialize;

use super::code_of;
use crate::commands::{Command, Runner};
use crate::git::{Inspection, Objects, Repository, Uncommitted, Untracked};
use crate::model::Result;
use crate::model::code::{Depth, LeftBehind};
use crate::model::task::index_row::{TaskIndexRow, TaskMark};
use crate::ops::code::clues;
use crate::ops::task;
use crate::view::task::task_line::{TaskLine, TaskLines};
use crate::work::code::TIME_LIMIT;

/// Of the tasks that were approved and that `land` has not seen, those whose work the target still lacks.
pub struct ShowUnlanded<'s> {
    pub settled: &'s Mutex<SettledWork>,
    pub limit: usize,
}

/// The work that was found to have landed in some other way, or to have been deleted. git is not asked of it again
/// until a branch is made or loses a commit.
#[derive(Default)]
pub struct SettledWork {
    tips: HashSet<String>,
    /// The last commit of each branch.
    heads: HashMap<String, String>,
}

#[derive(Default, Serialize)]
pub struct UnlandedTasks {
    /// The highest number first.
    pub tasks: Vec<UnlandedTask>,
    pub has_more: bool,
}

#[derive(Serialize)]
pub struct UnlandedTask {
    pub task: TaskLine,
    pub left: LeftBehind,
    /// Whether its work tree still has uncommitted files.
    pub is_uncommitted: bool,
}

impl Command for ShowUnlanded<'_> {
    type Output = UnlandedTasks;

    fn run(self, runner: &Runner) -> Result<UnlandedTasks> {
        let mut found = UnlandedTasks::default();
        let (top, waiting) = runner.read(|reader| {
            let mut waiting = Vec::new();
            for id in reader.marked(&TaskMark::AwaitsLanding)?.into_iter().rev() {
                let row = task::lookup(reader, &id.to_string())?;
                waiting
                    .extend(reader.proof(&row)?.and_then(|proof| proof.left_behind).map(|left| (row, left)));
            }
            Ok((reader.caller.top.clone(), waiting))
        })?;
        let repository = Repository::at(&top).filter(|_| !waiting.is_empty());
        let mut settled = self.settled.lock();
        if let Some(repository) = &repository {
            let names = waiting.iter().flat_map(|(_, left)| left.branch.iter().chain(&left.not_on));
            settled.follow(repository, &names.collect());
        }
        let mut examined = 0;
        for (row, left) in waiting {
            let key = format!("{} {}", row.id, left.tip.as_deref().unwrap_or_default());
            if settled.tips.contains(&key) {
                continue;
            }
            if examined == self.limit {
                found.has_more = true;
                break;
            }
            examined += 1;
            let is_uncommitted =
                repository.as_ref().is_some_and(|repository| is_uncommitted(repository, &left));
            if !is_uncommitted && !is_off_target(runner, &row, &left)? {
                settled.tips.insert(key);
                continue;
            }
            let lines = runner.read(|reader| TaskLines::of_ids(reader, &[row.id]))?.0;
            found.tasks.extend(lines.into_iter().next().map(|task| UnlandedTask {
                task,
                left,
                is_uncommitted,
            }));
        }
        Ok(found)
    }
}

impl SettledWork {
    fn follow(&mut self, repository: &Repository, branches: &HashSet<&String>) {
        let objects = Objects::of(repository, Inspection::lasting(TIME_LIMIT));
        let mut heads = HashMap::from_iter(objects.refs(&["refs/heads"]).unwrap_or_default());
        heads.retain(|name, _| branches.contains(&name.trim_start_matches("refs/heads/").to_owned()));
        let has_only_grown = |(name, head): (&String, &String)| {
            self.heads.get(name).is_some_and(|old| {
                old == head || objects.merge_base(old, &[head]).is_ok_and(|base| base.as_ref() == Some(old))
            })
        };
        if !heads.iter().all(has_only_grown) {
            self.tips.clear();
        }
        self.heads = heads;
    }
}

/// What is uncommitted in the main work tree has no way to go, and soon is other work.
fn is_uncommitted(repository: &Repository, left: &LeftBehind) -> bool {
    let tree = left.tree.as_ref().filter(|_| left.uncommitted_files > 0);
    let Some(tree) = tree.and_then(|tree| repository.sibling(Path::new(tree))) else { return false };
    let branch = tree.checkout().branch;
    if branch != left.branch || branch == repository.main_branch() {
        return false;
    }
    let status = Uncommitted::of(&tree.top, Inspection::lasting(TIME_LIMIT), Untracked::Each);
    status.map_or(true, |status| !status.files.is_empty())
}

/// It is taken to be so unless git shows otherwise.
fn is_off_target(runner: &Runner, task: &TaskIndexRow, left: &LeftBehind) -> Result<bool> {
    let mut clues = runner.read(|reader| clues::of(reader, task, Depth::Place))?;
    // Its files may have been committed since.
    clues.source = left.branch.clone().filter(|_| left.uncommitted_files > 0);
    Ok(code_of(runner, &clues).is_none_or(|code| code.is_off_target() && !code.is_on_no_branch))
}
