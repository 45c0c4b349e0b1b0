//! What a review shows.

use super::*;

#[test]
fn show_and_inbox_have_all_that_is_being_approved() {
    let p = project();
    p.cli("crumbfs edit 1 --description 'Compare in constant time.' --verify 'test -e sign.py'");
    work(&p, 1, "echo hmac > sign.py; sed -i s/^5$/five/ app.py");
    p.cli("crumbfs answer 1 'It has no tests'");
    in_worktree(&p, 1, "crumbfs verify 1; crumbfs review 1 'Now with tests'");
    let facts = [
        "constant time",
        "Now with tests",
        "sent back before: by tester: \"It has no tests\"",
        "changed: A sign.py",
    ];
    for view in ["crumbfs show 1", "crumbfs inbox"] {
        assert_has(&p.cli(view), &facts);
        assert_has(
            &p.cli(view),
            &["merges: yes, into main", "passed", "!changed since", "!last run", "!after the request"],
        );
    }
    assert_has(&p.cli("crumbfs inbox"), &["`crumbfs show 1 --diff`", "`crumbfs land 1`"]);

    in_worktree(&p, 1, "git rm -q sign.py; commit Sneaked; echo half > half.py; echo 21 >> app.py");
    p.cli("sed -i s/^5$/fünf/ app.py; git commit -qam Other");
    let objects = p.cli("git count-objects");
    for view in ["crumbfs show 1", "crumbfs inbox"] {
        let facts = [
            "committed after the request: ",
            "Sneaked",
            "uncommitted: half.py",
            "conflicts with main in app.py",
        ];
        assert_has(&p.cli(view), &facts);
        assert_has(&p.cli(view), &["passed on code that has changed since"]);
    }
    assert_eq!(p.cli("git count-objects"), objects);
    let diff = p.cli("crumbfs show 1 --diff");
    let (committed, uncommitted) = diff.split_once("# The rest is not committed.").unwrap();
    assert_has(committed, &["+five", "!fünf", "!hmac"]);
    assert_has(uncommitted, &["+21", "+half"]);
    assert_has(
        &p.cli("crumbfs done 1 2>&1"),
        &["task 1 is done, but its verify command passed on code that has changed since"],
    );
}

#[test]
fn looking_at_a_review_runs_no_program_of_the_repository() {
    let p = project();
    work(&p, 1, "sed -i s/^5$/five/ app.py; printf '\\033[2J' > escape");
    in_worktree(&p, 1, "echo 21 >> app.py");
    p.cli(
        "sed -i s/^9$/nine/ app.py; git commit -qam Other; echo '* merge=own diff=own filter=own' > .git/info/attributes
        for key in merge.own.driver diff.own.textconv diff.own.command filter.own.clean diff.external; do git config $key \"touch $TOP/../ran\"; done",
    );
    let shown =
        p.cli("crumbfs show 1; script -qec 'crumbfs show 1 --diff' /dev/null; crumbfs inbox; crumbfs why app.py:1; test ! -e ../ran");
    assert_has(&shown, &["it is not known whether it merges", "+five", "!\u{1b}"]);
}

#[test]
fn the_projects_test_is_that_of_each_task_with_none_of_its_own() {
    let p = project();
    p.cli("crumbfs done 3; crumbfs config verify 'test -e built'; crumbfs config done-needs verify");
    assert_has(&p.cli("crumbfs config; crumbfs show 1"), &["verify test -e built", "verify: test -e built"]);
    assert_has(&p.cli("crumbfs show 3"), &["!verify"]);
    p.cli_refuses("crumbfs done 1", 4, "has not been run");
    p.cli_refuses("crumbfs verify 1", 1, "failed");
    p.cli("crumbfs verify 2 -- true; crumbfs done 2; touch built; crumbfs verify 1; crumbfs done 1");
    assert_eq!(p.cli("crumbfs config verify off"), "verify off\n");
}
