//! Branches that were rewritten, stacked or reverted, and repositories with unusual settings.

use super::*;

const FILES: &str = "git ls-tree --name-only main | tr '\\n' ' '";

#[test]
fn what_the_worker_threw_away_does_not_land_and_leaves_the_record() {
    for rewriting in [
        "touch bad; commit Bad; git reset -q --hard HEAD~; touch more; commit More",
        "touch more; commit More; touch bad; commit Bad; git reset -q --hard HEAD~",
        "touch bad; commit Bad; touch more; commit 'fixup! Good'; GIT_SEQUENCE_EDITOR='sed -i /Bad/d' git rebase -qi --autosquash main",
        "touch bad; commit Bad; git reset -q --soft main; git rm -qf bad; commit Squashed; touch more; git add more; git commit -q --amend --no-edit",
    ] {
        let p = project();
        let mut agent = session_in(&p, "w1");
        agent.call("crumbfs claim 1; touch good; git add -A; git commit -qm Good").unwrap();
        for step in rewriting.split("; ") {
            agent.call(&format!("commit() {{ git add -A; git commit -qm \"$1\"; }}; {step}")).unwrap();
        }
        agent.call("crumbfs review 1").unwrap();
        land(&p, "1");
        assert_eq!(p.cli(FILES), "app.py good more ", "{rewriting}");
        assert_has(&p.cli("crumbfs show 1"), &["!Bad"]);
    }
}

#[test]
fn one_agent_on_main_may_undo_a_commit() {
    let p = project();
    p.cli("crumbfs config done-needs landed; crumbfs start 1; git commit -q --allow-empty -m Good; touch bad; git add -A; git commit -qm Bad");
    assert_eq!(p.cli("git reset -q --hard HEAD~; crumbfs done 1 2>&1 >/dev/null"), "");
}

#[test]
fn work_that_is_not_all_on_one_known_branch_is_refused() {
    let p = project();
    p.cli(
        "crumbfs start 1; git worktree add -q ../side; cd ../side; touch one; git add -A; git commit -qm 'One, for #1'",
    );
    refuses_to_land(&p, "1", 4, "no commit is known to have been made for it");
    land(&p, "1 --from side");
    work(&p, 2, "touch two; commit Two; git switch -qc again main; touch more");
    refuses_to_land(&p, "2", 4, "Two\" is on w2, and not on again");
    work(&p, 3, "touch three");
    p.cli("git worktree remove ../w3; git branch -qD w3");
    refuses_to_land(&p, "3", 4, "its commits are on no branch");
}

#[test]
fn a_change_that_only_looks_like_one_on_the_target_still_lands() {
    for (on_branch, on_main, expected) in [
        (
            "sed -i '3a check' app.py",
            "sed -i '17a check' app.py; git commit -qam Other",
            "grep -c check app.py | grep 2",
        ),
        (
            "echo a > a.py",
            "git merge -q w1; git commit -q --allow-empty -m Later; cd ../w1; git merge -q --no-ff --no-commit main; touch fix; git add fix; git commit -q --no-edit",
            "test -e fix",
        ),
    ] {
        let p = project();
        work(&p, 1, on_branch);
        p.cli(on_main);
        assert_has(&land(&p, "1"), &["has landed"]);
        p.cli(expected);
    }
    let p = project();
    work(&p, 1, "echo 'return' > new.py");
    p.cli("git commit -q --allow-empty -m Other; git cherry-pick w1; cd ../w1; echo '  return' > new.py; git commit -qa --amend --no-edit");
    refuses_to_land(&p, "1", 4, "it conflicts with main in new.py");
}

#[test]
fn the_unstored_work_of_another_task_does_not_land_with_it() {
    for then in ["git worktree add -q -b w2 ../w2 w1", "crumbfs release 1; crumbfs cancel 1; ln -s w1 ../w2"]
    {
        let p = project();
        in_worktree(&p, 1, &format!("crumbfs claim 1; touch one; commit One; {then}"));
        work(&p, 2, "touch two");
        refuses_to_land(&p, "2", 4, "of task 1, which is not done");
    }
}

