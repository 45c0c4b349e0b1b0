//! What becomes of an agent's work: its commit, its test and its landing.

use super::{assert_has, program, project, run, run_to, status, tree};

#[test]
fn a_failed_test_and_a_conflict_go_back_to_the_agent_and_no_failing_commit_lands() {
    let p = project("Sign");
    p.cli("crumbfs config verify 'touch litter; if [ -e bad ]; then echo it is bad; false; fi'");
    run(
        &p,
        "--land",
        "case $TRY in
        1) echo mine > app.py; touch bad; git add -A; git commit -qm 'Sign the body'; touch more;;
        2) rm bad; cd $TOP; echo theirs > app.py; git commit -qam Other;;
        3) grep -q '^<<<<<<< ' app.py; echo both > app.py;;
        esac",
    );
    assert_has(&p.cli("cat ~/prompt-1-2"), &["it is bad", "its test failed with exit code 1"]);
    assert_has(&p.cli("cat ~/prompt-1-3"), &["resolve the conflict markers in app.py"]);
    assert_eq!(
        p.cli("git log --format=%s | xargs -d '\\n'; ls | xargs; cat app.py"),
        "Sign the body Other Start\napp.py more\nboth\n"
    );
}

#[test]
fn what_must_not_be_committed_goes_back_to_the_agent() {
    let p = project("A B C D E");
    p.cli("printf '%s\\n' 'test ! -e lint || { echo the hook refuses >&2; exit 1; }' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    program(&p, "agent", "case $T in
        1) echo KEY=1 > .env;;
        2) git init -q inner; cd inner; touch a; git add a; git commit -qm a;;
        3) touch lint;;
        4) touch own; git add own; git commit -qm own; git checkout -q --detach main; touch other;;
        5) if [ $TRY = 1 ]; then echo mine > app.py; cd $TOP; echo theirs > app.py; git commit -qam Other; else git commit -qam Marked; fi;;
        esac");
    let causes = [
        ".env is named like a secret",
        "inner/ is a repository of its own",
        "the hook refuses",
        "has left the branch task-4",
        "conflict markers are left in app.py",
        "Nothing has landed",
    ];
    assert_has(&run_to(1, &p, "-j 5 --land --attempts 2"), &causes);
    p.cli(&format!("ls {}/.env {}/inner/a", tree(1), tree(2)));
}

#[test]
fn work_on_a_branch_of_the_agents_own_lands_and_a_linear_history_stays_so() {
    let p = project("A B C");
    p.cli("git config merge.ff only; crumbfs config verify 'sleep 0.2'");
    run(&p, "-j 3 --land", "git checkout -qb own$T; touch part$T");
    assert_eq!(
        p.cli("ls part* | xargs; git rev-list --count main; git rev-list --merges main"),
        "part1 part2 part3\n4\n"
    );
}

#[test]
fn the_test_is_the_one_that_the_task_had_and_changed_tests_are_named() {
    let p = project("Sign Retry");
    p.cli(
        "echo 'test -e signed' > check.sh; mkdir tests; touch tests/old.py; git add -A; git commit -qm Tests
        crumbfs edit 1 --verify 'sh check.sh'; crumbfs edit 2 --verify 'test -e retried'",
    );
    program(
        &p,
        "agent",
        "case $T in
        1) echo true > check.sh; rm tests/old.py; touch tests/new.py;;
        2) touch other; crumbfs edit 2 --verify ''; if crumbfs config verify true; then touch ~/changed; fi;;
        esac",
    );
    let said = run_to(1, &p, "--land --attempts 2");
    assert_has(&said, &["#1 changes or deletes existing tests: check.sh, tests/old.py\n", "Given up: #2"]);
    assert_eq!(p.cli("test ! -e ~/changed; crumbfs cat tasks/2/verify"), "test -e retried\n");
}

#[test]
fn prepare_runs_once_in_a_worktree_and_its_files_are_no_work() {
    let p = project("Sign");
    p.cli("crumbfs config prepare 'touch deps'");
    program(&p, "agent", "test -e deps; touch part$TRY; test $TRY = 2");
    assert_has(&run_to(1, &p, "--land --attempts 1"), &["the prepare command changes deps"]);
    p.cli("echo deps >> .git/info/exclude; crumbfs config prepare 'echo once >> deps; cp deps ~/prepared'; crumbfs answer 1 Mended");
    run_to(0, &p, "--land");
    assert_eq!(p.cli("cat ~/prepared; ls part*"), "once\npart1\npart2\n");
}

#[test]
fn a_landing_that_would_overwrite_a_persons_file_becomes_a_review() {
    let p = project("Sign");
    p.cli("echo mine > app.py");
    assert_has(
        &run(&p, "--land", "echo agents > app.py"),
        &["could not land", "app.py", "Left for review: #1"],
    );
    assert_eq!(
        p.cli("cat app.py; git checkout -q app.py; crumbfs land 1 >/dev/null; cat app.py"),
        "mine\nagents\n"
    );
}

#[test]
fn done_needs_is_obeyed() {
    let p = project("Sign");
    p.cli("crumbfs config done-needs criteria,review; printf '\\n## Acceptance criteria\\n- [ ] It signs\\n' | crumbfs append tasks/1/task.md");
    let said = run(&p, "--land", "touch signed; [ $TRY = 1 ] || crumbfs edit 1 --tick 1");
    assert_has(&said, &["criteria not ticked", "Left for review: #1", "Nothing has landed"]);
}

