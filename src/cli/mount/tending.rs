//! Keeping mounts in order while agents work, so that no agent has to.

use std::path::Path;
use std::time::Duration;

use super::MountArguments;
use crate::cli::globals::Globals;
use crate::cli::project::Project;
use crate::commands::session::IsTreeInUse;
use crate::fuse::{self, Health};
use crate::git::Repository;
use crate::model::task::name::MOUNT_POINT;
use crate::model::{Kind, Result};
use crate::platform::mounting;

/// git may still be making a worktree this long after it has listed it.
const CHECKOUT_TIME: Duration = Duration::from_secs(60);

const HEALTH_TIMEOUT: Duration = Duration::from_millis(300);
const STUCK_AFTER: Duration = Duration::from_secs(3);

/// Mounts unless the store is mounted. It fails with [`Kind::Locked`] if a mount is there and does not answer.
pub fn mount(project: &Project) -> Result<()> {
    match fuse::health_within(&project.mount_point, STUCK_AFTER) {
        Health::Unresponsive => {
            Err(Kind::Locked.because("the mount does not answer", "run `crumbfs unmount`"))
        }
        health if super::serves(project, &health) => Ok(()),
        _ => MountArguments::default().start_daemon(project).map(drop),
    }
}

/// Replaces a mount that has died or is too old for the store. With `if_absent`, it also mounts where there is none.
pub fn heal(project: &Project, if_absent: bool) -> Result<()> {
    let is_due = match fuse::health_within(&project.mount_point, HEALTH_TIMEOUT) {
        Health::Absent => if_absent,
        Health::Dead => true,
        Health::Answers(_) => fuse::is_too_old(&project.mount_point),
        Health::Unresponsive => false,
    };
    if !is_due {
        return Ok(());
    }
    if fuse::check_available(false).is_ok() && MountArguments::default().start_daemon(project).is_ok() {
        return Ok(());
    }
    guard(project)
}

/// The same for another work tree of the project's repository, if `top` is the top of one.
pub fn heal_sibling(globals: &Globals, project: &Project, top: &Path) -> Result<()> {
    match sibling_at(globals, project, top)? {
        Some(sibling) => heal(&sibling, true),
        None => Ok(()),
    }
}

/// An agent can make a worktree and write in it with no hook running there.
pub fn guard_new_worktrees(globals: &Globals, project: &Project) -> Result<()> {
    let Some(repository) = &project.repository else { return Ok(()) };
    let Some(changed) = repository.worktrees_changed_at() else { return Ok(()) };
    let side_files = project.side_files();
    if side_files.worktrees_guarded_at().is_some_and(|guarded| changed + CHECKOUT_TIME < guarded) {
        return Ok(());
    }
    let mut tops = repository.work_trees();
    tops.retain(|top| *top != project.top);
    let mounts = mounting::mounts();
    for top in tops {
        let path = top.join(MOUNT_POINT);
        if mounts.iter().any(|mounted| mounted.path == path) || fuse::has_guards(&path) {
            continue;
        }
        if let Some(sibling) = sibling_at(globals, project, &top)? {
            guard(&sibling)?;
        }
    }
    side_files.note_worktrees_guarded();
    Ok(())
}

/// A host cannot remove a worktree that has a mount in it. `except` is the id of a session that is leaving it.
pub fn unmount_unless_used(project: &Project, except: Option<&str>) -> Result<()> {
    project.check_mount_point()?;
    let is_worktree = project.repository.as_ref().is_some_and(Repository::is_linked_worktree);
    if is_worktree && !project.open_quietly()?.run(IsTreeInUse { except })? {
        fuse::end(&project.mount_point)?;
    }
    Ok(())
}

pub fn guard(project: &Project) -> Result<()> {
    project.guard(project.open_quietly().ok().as_ref())
}

fn sibling_at(globals: &Globals, project: &Project, top: &Path) -> Result<Option<Project>> {
    if top == project.top {
        return Ok(None);
    }
    let other = Project::around(globals, top, None)?;
    let is_sibling = other.top == top && other.shares_repository_with(project);
    Ok(if is_sibling { Some(other) } else { None })
}
