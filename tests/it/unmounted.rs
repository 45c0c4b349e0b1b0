//! Writes under the mount point while nothing is mounted: each fails, or is kept as a draft.

use crate::harness::Project;

/// The drafts that `resume` names, each with its content.
fn drafts(p: &Project) -> Vec<(String, String)> {
    let resume = p.read("resume");
    let named = resume.lines().filter_map(|line| line.strip_prefix("- .history/"));
    let mut drafts: Vec<_> = named
        .map(|path| (path.rsplit_once('/').unwrap().0.to_owned(), p.read(&format!(".history/{path}"))))
        .collect();
    drafts.sort();
    drafts
}

#[test]
fn init_and_setup_guard_every_writable_name_and_leave_git_clean() {
    for first in ["crumbfs init", "crumbfs setup codex; git add -A; git commit -qm start"] {
        let p = Project::empty();
        p.cli(first);
        for write in [
            "mkdir -p tasks/1",
            "mkdir -p archive/1",
            "echo x > context/plan",
            "echo x > memory/lesson.md",
            "echo alice > next",
            "echo alice > ../next.tmp; trap 'rm ../next.tmp' EXIT; mv -T ../next.tmp next",
        ] {
            p.refuses(write, "directory");
        }
        assert_eq!(p.cli("git status --short"), "");
    }
}

#[test]
fn what_a_mount_would_hide_is_kept_and_named_once() {
    let mut p = Project::unmounted();
    p.cli(
        "crumbfs add One; rm -rf .crumbs; mkdir -p .crumbs/tasks/1 .crumbs/tasks/new; cd .crumbs
        echo 'NOW: x' > tasks/1/progress; echo New > tasks/new/task.md; echo mine > plan.txt",
    );
    let expected = [
        ("context/unmounted-plan-txt", "mine\n"),
        ("context/unmounted-tasks-new-task-md", "New\n"),
        ("tasks/1/progress", "NOW: x\n"),
    ];
    for _ in 0..2 {
        p.mount();
        assert_eq!(drafts(&p), expected.map(|(path, text)| (path.to_owned(), text.to_owned())));
        p.cli("crumbfs unmount");
        p.kill();
        p.cli_refuses("mkdir -p .crumbs/tasks/1", 1, "Not a directory");
    }
    p.mount();
    p.sh("echo 'NOW: y' > tasks/1/progress");
    assert_eq!(drafts(&p).len(), 2);
}

#[test]
fn a_copy_of_a_mounted_project_keeps_only_what_was_changed_in_it() {
    let p = Project::mounted();
    p.task(1, "One");
    p.sh("echo 'NOW: x' > tasks/1/progress; echo Lesson > memory/a.md; mkdir tasks/2; rm -r tasks/2");
    p.cli("cp -a . ../copy; echo 'NOW: in the copy' > ../copy/.crumbs/tasks/1/progress");
    let mut copy = Project::inside(p.scratch.clone(), "copy", p.db.clone());
    copy.mount();
    assert_eq!(drafts(&copy), [("tasks/1/progress".to_owned(), "NOW: in the copy\n".to_owned())]);
    copy.cli("crumbfs unmount");
    assert_eq!(
        copy.cli("ls -A .crumbs | xargs"),
        ".gitignore archive context memory next resume roster tasks\n"
    );
}

#[test]
fn a_copy_keeps_a_claim_and_any_history_that_the_store_lacks() {
    let p = Project::mounted();
    p.sh("echo first > context/plan; rm context/plan");
    let mut copy = Project::inside(p.scratch.clone(), "copy", None);
    p.cli(
        "cp -a .crumbs ../copy/; cp -a .crumbs/.history ../copy/.crumbs/; echo alice > ../copy/.crumbs/next",
    );
    copy.mount();
    let kept: Vec<String> = drafts(&copy).into_iter().map(|(_, text)| text).collect();
    assert_eq!(kept, ["first\n", "alice\n"]);
}
