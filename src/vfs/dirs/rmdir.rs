//! Removing a task's directory.

use super::{names, wipe};
use crate::commands::{Runner, Target, WriteKind};
use crate::model::error::optional;
use crate::model::history::change::Seq;
use crate::model::problem::Outcome;
use crate::model::{Kind, Result};
use crate::ops::history::undo::{Selection, undo};
use crate::platform::Thread;
use crate::tree::{self, Dir, Node};
use crate::vfs::callers::NamedProcess;
use crate::vfs::dialect::Dialect;
use crate::vfs::mount_state::MountState;
use crate::vfs::recent::activity::{StagedFile, is_recent};

/// What a process has unlinked in a directory, before its `rmdir`.
struct EarlierUnlinks {
    staged: Vec<StagedFile>,
    applied: Vec<Seq>,
}

pub fn rmdir(
    mount: &MountState,
    dialect: &dyn Dialect,
    thread: Thread,
    parent: &Dir,
    name: &str,
) -> Result<()> {
    let process = mount.callers.process(thread);
    let Node::Dir(dir) = names::find(mount, thread, parent, name)? else {
        return Err(Kind::NotDirectory.because(format!("{name} is not a directory"), "use rm"));
    };
    let path = dir.to_string();
    let unlinks = take_earlier_unlinks(mount, dialect, &process, &dir)?;
    let Some(task) = dir.live_task() else {
        // Only this last request may show that the removals before it were a wipe.
        if dir == Dir::Tasks {
            put_back(mount.runner(), &dir, &unlinks.applied)?;
        }
        return Err(wipe::refuse_fixed(mount, thread, &process, &path));
    };
    wipe::check(mount, thread, &process, &path)?;

    let removed = mount.callers.runner_for(thread).and_then(|runner| remove(&runner, &dir, &unlinks));
    match removed {
        Ok(Some(seq)) => {
            dialect.note_task_removed(mount.activity.lock().of(&process, mount.now()), seq, mount.now())
        }
        Ok(None) => {}
        Err(error) => {
            let reporter = mount.callers.reporter(thread, &error);
            return Err(reporter.report(Outcome::Refused, Target::new(path, Some(task.id)), error));
        }
    }
    Ok(())
}

fn take_earlier_unlinks(
    mount: &MountState,
    dialect: &dyn Dialect,
    process: &NamedProcess,
    dir: &Dir,
) -> Result<EarlierUnlinks> {
    let path = dir.to_string();
    let now = mount.now();
    let mut activity = mount.activity.lock();
    let recent = activity.of(process, now);
    let is_recursive = dialect.has_emptied(recent, dir, now);
    let staged = recent.staged.remove(&path).map(|unlinks| unlinks.files).unwrap_or_default();
    let applied = recent.applied.remove(&path).unwrap_or_default();
    recent.hidden.retain(|hidden, _| !hidden.starts_with(&format!("{path}/")));

    // `git apply` and `patch` prune the parent of a file that they delete, expecting this answer.
    let follows_single_unlink =
        staged.is_empty() && !is_recursive && is_recent(recent.unlinked_in.get(&path), now);
    if follows_single_unlink && *dir != Dir::Tasks {
        return Err(Kind::NotEmpty.because(format!("{path} is not empty"), "use rm -r"));
    }
    Ok(EarlierUnlinks { staged, applied })
}

/// Returns the removal's commit.
fn remove(runner: &Runner, dir: &Dir, unlinks: &EarlierUnlinks) -> Result<Option<Seq>> {
    put_back(runner, dir, &unlinks.applied)?;
    runner.transact(WriteKind::Durable, |tx| {
        for staged in unlinks.staged.iter().filter(|staged| staged.file.settled().is_scratch()) {
            optional(tree::unlink(tx, &staged.file))?;
        }
        tree::rmdir(tx, dir)?;
        Ok(tx.own_change())
    })
}

/// Undoes these commits. A file that has been saved again since stays as it is.
fn put_back(runner: &Runner, dir: &Dir, commits: &[Seq]) -> Result<()> {
    if commits.is_empty() {
        return Ok(());
    }
    runner.transact(WriteKind::Durable, |tx| {
        for seq in commits.iter().rev() {
            let _ = tx.attempt(|tx| undo(tx, &Selection::Seq(*seq)), Result::is_ok)?;
        }
        tx.set_summary("restored", format!("the files of {dir}"));
        Ok(())
    })
}
