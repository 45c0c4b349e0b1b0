//! The life cycle of a mount: starting, ending, dying and being replaced.

mod ending;
mod losing;
mod starting;
mod users;

use std::fs;
use std::process::Command;

use crate::harness::Project;

/// A mounted SQLite store.
pub fn on_sqlite() -> Project {
    let mut project = Project::empty();
    project.mount();
    project
}

/// How many mounts lie on the project's mount point.
fn mounts(project: &Project) -> usize {
    fs::read_to_string("/proc/self/mounts").unwrap().matches(&format!(" {} ", project.root.display())).count()
}

/// Waits for the foreground mount's process to end by itself, with success.
#[track_caller]
fn wait_for_end(project: &mut Project) {
    let daemon = project.daemon.as_mut().unwrap();
    crate::harness::eventually("the mount's end", || daemon.try_wait().unwrap().is_some());
    assert!(daemon.wait().unwrap().success());
    assert_eq!(mounts(project), 0);
}

/// A command that runs the rest of its arguments as root.
pub fn as_root(project: &Project) -> Command {
    if rustix::process::geteuid().is_root() {
        return project.command("env");
    }
    let mut sudo = project.command("sudo");
    sudo.args(["-n", "env"]);
    sudo
}
