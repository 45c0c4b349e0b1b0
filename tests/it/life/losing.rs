//! A store whose files are deleted under it, or that lies where it cannot be safe.

use super::{on_sqlite, wait_for_end};
use crate::harness::Project;

#[test]
fn a_mount_whose_log_is_deleted_refuses_writes_and_loses_nothing() {
    for files in ["store.db-wal store.db-shm", "store.db-wal", "store.db-shm"] {
        for next in ["crumbfs unmount", "crumbfs context set other v"] {
            let mut project = on_sqlite();
            project.cli(&format!(
                "echo kept > .crumbs/context/k; (cd .git/crumbfs; rm {files})
                if echo lost > .crumbs/context/k; then exit 1; fi; {next}"
            ));
            wait_for_end(&mut project);
            assert_eq!(project.cli("crumbfs cat context/k"), "kept\n");
            assert!(!project.cli("crumbfs doctor").contains("rescue"));
        }
    }
}

#[test]
fn a_deleted_project_leaves_a_rescue_copy_and_a_way_back() {
    let mut project = on_sqlite();
    project.task(1, "Precious");
    assert!(!project.run_in(project.scratch.path(), "rm -rf main").status.success());
    wait_for_end(&mut project);
    let said = project.cli("git init -q; crumbfs mount 2>&1");
    let fix = said.split('`').nth(1).unwrap_or_else(|| panic!("{said}"));
    for command in ["crumbfs doctor", "echo {} | crumbfs hook start claude"] {
        assert!(project.cli(command).contains(".local/state/crumbfs/rescued/"), "{command}");
    }
    project.cli(fix);
    assert_eq!(project.read("tasks/1/task.md"), "Precious\n");
    assert!(project.cli("crumbfs purge tasks/1/task.md").contains("/rescued/"));
    assert!(!project.cli("rm ~/.local/state/crumbfs/rescued/*/*; crumbfs doctor").contains("rescue"));
}

#[test]
fn a_project_that_only_moved_leaves_no_copy() {
    let mut project = on_sqlite();
    project.task(1, "Precious");
    project.cli("mv .git ../aside");
    wait_for_end(&mut project);
    assert!(
        project
            .cli("mv ../aside .git; test ! -e ~/.local/state/crumbfs/rescued/*/*; crumbfs roster")
            .contains("Precious")
    );
}

#[test]
fn unmount_returns_once_the_mounts_processes_have_ended() {
    let project = Project::unmounted();
    let script = "for inside in . .crumbs; do
        crumbfs mount >&2; (cd $inside; crumbfs unmount >&2)
        ls -l /proc/[0-9]*/fd 2>/dev/null | grep -F -- \"-> $TOP/.\" || true
    done";
    assert_eq!(project.cli(script), "");
}

#[test]
#[ignore = "needs root"]
fn a_store_in_a_shared_folder_is_refused_with_a_fix_that_works() {
    let project = Project::empty();
    let script = r#"set -e; mkdir ../shared; bindfs . ../shared; trap 'cd /; umount -l $TOP/../shared' EXIT
        crumbfs init >&2; cd ../shared; before=$(ls -l .git/crumbfs)
        for command in mount init roster 'add Lost' doctor; do
            if said=$(crumbfs $command 2>&1); then exit 1; fi
            [[ $said == *'shared folder (fuse'* ]]
        done
        [ "$before" = "$(ls -l .git/crumbfs)" ]
        CRUMBFS_ALLOW_SHARED_FOLDER=1 crumbfs doctor | grep -c '^warn  disk'
        eval "$(crumbfs init 2>&1 | grep -o 'export CRUMBFS_DB=[^`]*')"
        crumbfs mount >&2; echo v > .crumbs/context/k; cat .crumbs/context/k; crumbfs unmount >&2"#;
    assert_eq!(super::users::in_namespaces(&project, script), "1\nv\n");
}

#[test]
fn a_sandboxed_server_that_can_only_read_sees_each_change() {
    let project = Project::empty();
    let printed = project.cli(
        r#"crumbfs init >&2; crumbfs context set k old
        read_only() { unshare -rm sh -c 'mount --bind .git .git; mount -o remount,bind,ro .git; exec "$@"' sh "$@"; }
        ask() { echo '{"jsonrpc":"2.0","id":1,"method":"'$1'","params":'"$2"'}' >&${COPROC[1]}; read -r reply <&${COPROC[0]}; }
        coproc read_only crumbfs mcp
        ask initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"0"}}'
        echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&${COPROC[1]}
        for n in 1 2 3; do
            for key in $(seq 20); do seq 500 | crumbfs context set "filler$n-$key"; done; crumbfs context set k "value$n"
            ask tools/call '{"name":"context_get","arguments":{"key":"k"}}'; grep -o 'value[0-9]' <<< "$reply"
        done
        exec {COPROC[1]}>&-; wait"#,
    );
    assert_eq!(printed, "value1\nvalue2\nvalue3\n");
}
