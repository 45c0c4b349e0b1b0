//! `crumbfs config sync auto`.

use super::clones;
use crate::harness::{Project, eventually};

const HOOK: &str = r#"echo '{"session_id":"s"}' | crumbfs hook"#;

fn wait_for_syncs(project: &Project) {
    let count = "ls -l /proc/[0-9]*/cwd 2>/dev/null | grep -F -- \"-> $TOP\" | cut -d/ -f3 |
        while read -r pid; do grep -a ^crumbfs.sync-unattended /proc/$pid/cmdline 2>/dev/null; done || true";
    eventually("the syncs' end", || project.cli(count).is_empty());
}

#[test]
fn it_is_off_until_it_is_turned_on_and_then_syncs_at_a_start_a_close_and_an_end() {
    let [mut a, b] = clones();
    a.cli("crumbfs sync; crumbfs add Second; crumbfs add Third; crumbfs sync");
    b.cli("crumbfs pull; crumbfs append tasks/2/notes 'from b'; crumbfs sync");
    a.mount();
    let status = |task: u32| b.cli(&format!("crumbfs pull >&2; crumbfs cat tasks/{task}/status"));
    a.cli(&format!("crumbfs done 1; {HOOK} start claude; test ! -e .crumbs/tasks/2/notes"));
    assert_eq!((a.cli("crumbfs config sync"), status(1)), ("sync off\n".into(), "open\n".into()));

    assert_eq!(a.cli("crumbfs config sync auto"), "sync auto\n");
    a.cli(&format!("{HOOK} start claude"));
    wait_for_syncs(&a);
    assert_eq!((a.read("tasks/2/notes"), status(1)), ("from b\n".into(), "done\n".into()));
    for (task, close) in [(2, "echo done > tasks/2/status"), (3, "crumbfs done 3")] {
        a.sh(close);
        wait_for_syncs(&a);
        assert_eq!(status(task), "done\n");
    }
    a.cli(&format!("echo last > .crumbs/context/k; {HOOK} end claude"));
    wait_for_syncs(&a);
    assert_eq!(b.cli("crumbfs pull >&2; crumbfs cat context/k; crumbfs config sync"), "last\nsync off\n");
}

#[test]
fn it_syncs_when_a_parent_closes_because_its_last_open_child_has_moved() {
    let [a, b] = clones();
    a.cli(
        r"printf -- '---\nauto-close: true\n---\nParent\n' | crumbfs write tasks/1/task.md
        moved=$(crumbfs add Moved --parent 1); crumbfs done $(crumbfs add Kept --parent 1)
        crumbfs sync; crumbfs config sync auto; crumbfs rm tasks/$moved/parent",
    );
    wait_for_syncs(&a);
    assert!(b.cli("crumbfs pull >&2; crumbfs cat tasks/1/status").starts_with("done"));
}

#[test]
fn a_remote_that_hangs_holds_up_no_save_and_its_failure_is_in_errors_once() {
    let [mut a] = clones();
    a.cli(r#"crumbfs sync; for n in 2 3 4; do crumbfs add T; done; crumbfs config sync auto
        printf '#!/bin/sh\nuntil [ -e ../go ]; do sleep 0.05; done; exit 1\n' > ../remote.git/hooks/pre-receive
        chmod +x ../remote.git/hooks/pre-receive"#);
    a.mount();
    a.sh("rm -r tasks/1 tasks/2 tasks/3; crumbfs done 4; touch $TOP/../go");
    wait_for_syncs(&a);
    assert_eq!(a.read("errors").matches("refused sync\n  cause: git push failed").count(), 1);
}

#[test]
fn it_never_pushes_to_a_remote_that_the_store_has_not_chosen() {
    let [a] = clones();
    a.cli_refuses(
        "git init -q --bare ../private.git; crumbfs sync ../private.git; crumbfs config sync auto",
        3,
        "no named git remote",
    );
    a.cli("git remote add private ../private.git; crumbfs add T; crumbfs sync private; git -C ../private.git push -q ../remote.git refs/crumbfs/log; crumbfs pull origin; crumbfs config sync auto; crumbfs done 1");
    wait_for_syncs(&a);
    assert_eq!(
        a.cli("crumbfs push private; crumbfs push origin | head -1"),
        "Pulled 0 changes, pushed 0.\nPulled 0 changes, pushed 1.\n"
    );
}
