//! Refusing a process that is deleting recursively from `tasks/`, the root or above.

use crate::commands::Target;
use crate::model::problem::Outcome;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result};
use crate::platform::{Pid, Thread};
use crate::tree::Dir;
use crate::vfs::callers::NamedProcess;
use crate::vfs::mount_state::MountState;
use crate::vfs::recent::activity::{RecentActivity, is_recent};

/// For a path that may be removed on its own.
pub fn check(mount: &MountState, thread: Thread, process: &NamedProcess, path: &str) -> Result<()> {
    if is_wiping(&mut mount.activity.lock(), process, path, mount.now()) {
        return Err(refuse(mount, thread, process, path, "this looks like a wipe of the whole tree"));
    }
    Ok(())
}

/// For a path that can never be removed. This attempt alone shows that a wipe is under way.
pub fn refuse_fixed(mount: &MountState, thread: Thread, process: &NamedProcess, path: &str) -> Error {
    refuse(mount, thread, process, path, &format!("{path} cannot be removed"))
}

fn is_wiping(activity: &mut RecentActivity, process: &NamedProcess, path: &str, now: Time) -> bool {
    let is_walking_from_above = activity.has_dir_open(process, |open| {
        open.dir == Dir::Tasks || open.dir == Dir::Root && open.listing.is_some()
    });
    let recent = activity.of(process, now);
    if is_walking_from_above || is_recent(recent.wiping.as_ref(), now) {
        return true;
    }
    // The listings of callers that cannot be seen show nothing, because they may be anyone's.
    if process.pid == Pid::UNSEEN {
        return false;
    }
    // Listing only the root does not lead to a task: Python does that for its imports.
    let has_listed_parent = !path.starts_with("tasks/") || recent.has_listed(&Dir::Tasks, now);
    recent.has_listed(&Dir::Root, now) && has_listed_parent
}

/// Only the first refusal of a wipe goes into `errors`.
fn refuse(mount: &MountState, thread: Thread, process: &NamedProcess, path: &str, cause: &str) -> Error {
    let fix = "remove tasks one by one, with `rm -r tasks/N`; `crumbfs unmount` ends the mount";
    let error = Kind::Forbidden.because(cause, fix);
    let now = mount.now();
    let last_refused = mount.activity.lock().of(process, now).wiping.replace(now);
    if is_recent(last_refused.as_ref(), now) {
        return error;
    }
    mount.callers.reporter(thread, &error).report(Outcome::Refused, Target::new(path.to_owned(), None), error)
}