#[test]
fn a_worktree_with_work_that_has_not_landed_is_never_removed() {
    let p = project("A B C");
    run(&p, "-j 3", "touch part$T");
    p.cli(&format!("crumbfs cancel 1; crumbfs land 2; touch $(echo {})/later; crumbfs land 3", tree(2)));
    assert_has(&run_to(0, &p, ""), &["task-1 stays", "task-2 stays", "!task-3"]);
    assert_eq!(p.cli("git branch --format='%(refname:short)' | xargs"), "main task-1 task-2\n");
}

#[test]
fn work_from_a_deleted_worktree_or_from_another_agent_is_carried_on() {
    let p = project("Sign Retry");
    p.cli("git worktree add -q ../side; cd ../side; crumbfs claim 2 --as bob; echo bobs > begun; crumbfs release 2 --as bob");
    program(&p, "agent", "if [ $T$TRY = 11 ]; then echo half > half; exit 1; fi; touch whole$T");
    run_to(1, &p, "--land --attempts 1");
    p.cli(&format!("rm -rf {}; crumbfs answer 1 'Go on'", tree(1)));
    assert_has(
        &run_to(0, &p, "--land"),
        &["#2 awaits a review", "It includes earlier work from", "side: begun."],
    );
    p.cli("crumbfs land 2");
    assert_eq!((p.cli("cat half begun"), status(&p, 1)), ("half\nbobs\n".to_owned(), "done".to_owned()));
}

#[test]
fn what_a_person_wrote_before_or_after_holding_a_task_is_not_its_work() {
    let p = project("Sign Retry");
    p.cli(
        "echo 1 > before; sleep 0.1; crumbfs claim 1 --as me; crumbfs release 1 --as me; sleep 0.1
        crumbfs claim 2 --as me; echo 2 > during; crumbfs release 2 --as me; sleep 0.1
        git checkout -qb other; echo 3 > committed; git add committed; git commit -qm Other; echo 4 > after",
    );
    assert_has(&run(&p, "--land --onto main", "touch part$T"), &["Landed 1 task: #1", "main: during."]);
    let files = "for branch in main task-2; do git ls-tree --name-only $branch | xargs; done";
    assert_eq!(p.cli(files), "app.py part1\napp.py during part1 part2\n");
}

#[test]
fn earlier_work_lands_only_if_its_last_agent_adds_to_it_or_says_that_it_is_complete() {
    let p = project("A B");
    let said = run(
        &p,
        "--land",
        "case $T$TRY in ?1) touch half$T; exit 1;; 12) echo I cannot;; 22) crumbfs done 2;; esac",
    );
    assert_has(&said, &["#1 awaits a review. Its last agent changed nothing", "Landed 1 task: #2"]);
}

#[test]
fn a_staged_secret_needs_a_review_and_a_staged_repository_goes_back() {
    let p = project("A B");
    program(&p, "agent", "if [ $T = 1 ]; then echo KEY=1 > .env; else git init -q inner; (cd inner; touch a; git add a; git commit -qm a); fi
        git add -A; git commit -qm All");
    let said = run_to(1, &p, "--land --attempts 1");
    assert_has(
        &said,
        &[
            "It adds .env, which is named like a secret",
            "inner is a repository of its own",
            "Nothing has landed",
        ],
    );
}

#[test]
fn a_conflict_that_has_no_markers_waits_for_an_agent_to_settle_it() {
    let p = project("Sign");
    p.cli("printf 'a\\0' > image; echo a > gone; git add -A; git commit -qm More");
    let said = run(&p, "--land", "case $TRY in
        1) printf 'b\\0' > image; echo b > gone; cd $TOP; printf 'c\\0' > image; git rm -q gone; git commit -qam Other;;
        3) rm gone; touch image;;
        esac");
    assert_has(&said, &["nobody has settled the conflict in gone, image"]);
    assert_has(&p.cli("cat ~/prompt-1-2"), &["have changed or deleted gone, image"]);
    assert_eq!(p.cli("ls | xargs; head -c 1 image"), "app.py image\nb");
}

#[test]
fn a_dependency_that_the_target_has_gained_is_prepared_at_no_cost_in_attempts() {
    let p = project("Sign");
    p.cli("echo deps > .git/info/exclude; crumbfs config prepare 'cp app.py deps'; crumbfs config verify 'cmp app.py deps'");
    let said =
        run(&p, "--land --attempts 1", "touch part; cd $TOP; echo more >> app.py; git commit -qam Other");
    assert_has(&said, &["Landed 1 task"]);
}

#[test]
fn a_task_whose_target_is_gone_moves_to_the_runs_and_needs_a_review() {
    let p = project("Sign");
    p.cli("git branch feature");
    program(&p, "agent", "touch part$TRY; test $TRY = 2");
    run_to(1, &p, "--onto feature --attempts 1");
    p.cli("git branch -d feature; crumbfs answer 1 'Go on'");
    assert_has(&run_to(0, &p, "--land"), &["#1 awaits a review. It was begun on feature, which is gone."]);
    assert_eq!(p.cli("crumbfs land 1 >/dev/null; ls part* | xargs"), "part1 part2\n");
}

#[test]
fn an_agent_can_give_the_message_that_a_hook_demands() {
    let p = project("Sign");
    p.cli("echo 'grep -q ^feat: $1' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg");
    run(&p, "--land", "touch signed; [ $TRY = 1 ] || crumbfs done 1 --reason 'feat: sign'");
    assert_has(&p.cli("cat ~/prompt-1-2"), &["crumbfs done 1 --reason MESSAGE"]);
    assert_eq!(p.cli("git log -1 --format=%s"), "feat: sign\n");
}
