//! Finding a name in a directory, making one, and refusing one.

use crate::commands::{Target, WriteKind};
use crate::model::problem::Outcome;
use crate::model::task::name::may_be_scratch;
use crate::model::{Error, Result};
use crate::platform::Thread;
use crate::tree::{self, Dir, Node};
use crate::vfs::mount_state::MountState;

pub fn find(mount: &MountState, thread: Thread, dir: &Dir, name: &str) -> Result<Node> {
    // What needs no store is found without it, so `errors` can be reached when the store cannot.
    if let Some(fixed) = dir.fixed_child(name) {
        return Ok(Node::Dir(fixed));
    }
    if let Ok(file) = tree::file_in(dir, name) {
        return Ok(Node::File(file));
    }
    // `@alice` can mean another task in each session.
    if name.starts_with('@') {
        let pid = mount.callers.pid(thread);
        let (_, found) = mount.callers.trace_and_read(pid, |reader| tree::child(reader, dir, name))?;
        return found;
    }
    mount.read_store(|reader| tree::child(reader, dir, name))
}

pub fn mkdir(mount: &MountState, thread: Thread, dir: &Dir, name: &str) -> Result<Dir> {
    let runner = mount.callers.runner_for(thread);
    let made = runner.and_then(|runner| runner.transact(WriteKind::Durable, |tx| tree::mkdir(tx, dir, name)));
    made.map(Dir::Task).map_err(|error| refuse(mount, thread, dir, name, error))
}

pub fn path_in(dir: &Dir, name: &str) -> String {
    if *dir == Dir::Root { name.to_owned() } else { format!("{dir}/{name}") }
}

/// Puts the refusal in `errors` if anyone should hear of it, and returns it.
pub fn refuse(mount: &MountState, thread: Thread, dir: &Dir, name: &str, error: Error) -> Error {
    let runner = mount.callers.reporter(thread, &error);
    // Editors probe for places to put scratch files, and cope with a refusal.
    let may_be_probe = may_be_scratch(name) && !error.kind.is_system_failure();
    // But for an agent's file tool, `f.tmp.1` or `f.1.tmp` is the whole save.
    let is_agents_save = runner.caller().session.is_some() && name.contains(".tmp");
    if may_be_probe && !is_agents_save {
        return error;
    }
    let target = Target::new(path_in(dir, name), dir.live_task().map(|task| task.id));
    runner.report(Outcome::Refused, target, error)
}
