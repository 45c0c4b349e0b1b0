//! Removing one task, and wipes that must remove nothing.

use crate::harness::{Project, eventually};

fn filled() -> Project {
    let project = Project::mounted();
    for number in [4, 42, 420] {
        project.task(number, "Title");
        project.sh(&format!(
            "cd tasks/{number}; echo p > progress; echo k > plan; echo n > notes; echo 1h > estimate"
        ));
    }
    project.sh("echo v > context/free; echo fact > memory/a.md");
    project
}

fn check_removal(remove: impl FnOnce(&Project)) {
    let project = filled();
    let head = project.head();
    remove(&project);
    assert_eq!(project.head(), head + 1, "{}", project.read("log"));
    assert_eq!(project.sh("ls tasks; cd archive/42; cat status notes estimate"), "4\n420\ndone\nn\n1h\n");
    assert_eq!(project.sh("echo context/*progress"), "context/task_#420_progress context/task_#4_progress\n");
    project.sh("mv archive/42 tasks/");
    assert_eq!(project.sh("cat tasks/42/progress tasks/42/plan"), "p\nk\n");
}

macro_rules! removers {
    ($($name:ident => $script:expr;)*) => {
        $(#[test] fn $name() { check_removal(|project| drop(project.sh($script))); })*
    };
}

removers! {
    rm_removes_a_task_in_one_commit => "rm -r tasks/42";
    busybox_rm_removes_a_task_in_one_commit => "busybox rm -r tasks/42";
    rmdir_removes_a_task_in_one_commit => "rmdir tasks/42";
    mv_archives_a_task_in_one_commit => "mv tasks/42 archive/";
    find_removes_a_task_in_one_commit => "find tasks/42 -delete";
    python_removes_a_task_in_one_commit => "cd $TOP; python3 -c 'import shutil; shutil.rmtree(\".crumbs/tasks/42\")'";
    python_inside_the_mount_removes_a_task_in_one_commit => "python3 -c 'import shutil; shutil.rmtree(\"tasks/42\")'";
    python_removes_a_task_after_it_has_listed_the_root => "python3 -c 'import os, shutil; os.listdir(); shutil.rmtree(\"tasks/42\")'";
    node_removes_a_task_in_one_commit => "node -e 'fs.rmSync(\"tasks/42\", { recursive: true })'";
    node_on_its_thread_pool_removes_a_task_in_one_commit => "node -e 'fs.promises.rm(\"tasks/42\", { recursive: true })'";
}

#[test]
fn rust_removes_a_task_in_one_commit() {
    check_removal(|project| std::fs::remove_dir_all(project.root.join("tasks/42")).unwrap());
}

#[test]
fn deleting_only_a_tasks_files_deletes_its_keys_and_keeps_the_rest() {
    let project = filled();
    project.sh("find tasks/42 -type f -delete");
    eventually("the keys' deletion", || !project.root.join("tasks/42/plan").exists());
    assert_eq!(project.sh("cd tasks/42; test ! -e progress; cat task.md notes | tail -2"), "Title\nn\n");
}

#[test]
fn a_refused_removal_changes_nothing() {
    let project = filled();
    project.sh("echo 42 > tasks/4/parent");
    let head = project.head();
    project.refuses("rm -r tasks/42", "busy");
    project.refuses("busybox rm -r tasks/42", "busy");
    wait_for_staged_unlinks(&project);
    assert_eq!((project.head(), project.read("tasks/42/progress")), (head + 2, "p\n".into()));
}

/// Waits until all staged unlinks have expired, by staging one more and waiting for that. Makes two commits.
fn wait_for_staged_unlinks(project: &Project) {
    project.sh("echo x > tasks/420/marker; find tasks/420 -name marker -delete");
    eventually("a staged unlink's end", || !project.root.join("tasks/420/marker").exists());
}

fn check_wipe(script: &str) {
    let project = filled();
    let head = project.head();
    let output = project.run_in(&project.top, script);
    assert!(!output.status.success(), "{output:?}");
    wait_for_staged_unlinks(&project);
    assert_eq!(project.head(), head + 2, "{}", project.read("log"));
}

macro_rules! wipes {
    ($($name:ident => $script:expr;)*) => { $(#[test] fn $name() { check_wipe($script); })* };
}

wipes! {
    rm_of_the_mount_point_changes_nothing => "rm -rf .crumbs";
    rm_of_everything_in_the_mount_changes_nothing => "rm -rf .crumbs/*";
    rm_of_the_tasks_directory_changes_nothing => "rm -rf .crumbs/tasks";
    busybox_rm_of_the_mount_point_changes_nothing => "busybox rm -rf .crumbs";
    find_delete_from_the_root_changes_nothing => "find .crumbs -delete";
    find_delete_from_the_tasks_directory_changes_nothing => "find .crumbs/tasks -delete";
    a_wipe_by_python_changes_nothing => "python3 -c 'import shutil; shutil.rmtree(\".crumbs\", ignore_errors=True); exit(1)'";
    a_wipe_of_the_tasks_directory_by_python_changes_nothing => "python3 -c 'import shutil; shutil.rmtree(\".crumbs/tasks\")'";
    a_wipe_by_node_changes_nothing => "node -e 'fs.rmSync(\".crumbs\", { recursive: true, force: true })'";
}

#[test]
fn git_clean_and_git_stash_pass_over_the_mount_quietly() {
    let project = filled();
    let head = project.head();
    project.cli("git commit -q --allow-empty -m first");
    for git in
        ["git clean -fdx", "git -C . -c a.b=c clean -fdX", "git stash -a -q; git stash pop -q; rm junk"]
    {
        let printed = project.cli(&format!("touch junk; {{ {git}; }} 2>&1; rm -f junk"));
        assert!(printed.lines().count() <= 2 && !printed.contains("warning"), "{git}: {printed}");
    }
    for paths in [".", "-- .crumbs", "-- '*'", "-- .crumbs/tasks/42"] {
        project.cli(&format!("touch junk; git stash push -a {paths} && git stash pop; rm -f junk"));
    }
    assert_eq!(project.cli("{ git clean -ffdx 2>&1 || test $? = 1; } | grep -c .crumbs"), "1\n");
    project.sh("test ! -e .git");
    wait_for_staged_unlinks(&project);
    assert_eq!(project.head(), head + 2, "{}", project.read("log"));
}

#[test]
fn a_wipe_by_rust_changes_nothing() {
    let project = filled();
    let head = project.head();
    assert!(std::fs::remove_dir_all(project.root.join("tasks")).is_err());
    assert!(std::fs::remove_dir_all(&project.root).is_err());
    wait_for_staged_unlinks(&project);
    assert_eq!(project.head(), head + 2, "{}", project.read("log"));
}
