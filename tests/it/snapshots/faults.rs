//! A snapshot or a recovery that fails costs nothing else.

use super::*;
use crate::harness::{BINARY, succeeded};
use crate::life::as_root;
use crate::upgrades::killer;

/// Runs a command with `kill_at.c`, which kills it at its `step`th call that writes. Returns whether it ended by itself.
pub(super) fn run_until(p: &Project, step: u32, command: &str) -> bool {
    let line = format!("LD_PRELOAD=$TOP/../kill_at.so KILL_AT={step} {command}");
    p.run_in(&p.top, &line).status.success()
}

#[track_caller]
fn root(p: &Project, script: &str) -> String {
    succeeded(script, as_root(p).args(["bash", "-ec", script]).output().unwrap())
}

fn hook(name: &str) -> String {
    format!(r#"crumbfs hook {name} claude <<< '{{"session_id": "s", "tool_name": "Bash"}}'"#)
}

#[test]
fn a_hook_that_is_killed_at_any_step_spoils_no_snapshot_and_no_file() {
    let p = project();
    killer(&p);
    // A mount takes the store's part, so that each step is the snapshot's.
    p.cli(&format!("crumbfs mount; echo first > first; {}", hook("tool")));
    let mut step = 1;
    loop {
        p.cli(&format!(
            "echo {step} > committed; git add committed; git commit -qm {step}; echo {step} > new"
        ));
        let state = "git status --short; git ls-files -s; git for-each-ref; cat new";
        let before = p.cli(state);
        let has_ended = run_until(&p, step, &hook("tool"));
        assert_eq!(p.cli(state), before);
        assert_eq!(p.cli(&format!("{}; crumbfs cat .snapshots/1/first", hook("before"))), "first\n");
        assert_eq!(
            p.cli("cat .crumbs/.snapshots/$(ls -v .crumbs/.snapshots | tail -1)/new"),
            format!("{step}\n")
        );
        if has_ended {
            break;
        }
        step += if step < 8 { 1 } else { 3 };
    }
    assert!(step > 20 && p.cli("crumbfs doctor || true").contains("ok    snapshots"), "{step}");
}

#[test]
fn a_recovery_that_is_killed_at_any_step_is_finished_by_running_it_again() {
    let p = project();
    killer(&p);
    p.cli("git worktree add -q ../side");
    let work = "sed -i s/1/theirs/ app.py; echo keys > keys.py; git add -A; git commit -qm Keys; echo half > sign.py";
    Agent::start(&p, "claude", &p.top.with_file_name("side"))
        .call(&format!("crumbfs claim 1; {work}"))
        .unwrap();
    p.cli("crumbfs unmount ../side/.crumbs; git worktree remove --force ../side; git branch -qD side; git gc -q --prune=now");
    // With no snapshot to take, each step is the recovery's own.
    p.cli("touch .git/crumbfs/snapshots/off");
    for step in 1.. {
        p.cli("git reset -q --hard; git clean -fdq; sed -i s/9/ours/ app.py; git branch -qD recovered-side || true; git gc -q --prune=now");
        let has_ended = run_until(&p, step, "crumbfs recover 1");
        assert_eq!(p.cli("tail -1 app.py"), "ours\n");
        let result = "crumbfs recover 1 >&2; sed -n '1p;$p' app.py; cat keys.py sign.py; git log -1 --format=%s recovered-side";
        assert_eq!(p.cli(result), "theirs\nours\nkeys\nhalf\nKeys\n");
        assert_eq!(p.cli("git status --short"), " M app.py\n?? keys.py\n?? sign.py\n");
        if has_ended {
            return assert!(step > 6);
        }
    }
}

#[test]
#[ignore = "needs root"]
fn on_a_full_disk_the_call_goes_ahead_and_the_session_is_told_once() {
    let p = project();
    p.cli("mkdir -p .git/crumbfs/snapshots");
    root(&p, "mount -t tmpfs -o size=400k,mode=777 none .git/crumbfs/snapshots");
    let mut agent = session(&p);
    agent.call("echo body > sign.py").unwrap();
    p.cli("cat /dev/zero > .git/crumbfs/snapshots/filler || true");
    let told =
        Vec::from_iter((0..3).map(|_| agent.call("head -c 99999 /dev/urandom > data").unwrap())).concat();
    let recovered = p.run_in(&p.top, "rm sign.py; crumbfs recover --snapshot 2 >&2; cat sign.py");
    p.cli("rm .git/crumbfs/snapshots/filler");
    let later = agent.call("rm data").unwrap();
    root(&p, "umount -l .git/crumbfs/snapshots");
    assert_eq!(told.matches("the disk is full").count(), 1, "{told}");
    assert_eq!(recovered.stdout, b"body\n");
    assert!(later.contains("data") && later.contains("crumbfs recover --snapshot"), "{later}");
}

#[test]
fn a_git_that_hangs_holds_up_no_call_and_is_told_of_once() {
    let p = project();
    let mut agent = session(&p);
    p.cli("mkdir ../bin; printf '#!/bin/sh\\necho $* >> %s\\nexec sleep 60\\n' $TOP/../runs > ../bin/git; chmod +x ../bin/git");
    agent.ask("PATH=$TOP/../bin:$PATH");
    let told =
        Vec::from_iter((0..4).map(|round| agent.call(&format!("echo {round} > new")).unwrap())).concat();
    assert_eq!(told.matches("git took too long").count(), 1, "{told}");
    assert_eq!(p.cli("cat new; grep -c config ../runs"), "3\n3\n", "after three tries it rests");
}

#[test]
fn a_snapshot_needs_no_store() {
    let p = Project::empty();
    p.cli("crumbfs init; echo body > sign.py; echo damaged > .git/crumbfs/store.db");
    let told = p.cli(&format!("{}; rm sign.py; {}", hook("before"), hook("tool")));
    assert_eq!(p.cli(&format!("{} >&2; cat sign.py", advised(&told))), "body\n");
}

#[test]
#[ignore = "needs root"]
fn a_sandbox_that_protects_git_can_run_the_recovery_that_it_is_told_to() {
    let p = project();
    p.cli("git checkout -qb topic");
    let mut agent = session(&p);
    agent
        .call("crumbfs claim 1; echo keys > keys.py; git add -A; git commit -qm Keys; echo half > sign.py")
        .unwrap();
    let told = agent.call("git reset -q --hard HEAD~; git clean -fdq; git reflog expire --expire=now --all; git gc -q --prune=now").unwrap();
    for command in [advised(&told), "crumbfs recover 1".to_owned()] {
        p.cli("rm -f keys.py sign.py");
        let said = root(
            &p,
            &format!(
                "unshare -m sh -ec 'mount --bind -o ro .git .git; {}'",
                command.replace("crumbfs", BINARY)
            ),
        );
        assert!(said.contains("outside any sandbox"), "{said}");
        assert_eq!(p.cli("cat keys.py sign.py"), "keys\nhalf\n");
    }
}

#[test]
#[ignore = "needs root"]
fn a_mount_that_other_users_can_read_shows_no_snapshot() {
    let p = project();
    session(&p).call("echo body > sign.py").unwrap();
    assert_eq!(p.sh("ls .snapshots"), "1\n2\n");
    p.cli("crumbfs unmount");
    let listed =
        root(&p, &format!("{BINARY} mount --allow-other >&2; ls .crumbs/.snapshots; {BINARY} unmount >&2"));
    assert_eq!(listed, "");
}