#[test]
fn reverted_work_lands_again_only_with_its_revert_reverted() {
    let p = project();
    work(&p, 1, "touch one");
    p.cli("git commit -q --allow-empty -m Moved; crumbfs land 1; git revert -m1 --no-edit HEAD; crumbfs reopen 1");
    work(&p, 1, "touch fix");
    refuses_to_land(&p, "1", 4, "has reverted its work");
    in_worktree(&p, 1, "git merge -q --no-edit main; git revert --no-edit main");
    land(&p, "1");
    assert_eq!(p.cli(FILES), "app.py fix one ");
}

#[test]
fn a_target_that_loses_the_work_during_the_test_gets_it_again() {
    let p = project();
    work(&p, 1, "touch one");
    p.cli("git merge -q w1; crumbfs config verify 'cd $TOP; test -e ../reset || { touch ../reset; git reset -q --hard HEAD~; }'");
    assert_has(&land(&p, "1"), &["has landed"]);
    assert_eq!(p.cli(FILES), "app.py one ");
}

#[test]
fn the_test_sees_all_of_a_commit_that_is_checked_out_sparsely() {
    let p = project();
    work(&p, 1, "mkdir y; touch y/bad");
    p.cli("git sparse-checkout set x; crumbfs config verify 'test ! -e y/bad'");
    refuses_to_land(&p, "1", 4, "its test failed");
}

#[test]
fn submodules_ignored_hooks_and_a_linear_history_are_respected() {
    let p = project();
    p.cli(
        r"git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library; git commit -qm Library
        mkdir -p .husky/_; echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_; git config submodule.recurse true
        printf '#!/bin/sh\necho The hook says no; exit 1\n' > .husky/_/pre-merge-commit; chmod +x .husky/_/*; crumbfs config verify true",
    );
    work(&p, 1, "touch one");
    p.cli("git commit -q --allow-empty -m Moved");
    refuses_to_land(&p, "1", 1, "The hook says no");
    p.cli("git config merge.ff only");
    refuses_to_land(&p, "1", 4, "run `git rebase main` on its branch");
    in_worktree(&p, 1, "git rebase -q main; crumbfs review 1");
    land(&p, "1");
    assert_eq!(p.cli("git status --porcelain; git log --merges --oneline; ls one"), "one\n");
}

#[test]
fn a_closed_task_lands_once_its_conflict_is_resolved() {
    let p = project();
    work(&p, 1, "sed -i s/^5$/five/ app.py");
    p.cli("sed -i s/^5$/fünf/ app.py; git commit -qam Other; crumbfs done 1");
    refuses_to_land(&p, "1", 4, "it conflicts with main");
    in_worktree(&p, 1, "git merge -q main || true; echo both > app.py; commit Resolve");
    land(&p, "1");
    assert_eq!(p.cli("cat app.py"), "both\n");
}

#[test]
fn a_commit_that_was_amended_after_its_approval_lands_only_if_its_branch_is_named() {
    let p = project();
    work(&p, 1, "echo reviewed > sign.py");
    p.cli("crumbfs done 1");
    in_worktree(&p, 1, "echo unseen > sign.py; git commit -qa --amend --no-edit");
    refuses_to_land(&p, "1", 4, "has changed since it was approved");
    land(&p, "1 --from w1");
    assert_eq!(p.cli("cat sign.py"), "unseen\n");
}

#[test]
fn a_commit_that_was_only_rebased_after_its_approval_lands() {
    let p = project();
    work(&p, 1, "echo reviewed > sign.py");
    p.cli("crumbfs done 1; echo more >> app.py; git commit -qam Other");
    in_worktree(&p, 1, "git rebase -q main");
    land(&p, "1");
    assert_eq!(p.cli("cat sign.py"), "reviewed\n");
}
