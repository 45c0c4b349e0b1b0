//! A landing that is killed at each of its steps.

use super::*;

/// A `git` that counts the calls which may change something. It kills its caller before or after the one that `AT` names.
const KILLING_GIT: &str = r#"mkdir ../bin; echo '#!/bin/bash' > ../bin/git; cat >> ../bin/git <<END
case " \$* " in
*" worktree add "* | *" merge "* | *" reset "* | *" update-index "* | *" read-tree "* | *" update-ref "* | *" hook run "*) ;;
*) exec $(command -v git) "\$@" ;;
esac
step() { echo >> $TOP/../steps; [ \$(wc -l < $TOP/../steps) != "\$AT" ] || { kill -9 \$PPID; exit 1; }; }
step; $(command -v git) "\$@"; status=\$?; step; exit \$status
END
chmod +x ../bin/git"#;

fn ready_to_land() -> Project {
    let p = project();
    p.cli("echo old > old.py; git add -A; git commit -qm Old; crumbfs config verify 'git rev-parse HEAD >> $TOP/../passed'");
    work(&p, 1, "echo more >> app.py; mkdir src; echo hmac > src/sign.py; rm old.py");
    p.cli(&format!("touch mine.py; git add -A; git commit -qm Moved; echo mine > mine.py; {KILLING_GIT}"));
    p
}

/// Returns whether it was killed.
fn land_until(p: &Project, step: usize) -> bool {
    !run_in_top(p, &format!("AT={step} TMPDIR=$TOP/../tmp PATH=$TOP/../bin:$PATH crumbfs land 1"))
}

fn run_in_top(p: &Project, script: &str) -> bool {
    p.run_in(&p.top, script).status.success()
}

#[track_caller]
fn assert_landed_once(p: &Project) {
    let state = "git status --porcelain; ls .git | grep -e lock -e index.crumbfs || true; cat mine.py src/sign.py; tail -1 app.py
        git log --merges --format=%s; test ! -e old.py; grep -q $(git rev-parse main) ../passed";
    assert_eq!(p.cli(state), " M mine.py\nmine\nhmac\nmore\nMerge w1: Sign (task 1)\n");
    assert_eq!(status(p, 1), "done");
}

#[test]
fn after_a_kill_at_any_step_running_it_again_finishes_it() {
    for step in 1.. {
        let p = ready_to_land();
        let before = p.cli("git rev-parse main");
        if !land_until(&p, step) {
            return assert!(step > 12, "{step}");
        }
        let has_moved = p.cli("git rev-parse main") != before;
        assert!(!has_moved || run_in_top(&p, "grep -q $(git rev-parse main) ../passed"), "{step}");
        land(&p, "1");
        assert_landed_once(&p);
    }
}

/// The step after which the files are updated, and the branch has yet to move.
const FILES_UPDATED: usize = 12;

#[test]
fn a_checkout_that_was_cut_short_is_taken_back_and_a_later_edit_is_kept() {
    let p = ready_to_land();
    assert!(land_until(&p, FILES_UPDATED));
    assert_eq!(p.cli("cat src/sign.py; git log -1 --format=%s"), "hmac\nMoved\n");
    p.cli("truncate -s 0 app.py; echo edited > src/sign.py");
    p.cli_refuses("crumbfs land 1", 4, "not committed there: src/sign.py");
    assert_eq!(p.cli("git status --porcelain; cat src/sign.py"), " M mine.py\n?? src/\nedited\n");
    p.cli("rm -r src");
    land(&p, "1");
    assert_landed_once(&p);
}

#[test]
fn lines_that_were_deleted_after_a_kill_stay_deleted() {
    let p = ready_to_land();
    assert!(land_until(&p, FILES_UPDATED));
    p.cli("seq 15 > app.py");
    p.cli_refuses("crumbfs land 1", 4, "not committed there: app.py");
    assert_eq!(p.cli("tail -1 app.py"), "15\n");
}

#[test]
fn a_kill_during_the_test_leaves_nothing_behind_once_it_is_run_again() {
    let p = ready_to_land();
    p.cli("crumbfs config verify 'git rev-parse HEAD >> $TOP/../passed; mkdir -p build/a; chmod 500 build; test -e $TOP/../killed || { touch $TOP/../killed; kill -9 $PPID; }'");
    assert!(land_until(&p, 0));
    assert_ne!(p.cli("ls ../tmp"), "");
    land(&p, "1");
    assert_landed_once(&p);
}

#[test]
fn a_branch_that_cannot_move_or_is_in_use_leaves_its_files_as_they_were() {
    let p = ready_to_land();
    p.cli("touch .git/refs/heads/main.lock");
    refuses_to_land(&p, "1", 1, "main.lock");
    p.cli("rm .git/refs/heads/main.lock; touch .git/index.lock");
    refuses_to_land(&p, "1", 4, "git is at work in");
    p.cli(
        "rm .git/index.lock; git stash -q; GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~",
    );
    refuses_to_land(&p, "1 --onto main", 4, "where a rebase is unfinished");
    refuses_to_land(&p, "1", 2, "name the target with --onto");
}
