//! Finding the trackers and plans in a project.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::{self, Files};
use super::{backlog, is_archived, is_named};

const TRACKERS: [&str; 3] = [".beads", ".taskmaster/tasks", ".cursor/plans"];
/// A project may have other things under these names, so each counts only with a `tasks.md` below it.
const PLAN_FOLDERS: [&str; 3] = ["specs", ".kiro", "openspec"];
const PLAN_FILES: [&str; 5] = ["todo.md", "tasks.md", "plan.md", "task_plan.md", "prd.json"];

/// The paths to import, from `top`. Nothing is read yet, so any may still be refused.
pub fn sources_in(top: &Path) -> Vec<PathBuf> {
    let trackers = TRACKERS.iter().map(|name| top.join(name)).filter(|folder| folder.is_dir());
    let backlog = backlog::find(top, &mut Files::default()).ok().flatten().map(|project| project.top);
    // At the top itself, any folder named `tasks` or `drafts` with a page in it would pass.
    let backlog = backlog.filter(|folder| folder != top);
    let has_plan = |folder: &PathBuf| {
        let all = files::under(folder, 3).unwrap_or_default();
        all.iter().any(|file| is_named(file, "tasks.md") && !is_archived(file, folder))
    };
    let folders = PLAN_FOLDERS.iter().map(|name| top.join(name)).filter(has_plan);
    let mut plans =
        Vec::from_iter(fs::read_dir(top).into_iter().flatten().flatten().map(|entry| entry.path()));
    plans.retain(|path| PLAN_FILES.iter().any(|name| is_named(path, name)) && path.is_file());
    plans.sort();
    let all = trackers.chain(backlog).chain(folders).chain(plans);
    all.map(|path| path.strip_prefix(top).unwrap_or(&path).to_owned()).collect()
}
