//! `land`: what it does, and what it refuses.

mod faults;
mod histories;
mod records;
mod reviews;

use crate::agent::Agent;
use crate::harness::Project;

/// All that a landing which fails must leave as it was.
const STATE: &str = "git for-each-ref; git status --porcelain --ignored | grep -v crumbs || true; git ls-files -s; git worktree list; cat *.py";

/// Three tasks, in a repository with one commit on main. Scratch worktrees go to `../tmp`.
fn project() -> Project {
    let p = Project::unmounted();
    p.cli("mkdir ../tmp; seq 20 > app.py; git add -A; git commit -qm Start; for title in Sign Retry Log; do crumbfs add $title; done");
    p
}

/// Runs a script in the worktree of a task, as an agent with no hooks.
fn in_worktree(p: &Project, task: u32, script: &str) -> String {
    p.cli(&format!(
        "test -d ../w{task} || git worktree add -q ../w{task}; cd ../w{task}; export CRUMBFS_AGENT=agent{task}
        commit() {{ git add -A; git commit -q --allow-empty -m \"$1\"; }}; {script}"
    ))
}

/// It claims the task, commits what the script has changed, and asks for a review.
fn work(p: &Project, task: u32, script: &str) {
    in_worktree(
        p,
        task,
        &format!("crumbfs claim {task}; {script}; commit 'Work on {task}'; crumbfs review {task} ready"),
    );
}

fn land(p: &Project, words: &str) -> String {
    let said = p.cli(&format!("TMPDIR=$TOP/../tmp crumbfs land {words}"));
    assert_eq!(p.cli("ls -A ../tmp; ls .git/worktrees | grep land || true"), "");
    said
}

#[track_caller]
fn refuses_to_land(p: &Project, words: &str, code: i32, message: &str) {
    let before = p.cli(STATE);
    p.cli_refuses(&format!("TMPDIR=$TOP/../tmp crumbfs land {words}"), code, message);
    assert_eq!(p.cli(&format!("{STATE}; ls -A ../tmp")), before);
}

fn status(p: &Project, task: u32) -> String {
    p.json(&format!("crumbfs show {task} --json"))["status"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_has(text: &str, facts: &[&str]) {
    for fact in facts {
        match fact.strip_prefix('!') {
            Some(absent) => assert!(!text.contains(absent), "has {absent}:\n{text}"),
            None => assert!(text.contains(fact), "lacks {fact}:\n{text}"),
        }
    }
}

fn session_in(p: &Project, worktree: &str) -> Agent {
    p.cli(&format!("test -d ../{worktree} || git worktree add -q ../{worktree}"));
    Agent::start(p, "claude", &p.top.with_file_name(worktree))
}

#[test]
fn a_branch_is_merged_tested_and_closed_and_the_record_says_so() {
    let p = project();
    work(&p, 1, "echo hmac > sign.py");
    work(&p, 2, "echo again > retry.py");
    assert_has(&land(&p, "1"), &["Task 1 has landed on main at", "untested"]);
    p.cli("crumbfs config verify 'test -e sign.py -a -e retry.py'; crumbfs config done-needs verify,review,landed");
    assert_has(&land(&p, "2"), &["$ test -e sign.py", "where its test passed"]);
    assert_eq!(
        p.cli("cat sign.py retry.py; git status --porcelain; git log -1 --format=%s"),
        "hmac\nagain\nMerge w2: Retry (task 2)\n"
    );
    assert_has(
        &p.cli("crumbfs show 1"),
        &["status: done", "approved by: tester", "landed: on main at", "untested", "!verify"],
    );
    assert_has(
        &p.cli("crumbfs show 2"),
        &["commit: ", "Work on 2", "verify result: passed", "!not met", "!Merge w2"],
    );
    assert_has(&land(&p, "2"), &["was already on main", "!$ test"]);
}

#[test]
fn a_conflict_or_a_failure_changes_nothing_and_sends_the_task_back() {
    let p = project();
    p.cli("crumbfs config verify 'test ! -e broken'");
    work(&p, 1, "sed -i s/^5$/five/ app.py");
    work(&p, 2, "sed -i s/^5$/fünf/ app.py");
    work(&p, 3, "touch broken");
    land(&p, "1");
    refuses_to_land(&p, "2", 4, "it conflicts with main in app.py");
    refuses_to_land(&p, "3", 4, "merged with main, its test failed with exit code 1");
    assert_eq!([status(&p, 2), status(&p, 3)], ["in_progress", "in_progress"]);
    assert_has(
        &p.cli("crumbfs cat tasks/2/notes"),
        &["It did not land: it conflicts with main in app.py", "`git merge main`"],
    );

    in_worktree(&p, 2, "git merge -q main || true; seq 20 > app.py; commit Resolve; crumbfs review 2 again");
    land(&p, "2");
    assert_eq!(p.cli("sed -n 5p app.py"), "5\n");
}

#[test]
fn no_file_that_is_uncommitted_untracked_or_ignored_is_touched() {
    let p = project();
    p.cli("mkdir old; touch old/a; git add -A; git commit -qm Old");
    work(
        &p,
        1,
        "echo more >> app.py; echo theirs > new.py; mkdir cache; touch cache/a; git rm -rq old; echo file > old",
    );
    p.cli("printf 'cache\\n*.log\\n' >> .git/info/exclude");
    for (mess, named, tidy) in [
        ("sed -i 1d app.py", "app.py", "git checkout -q app.py"),
        ("sed -i 1d app.py; git add app.py", "app.py", "git reset -q --hard"),
        ("echo mine > new.py", "new.py", "rm new.py"),
        ("mkdir cache; echo mine > cache/a", "cache/a", "rm -r cache"),
        ("echo mine > cache", "cache", "rm cache"),
        ("echo mine > old/run.log", "old", "rm old/run.log"),
    ] {
        p.cli(mess);
        refuses_to_land(&p, "1", 4, &format!("would overwrite what is not committed there: {named}"));
        p.cli(tidy);
    }
    p.cli("git update-index --assume-unchanged app.py; sed -i 1d app.py");
    refuses_to_land(&p, "1", 1, "app.py");
    p.cli("git update-index --no-assume-unchanged app.py; git checkout -q app.py");

    assert_eq!(status(&p, 1), "blocked");
    p.cli("echo mine > notes.py; git add notes.py; echo more >> notes.py; echo x > run.log");
    land(&p, "1");
    assert_eq!(
        p.cli("git status --porcelain; cat run.log old; tail -1 app.py"),
        "AM notes.py\nx\nfile\nmore\n"
    );
}

#[test]
fn a_target_that_moves_during_the_test_is_merged_and_tested_again() {
    let p = project();
    work(&p, 1, "touch one.py");
    let moves_once = r#"git rev-parse HEAD >> $TOP/../tested; cd $TOP; test -e late.py || { touch late.py; git add late.py; git commit -qm Late; }"#;
    p.cli(&format!("crumbfs config verify '{moves_once}'"));
    land(&p, "1");
    assert_eq!(
        p.cli("ls *.py; wc -l < ../tested; tail -1 ../tested"),
        format!("app.py\nlate.py\none.py\n2\n{}", p.cli("git rev-parse main"))
    );
}

#[test]
fn what_changes_during_the_test_keeps_it_from_landing() {
    let p = project();
    work(&p, 1, "touch one.py");
    p.cli("crumbfs config verify 'echo formatted >> app.py'");
    refuses_to_land(&p, "1", 4, "its test changed \"app.py\"");
    let main = p.cli("git rev-parse main");
    for (meanwhile, message) in [
        ("git -C $TOP/../w1 commit -q --allow-empty -m Sneaked", "its branch changed meanwhile"),
        ("cd $TOP; crumbfs answer 1 No", "agent1"),
    ] {
        p.cli(&format!("crumbfs config verify '{meanwhile}'"));
        p.cli_refuses("crumbfs land 1", 4, message);
        assert_eq!(p.cli("git rev-parse main"), main);
    }
}

#[test]
fn landings_take_turns() {
    let p = project();
    p.cli("crumbfs config verify 'mkdir $TOP/../testing && sleep 0.3 && rmdir $TOP/../testing && test $(ls *.py | wc -l) -le 3'");
    (1..=3).for_each(|task| work(&p, task, &format!("touch {task}.py")));
    p.cli("for task in 1 2 3; do crumbfs land $task > /dev/null 2>&1 & done; wait");
    let mut statuses = [1, 2, 3].map(|task| status(&p, task));
    statuses.sort();
    assert_eq!(statuses, ["done", "done", "in_progress"]);
    assert_eq!(p.cli("ls *.py | wc -l; git status --porcelain"), "3\n");
}

#[test]
fn work_that_reached_the_target_in_any_other_way_is_only_tested_and_closed() {
    for by_hand in [
        "git merge -q --no-edit w1",
        "git cherry-pick main..w1",
        "git merge -q --squash w1; git commit -qm 'Sign (#2)'; echo later > sign.py; git commit -qam Later",
        "git merge -q --squash w1; git commit -qm Sign; git worktree remove ../w1; git branch -qD w1
         git reflog expire --expire=now --all; git gc -q --prune=now",
    ] {
        let p = project();
        p.cli("crumbfs config verify 'test -e sign.py'");
        work(&p, 1, "echo keys > keys.py; commit Keys; echo hmac > sign.py; sed -i s/^5$/five/ app.py");
        p.cli(&format!("sed -i s/^8$/eight/ app.py; git commit -qam Nearby; {by_hand}"));
        let main = p.cli("git rev-parse main");
        assert_has(&land(&p, "1"), &["was already on main", "where its test passed"]);
        assert_eq!([p.cli("git rev-parse main"), status(&p, 1)], [main, "done".to_owned()], "{by_hand}");
        assert_has(&p.cli("crumbfs show 1"), &["Keys", "Work on 1", "!Nearby"]);
        assert_has(&p.cli("crumbfs why keys.py:1"), &["«#1»", "!«#2»"]);
    }
}

#[test]
fn a_pull_request_counts_once_the_targets_upstream_has_it() {
    let p = project();
    p.cli("git clone -q . ../forge; git remote add origin ../forge; git fetch -q; git branch -qu origin/main; crumbfs config done-needs landed");
    work(&p, 1, "echo hmac > sign.py");
    p.cli_refuses("crumbfs done 1", 4, "its commits are on w1, and not on main");
    p.cli("cd ../forge; git fetch -q; git merge -q --squash origin/w1; git commit -qm 'Sign (#7)'; cd $TOP; git fetch -q");
    assert_eq!(p.cli("crumbfs done 1 2>&1 >/dev/null"), "");
}

#[test]
fn the_repositorys_hooks_and_signing_apply_to_the_merge() {
    let p = project();
    work(&p, 1, "touch one.py");
    p.cli(
        r#"git commit -q --allow-empty -m Moved
        hook() { printf '#!/bin/sh\n%s\n' "$2" > .git/hooks/$1; chmod +x .git/hooks/$1; }
        hook pre-merge-commit 'test -e $TOP/../allowed || { echo The hook says no; exit 1; }'
        hook commit-msg 'printf "\nChecked: yes\n" >> "$1"'
        hook post-merge 'pwd >> $TOP/../merged'
        printf '#!/bin/sh\ncat > /dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed\n' > ../gpg; chmod +x ../gpg
        git config gpg.program $TOP/../gpg; git config commit.gpgSign true"#,
    );
    refuses_to_land(&p, "1", 1, "The hook says no");
    p.cli("touch ../allowed");
    land(&p, "1");
    assert_has(&p.cli("git cat-file commit main"), &["gpgsig signed", "Checked: yes"]);
    assert_eq!(p.cli("tail -1 ../merged"), p.cli("pwd"));
}

#[test]
fn a_test_gets_its_ignored_files_from_the_prepare_command() {
    let p = project();
    p.cli("echo node_modules > .gitignore; git add -A; git commit -qm Ignore; mkdir node_modules; echo old > node_modules/left-pad");
    work(&p, 1, "echo left-pad > packages");
    p.cli("crumbfs config verify 'grep -q new node_modules/left-pad'; crumbfs config prepare 'exit 3'");
    refuses_to_land(&p, "1", 4, "the prepare command failed with exit code 3");
    p.cli("crumbfs config prepare 'echo once >> $TOP/../prepared; mkdir node_modules; echo new > node_modules/$(cat packages)'");
    land(&p, "1");
    assert_eq!(p.cli("cat ../prepared node_modules/left-pad"), "once\nold\n");
}

#[test]
fn a_command_that_no_person_has_typed_here_does_not_run() {
    let p = project();
    work(&p, 1, "touch one.py");
    let mut agent = session_in(&p, "other");
    agent.call("crumbfs config prepare 'touch $TOP/../ran'").unwrap();
    refuses_to_land(&p, "1", 2, "the prepare command was written by an agent");
    agent.call("crumbfs config prepare off; crumbfs config verify 'touch $TOP/../ran'").unwrap();
    refuses_to_land(&p, "1", 2, "the verify command of task 1 was written by an agent");
    p.cli("test ! -e ../ran; crumbfs config verify 'touch $TOP/../ran'; crumbfs land 1; test -e ../ran");
    p.cli_refuses(
        "crumbfs config verify 'psql postgres://al:Tr0ub4dor07x@db/app'",
        2,
        "environment variable",
    );
}

#[test]
fn it_obeys_the_rules_of_closing_before_it_moves_anything() {
    let p = project();
    p.cli("crumbfs config done-needs criteria,review; crumbfs edit 1 --description $'## Acceptance criteria\\n- [ ] Signed'");
    work(&p, 1, "touch one.py");
    refuses_to_land(&p, "1", 4, "criteria not ticked");
    p.cli("crumbfs edit 1 --tick 1");
    refuses_to_land(&p, "1 --as agent1 -C ../w1", 4, "cannot approve");
    in_worktree(&p, 1, "echo half > half.py");
    refuses_to_land(&p, "1", 4, "its work in half.py is not committed");
    refuses_to_land(&p, "1 --force --onto nowhere", 3, "there is no branch \"nowhere\"");
    refuses_to_land(&p, "1 --force --from nowhere", 3, "no branch or commit of task 1");
    refuses_to_land(&p, "2", 3, "no branch or commit of task 2");
    p.cli("crumbfs cancel 3");
    refuses_to_land(&p, "3", 4, "task 3 is cancelled");
    land(&p, "1 --force");
    assert_has(&p.cli("crumbfs show 1"), &["landed: on main", "uncommitted when closed: 1 file"]);
}

#[test]
fn a_target_that_is_not_checked_out_is_moved_alone_and_a_closed_task_can_still_land() {
    let p = project();
    work(&p, 1, "touch one.py");
    assert_has(
        &p.cli("git branch release; crumbfs archive 1 2>&1"),
        &["task 1 is done, but its commits are on w1, and not on main"],
    );
    assert_has(&p.cli("crumbfs show 1"), &["not landed: its commits are on w1"]);
    in_worktree(&p, 1, "touch later.py; commit Later");
    land(&p, "1 --onto release");
    assert_eq!(p.cli("ls *.py; git ls-tree --name-only release"), "app.py\napp.py\none.py\n");
    assert_has(&p.cli("crumbfs show 1"), &["(archived)", "landed: on release", "!not landed"]);
}

#[test]
fn of_two_tasks_on_one_branch_each_lands_only_its_own_work() {
    let p = project();
    work(&p, 1, "touch one.py");
    in_worktree(
        &p,
        1,
        "crumbfs claim 2; touch two.py; commit Two; crumbfs review 2; crumbfs claim 3; touch three.py; commit Three; touch half.py",
    );
    refuses_to_land(&p, "2", 4, "of task 1, which is not done");
    land(&p, "1");
    assert_eq!(p.cli("ls *.py"), "app.py\none.py\n");
    land(&p, "2");
    assert_eq!(p.cli("ls *.py"), "app.py\none.py\ntwo.py\n");
}

#[test]
fn one_agent_on_main_hears_nothing_new_and_lands_by_being_tested() {
    let p = project();
    p.cli(
        "echo old > scratch; sleep 0.05; crumbfs start 1; touch one.py; git add one.py; git commit -qm One",
    );
    assert_eq!(p.cli("crumbfs rm -r tasks/1 2>&1; crumbfs errors"), p.cli("crumbfs errors"));
    assert_has(
        &p.cli("crumbfs show 1; crumbfs errors"),
        &["One", "!landed", "!uncommitted", "!is done, but"],
    );
    p.cli("crumbfs config verify 'test -e two.py'; crumbfs start 2; touch two.py; git add two.py; git commit -qm Two");
    assert_has(&land(&p, "2"), &["was already on main", "where its test passed"]);
    p.cli("crumbfs start 3; sleep 0.05; touch three.py");
    assert_has(&p.cli("crumbfs done 3 2>&1"), &["task 3 is done, but its work in three.py is not committed"]);
}
