//! Mounting, its options, what lies under a mount, the log file and `doctor`.

use std::fs;

use super::{mounts, on_sqlite};
use crate::harness::Project;

#[test]
fn concurrent_calls_of_mount_make_one_mount() {
    let project = Project::empty();
    let printed = project.cli("for n in {1..6}; do crumbfs mount & done 2>&1; wait");
    assert_eq!(
        (printed.matches("Mounted").count(), printed.matches("Already mounted").count()),
        (1, 5),
        "{printed}"
    );
    assert_eq!(mounts(&project), 1);
    assert_eq!(project.cli("git status --porcelain"), "");
}

#[test]
fn no_mount_of_a_store_reads_a_stale_value() {
    let project = Project::mounted();
    let _other = project.sibling("other");
    let script = "a=context/k b=$TOP/../other/.crumbs/context/k
        for n in {1..30}; do
            seq $n > $a; test \"$(seq $n)\" = \"$(cat $b)\"; test $(stat -c %s $b) = $(seq $n | wc -c)
            rm $b; test ! -e $a
        done";
    assert_eq!(project.commits_of(script), 60);
}

#[test]
fn a_store_inside_its_own_mount_point_is_refused() {
    let project = Project::empty();
    project.cli("mkdir .crumbs; ln -s .crumbs link");
    for store in [".crumbs/s.db", "link/s.db"] {
        let output = project.run_in(&project.top, &format!("crumbfs --db {store} mount"));
        assert!(String::from_utf8_lossy(&output.stderr).contains("inside its own mount point"), "{output:?}");
    }
    assert_eq!((mounts(&project), project.cli("ls .crumbs")), (0, String::new()));
}

#[test]
fn a_mount_that_differs_from_the_one_asked_for_is_not_passed_off_as_it() {
    let project = on_sqlite();
    for flags in ["--read-only", "--allow-other", "--db another.db"] {
        project.refuses(&format!("cd $TOP; crumbfs mount {flags}"), "crumbfs unmount");
    }
}

#[test]
fn a_read_only_mount_shows_changes_and_makes_none() {
    let mut project = Project::unmounted();
    project.mount_with(&["--read-only"]);
    project.cli("crumbfs add Title");
    assert_eq!(project.read("tasks/1/task.md").trim(), "Title");
    for script in ["echo x > context/k", "mkdir tasks/2", "rm -rf tasks/1", "touch tasks/1/status"] {
        project.refuses(script, "Read-only file system");
    }
}

#[test]
fn with_nothing_mounted_a_write_fails_and_a_read_says_how_to_mount() {
    let project = Project::mounted();
    project.cli("crumbfs unmount");
    project.refuses("mkdir -p tasks/42", "Not a directory");
    project.refuses("echo x > context/k", "Not a directory");
    assert!(project.read("resume").contains("crumbfs mount"));
}

#[test]
fn mount_names_the_files_that_it_hides_but_not_its_placeholders() {
    let project = Project::unmounted();
    project.cli("crumbfs mount; crumbfs unmount; echo mine > .crumbs/stray");
    let printed = project.cli("crumbfs mount 2>&1");
    assert!(printed.contains(".crumbs/stray") && printed.matches("hides").count() == 1, "{printed}");
    assert_eq!(project.cli("crumbfs unmount >&2; cat .crumbs/stray"), "mine\n");
}

#[test]
fn the_log_file_stays_bounded() {
    let project = on_sqlite();
    let log = project.store().with_extension("log");
    for _ in 0..3 {
        fs::write(&log, vec![b'\n'; (512 << 10) - 100]).unwrap();
        project.sh("for n in 1 2 3 4; do mkdir context/refused || true; done");
        assert!(fs::read_to_string(&log).unwrap().contains("context/refused"));
    }
    let bytes: u64 = project.cli("cat .git/crumbfs/store.log* | wc -c").trim().parse().unwrap();
    assert!(bytes < 520 << 10, "{bytes}");
}

#[test]
fn an_ending_mount_does_not_put_its_log_back_into_a_folder_that_is_being_removed() {
    let mut project = on_sqlite();
    let log = project.store().with_extension("log");
    fs::remove_file(&log).unwrap();
    project.cli("crumbfs unmount");
    project.daemon.take().unwrap().wait().unwrap();
    assert!(!log.exists());
}

#[test]
fn doctor_names_the_fix_for_a_dead_mount_and_a_damaged_store() {
    let mut project = on_sqlite();
    project.sh("for n in {1..20}; do seq 2000 > context/k$n; done");
    assert!(project.cli("crumbfs doctor").lines().all(|line| line.starts_with("ok")));
    project.kill();
    project.cli_refuses("crumbfs doctor >&2", 1, "fix: run `crumbfs mount`");
    assert!(project.cli("crumbfs unmount; crumbfs doctor").contains("warn  mount"));
    project.cli("dd if=/dev/zero of=.git/crumbfs/store.db bs=2048 seek=60 count=40 conv=notrunc");
    project.cli_refuses("crumbfs doctor >&2", 1, "FAIL  store");
}
