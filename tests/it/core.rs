//! The main job: breadcrumbs, the roster and removal, from a shell.

use crate::harness::{BINARY, Project};

fn project() -> Project {
    let p = Project::mounted();
    p.task(42, "Sign requests");
    p.sh("echo old > tasks/42/progress");
    p
}

#[test]
fn each_way_of_saving_in_a_shell_is_one_commit() {
    let p = project();
    for (script, value) in [
        (r"printf 'a\nb\nc' > tasks/42/progress", "a\nb\nc"),
        ("{ /bin/echo d; x=$(date); /bin/echo e; } > tasks/42/progress", "d\ne\n"),
        (r"printf 'f\ng\n' >> context/task_#42_progress", "d\ne\nf\ng\n"),
        ("{ (sleep 0.2; echo h) & } > tasks/42/progress; wait", "h\n"),
    ] {
        assert_eq!((p.commits_of(script), p.read("tasks/42/progress")), (1, value.into()), "{script}");
    }
}

#[test]
fn a_killed_writer_or_a_failed_command_leaves_the_old_value_and_says_so() {
    let p = project();
    for script in ["{ echo half; kill -9 $$; } > tasks/42/progress", "no-such-command > tasks/42/progress"] {
        assert!(!p.run(script).status.success());
        assert_eq!(p.read("tasks/42/progress"), "old\n");
    }
    assert!(
        p.read("errors").contains("abandoned tasks/42/progress")
            && p.read("errors").contains("nothing was written")
    );
    assert_eq!(p.read(".history/tasks/42/progress/abandoned-1"), "half\n");
}

#[test]
fn a_refusal_reaches_echo_and_is_explained() {
    let p = project();
    for (script, errno, explanation) in [
        ("echo finnished > tasks/42/status", "Invalid argument", "\"finnished\" is not a status"),
        ("echo 2d > tasks/42/estimate", "Invalid argument", "ambiguous"),
        (
            r"printf -- '---\nneeds: 42\n---\nx\n' > tasks/42/task.md",
            "Too many levels",
            "names the task itself",
        ),
        ("echo x > tasks/42/notes.md", "Invalid argument", "name the file notes"),
        ("echo x > roster", "Permission denied", "roster is generated and read-only"),
        ("mkdir tasks/42/sub", "not permitted", "cannot have a subdirectory"),
        ("ln -s x tasks/42/link", "not permitted", "no links"),
    ] {
        p.refuses(script, errno);
        assert!(p.read("errors").contains(explanation), "{script}");
    }
}

#[test]
fn a_file_exists_when_it_has_a_value_and_its_size_is_exact() {
    let p = project();
    p.sh("cd tasks/42; test ! -e estimate; (set -C; printf 90 > estimate); chmod 600 estimate; touch -d yesterday estimate");
    p.refuses("set -C; echo 1h > tasks/42/estimate", "cannot overwrite");
    assert_eq!(
        p.sh("cd tasks/42; stat -c '%s %a' estimate; rm estimate status; ls"),
        "2 644\nprogress\nstatus\nsummary\ntask.md\n"
    );
}

#[test]
fn one_read_gives_a_whole_file_however_the_kernel_splits_it() {
    use std::io::Write;
    use std::os::unix::fs::FileExt;
    let p = project();
    let path = p.root.join("context/long");
    for size in [16_383, 16_384, 16_385, 100_000] {
        let value: Vec<u8> = (0..size).map(|at| (at % 251) as u8).collect();
        std::fs::write(&path, &value).unwrap();
        let mut buffer = vec![0; 1 << 20];
        let length = std::fs::File::open(&path).unwrap().read_at(&mut buffer, 0).unwrap();
        assert!(buffer[..length] == value, "{size}");

        let mut appender = std::fs::File::options().read(true).append(true).open(&path).unwrap();
        appender.write_all(b"its own draft").unwrap();
        let length = appender.read_at(&mut buffer, 1).unwrap();
        assert!(buffer[..length] == [&value[1..], b"its own draft"].concat(), "{size}");
    }
}

#[test]
fn parallel_appends_through_two_mounts_all_survive() {
    let p = project();
    let other = p.sibling("other");
    p.sh(&format!("for dir in . . {0} {0}; do (for i in $(seq 20); do echo $BASHPID-$i >> $dir/tasks/42/notes; done) & done; wait", other.root.display()));
    assert_eq!(p.sh("sort -u tasks/42/notes | wc -l"), "80\n");
}

#[test]
fn each_way_of_removing_is_one_commit_and_can_be_undone() {
    let p = project();
    for script in ["rm -r tasks/42", "rmdir tasks/42", "mv tasks/42 archive/", "rm -r 'tasks/#42'"] {
        assert_eq!(
            (p.commits_of(script), p.sh("ls context tasks; cat archive/42/status")),
            (1, "context:\n\ntasks:\ndone\n".into()),
            "{script}"
        );
        assert_eq!(p.sh("mv archive/42 tasks/; cat tasks/42/status tasks/42/progress"), "in_progress\nold\n");
    }
}

#[test]
fn git_neither_sees_nor_cleans_the_mount() {
    let p = project();
    let head = p.head();
    assert_eq!(p.cli("git status --short; git clean -fdxq 2>/dev/null || true"), "");
    assert_eq!((p.head(), p.read("tasks/42/progress")), (head, "old\n".into()));
}

#[test]
fn a_whole_rm_rf_of_tasks_comes_back_with_one_command() {
    let p = project();
    p.sh("for n in 1 2 3; do mkdir tasks/$n; echo k > tasks/$n/k; done");
    let before = p.sh("cat roster context/*");
    assert_eq!(
        p.sh("rm -rf tasks/*; crumbfs undo --last 4 | grep -c archived; cat roster context/*"),
        format!("4\n{before}")
    );
}

#[test]
fn the_quickstart_crashes_recovers_and_cleans_up() {
    let printed = Project::empty()
        .cli(&format!("CRUMBFS_BINARY={BINARY} {}/mount-scripts/quickstart.sh", env!("CARGO_MANIFEST_DIR")));
    assert!(printed.contains("Recovery: continue") && printed.contains("1 of 2 outstanding"), "{printed}");
}
