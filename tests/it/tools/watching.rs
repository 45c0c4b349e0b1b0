//! inotify watchers are notified of a change, whoever made it.

use super::Background;
use crate::harness::Project;

fn watch(project: &Project, path: &str) -> Background {
    let script = format!("inotifywait -m -e modify,attrib --format 'told %w%f' .crumbs/{path}");
    let watcher = Background::start(project, &script);
    watcher.says("Watches established");
    watcher
}

#[test]
fn a_watcher_of_the_roster_is_told_of_a_change_by_any_mount_or_the_cli() {
    let project = Project::mounted();
    let other = project.sibling("other");
    for (changer, script) in
        [(&project, "mkdir tasks/1"), (&other, "mkdir tasks/2"), (&project, "crumbfs add Third")]
    {
        let watcher = watch(&project, "roster");
        changer.sh(script);
        watcher.says("told .crumbs/roster");
    }
}

#[test]
fn watchers_of_a_tasks_file_and_of_its_directory_are_told_of_a_change_elsewhere() {
    let project = Project::mounted();
    let other = project.sibling("other");
    project.task(1, "Title");
    project.sh("echo one > tasks/1/progress");
    let (file, folder) = (watch(&project, "tasks/1/progress"), watch(&project, "tasks/1"));
    other.sh("echo two > tasks/1/progress; echo new > tasks/1/plan");
    file.says("told");
    folder.says("told .crumbs/tasks/1/plan");
    let status = watch(&project, "tasks/1/status");
    project.cli("crumbfs done 1");
    status.says("told");
}

#[test]
fn notifying_a_watcher_of_owner_does_not_renew_the_lease() {
    let project = Project::mounted();
    project.task(1, "Title");
    let watcher = watch(&project, "tasks/1");
    // The mount is stopped so that the lease is read before any watcher is notified.
    let daemon = project.daemon.as_ref().unwrap().id();
    let script = format!(
        "trap 'kill -CONT {daemon}' EXIT; kill -STOP {daemon}; crumbfs --as alice claim 1 >/dev/null; crumbfs show 1 --json"
    );
    let before = project.json(&script);
    watcher.says("told .crumbs/tasks/1/owner");
    assert!(!before["claim"]["lease_expires"].is_null(), "{before}");
    assert_eq!(project.json("crumbfs show 1 --json")["claim"], before["claim"]);
}
