//! Signals, unmounts, and the loss of the store or the work tree.

use std::fs;

use super::{mounts, on_sqlite, wait_for_end};
use crate::harness::{Project, eventually};
use crate::tools::Background;

fn signal(project: &Project, name: &str) {
    project.cli(&format!("kill -{name} {}", project.daemon.as_ref().unwrap().id()));
}

fn half_way_through_a_save(project: &Project) -> Background {
    project.sh("echo old > context/k");
    let writer = Background::start(
        project,
        "cd .crumbs; exec 3> context/k; echo half >&3; echo inside; read; echo rest >&3 || echo told",
    );
    writer.says("inside");
    writer
}

#[test]
fn a_signal_unmounts_and_abandons_an_unfinished_save() {
    for name in ["TERM", "INT", "HUP"] {
        let mut project = Project::mounted();
        let mut writer = half_way_through_a_save(&project);
        signal(&project, name);
        wait_for_end(&mut project);
        writer.resume();
        writer.says("told");
        assert_eq!(project.cli("crumbfs cat context/k"), "old\n");
        assert!(project.cli("crumbfs errors").contains("abandoned"));
    }
}

#[test]
fn mount_replaces_a_killed_mount_even_from_inside_it() {
    let mut project = Project::mounted();
    let _writer = half_way_through_a_save(&project);
    let mut shell =
        Background::start(&project, "cd .crumbs/tasks; echo inside; read; crumbfs mount; echo status $?");
    shell.says("inside");
    project.kill();
    project.cli_refuses("cat .crumbs/roster", 1, "not connected");
    shell.resume();
    shell.says("status");
    assert!(shell.output().contains("status 0"), "{}", shell.output());
    assert_eq!((mounts(&project), project.read("context/k")), (1, "old\n".into()));
}

#[test]
fn unmount_ends_the_mount_with_a_shell_inside() {
    let mut project = Project::mounted();
    let _writer = half_way_through_a_save(&project);
    assert!(project.sh("crumbfs unmount").starts_with("Unmounted"));
    wait_for_end(&mut project);
    assert!(project.cli("crumbfs unmount").starts_with("Nothing is mounted"));
    assert_eq!(project.cli("crumbfs cat context/k"), "old\n");
}

#[test]
fn a_stopped_mount_is_named_and_can_be_replaced() {
    let mut project = Project::mounted();
    signal(&project, "STOP");
    let output = project.run_in(&project.top, "timeout -s KILL 60 crumbfs mount");
    assert!(String::from_utf8_lossy(&output.stderr).contains("does not answer"), "{output:?}");
    project.cli("crumbfs unmount; crumbfs mount");
    signal(&project, "CONT");
    assert!(project.daemon.take().unwrap().wait().unwrap().success());
    assert_eq!(project.sh("echo v > context/k; cat context/k"), "v\n");
}

#[test]
fn a_mount_that_ends_never_takes_a_newer_one_with_it() {
    // The kernel gives the next mount the device number that the last one gave up.
    for _ in 0..5 {
        let (mut old, mut new) = (Project::mounted(), Project::unmounted());
        signal(&old, "STOP");
        old.cli("crumbfs unmount");
        new.mount();
        signal(&old, "CONT");
        wait_for_end(&mut old);
        assert_eq!(mounts(&new), 1);
    }
}

#[test]
fn a_mount_whose_store_is_deleted_refuses_writes_and_ends() {
    let mut project = on_sqlite();
    project.sh("echo old > context/k");
    project.cli("rm .git/crumbfs/store.db; if echo new > .crumbs/context/k; then exit 1; fi");
    wait_for_end(&mut project);
    assert_eq!(project.cli("crumbfs mount >/dev/null; ls .crumbs/context"), "");
}

fn check_replacement(before_replacing: impl FnOnce(&mut Project)) {
    let mut project = on_sqlite();
    project.sh("echo backed-up > context/k");
    let store = rusqlite::Connection::open(project.store()).unwrap();
    store.execute("VACUUM INTO ?1", [project.top.join("backup").to_str()]).unwrap();
    drop(store);
    let backup = rusqlite::Connection::open(project.top.join("backup")).unwrap();
    backup.execute_batch("PRAGMA journal_mode = WAL").unwrap();
    drop(backup);
    project.sh("for n in {1..40}; do seq 500 > context/later$n; done; echo later > context/k");
    before_replacing(&mut project);
    project.cli("mv backup .git/crumbfs/store.db; crumbfs mount; crumbfs doctor >&2");
    assert_eq!(project.sh("ls context; cat context/k"), "k\nbacked-up\n");
    project.sh("echo again > context/k");
    project.kill();
    assert_eq!(project.cli("crumbfs unmount >&2; crumbfs doctor >&2; crumbfs cat context/k"), "again\n");
}

#[test]
fn a_backup_moved_over_a_mounted_store_is_served_as_it_was() {
    check_replacement(|_| ());
}

#[test]
fn a_backup_moved_over_the_store_of_a_killed_mount_is_served_as_it_was() {
    check_replacement(Project::kill);
}

#[test]
fn a_copy_of_a_crashed_stores_folder_keeps_every_save() {
    let mut project = on_sqlite();
    project.sh("echo kept > context/k");
    project.kill();
    assert_eq!(project.cli("cp -a .git/crumbfs copy; crumbfs --db copy/store.db cat context/k"), "kept\n");
}

#[test]
fn a_mount_ends_when_its_work_tree_is_gone() {
    let project = Project::mounted();
    let mut other = project.sibling("other");
    fs::remove_dir_all(other.top.join(".git")).unwrap();
    wait_for_end(&mut other);
}

#[test]
fn git_removes_a_linked_worktree_that_has_its_own_mount() {
    let project = on_sqlite();
    project.cli("git commit -q --allow-empty -m first; git worktree add -q ../linked");
    let linked = Project::inside(project.scratch.clone(), "linked", None);
    linked.cli("crumbfs mount; mkdir .crumbs/tasks/1; echo kept > .crumbs/tasks/1/progress");
    assert_eq!(project.commits_of("cd $TOP; git worktree remove ../linked"), 0);
    assert!(!linked.top.exists());
    eventually("the unmount", || mounts(&linked) == 0);
    assert_eq!(project.read("tasks/1/progress"), "kept\n");
}
