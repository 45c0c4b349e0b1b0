//! Carrying a task's code to another clone.

use super::*;

const CRUMB: &str = "crumbfs write tasks/1/progress 'NOW: signing'";
const WORK: &str =
    "echo keys > keys.py; git add -A; git commit -qm 'Load keys'; echo half-written > sign.py; rm app.py";

/// A desktop whose dead agent has left task 1 half done, and a laptop that has cloned its remote.
fn two_machines() -> (Project, Project) {
    let desktop = project();
    desktop
        .cli("git init -q --bare -b main ../r.git; git remote add origin ../r.git; git push -q origin HEAD");
    desktop.cli("git clone -q --no-local ../r.git ../laptop; git checkout -qb signing");
    session(&desktop).call(&format!("crumbfs claim 1; {WORK}; {CRUMB}")).unwrap();
    let laptop = Project::inside(desktop.scratch.clone(), "laptop", None);
    (desktop, laptop)
}

fn on_remote(p: &Project) -> String {
    p.cli("git -C ../r.git for-each-ref --format='%(refname)'; git -C ../r.git log -p --all")
}

#[test]
fn sync_says_where_the_code_is_and_only_a_handoff_carries_it() {
    let (desktop, laptop) = two_machines();
    assert!(desktop.cli("crumbfs sync").contains("only on this machine. `crumbfs handoff 1`"));
    assert!(laptop.cli("crumbfs pull").contains("is only there"));
    assert!(laptop.cli("crumbfs resume").contains("`crumbfs handoff 1` is run there"));
    laptop.cli_refuses("crumbfs recover 1", 3, "run `crumbfs handoff 1` there");
    assert!(
        desktop.cli("crumbfs handoff 1 --dry-run").contains("Would send 1 commit and 2 uncommitted files")
    );
    assert!(!on_remote(&desktop).contains("half-written"));

    let state = "git status --short; git ls-files -s; git for-each-ref refs/heads; git stash list";
    let before = desktop.cli(state);
    let sent = desktop.cli("crumbfs handoff 1");
    assert!(
        sent.contains("Load keys\n  app.py\n  sign.py\n") && sent.contains("Task 1 is released"),
        "{sent}"
    );
    assert_eq!(desktop.cli(state), before);
    assert!(!desktop.cli("git -C ../r.git log -p refs/crumbfs/log; crumbfs sync").contains("half-written"));
    assert!(!desktop.cli("crumbfs sync").contains("only on this machine"));

    assert!(laptop.cli("crumbfs pull").contains("`crumbfs recover 1` brings it here"));
    let resume = laptop.cli("crumbfs resume");
    assert!(resume.contains("its hand-off has work that is not here: app.py, keys.py, sign.py"), "{resume}");
    laptop.cli(&advised(&resume));
    assert_eq!(
        laptop.cli("cat *.py; git log -1 --format=%s recovered-signing"),
        "keys\nhalf-written\nLoad keys\n"
    );
    assert!(laptop.cli("crumbfs resume").contains("all that its hand-off has is here"));
}

#[test]
fn work_goes_there_and_back_with_no_conflict() {
    let (desktop, laptop) = two_machines();
    desktop.cli("echo note > scratch; crumbfs handoff 1");
    laptop.cli("crumbfs pull; crumbfs claim 1 --as heir");
    laptop.cli_refuses("echo other > other; crumbfs handoff 1", 4, "run `crumbfs recover 1` first");
    laptop.cli(&format!("crumbfs recover 1; rm scratch other; echo whole > sign.py; echo more >> keys.py; {CRUMB}; crumbfs handoff 1"));
    desktop.cli("crumbfs pull; crumbfs recover 1");
    assert_eq!(desktop.cli("ls; cat *.py"), "keys.py\nsign.py\nkeys\nmore\nwhole\n");
}

#[test]
fn a_secret_stops_it_and_filtered_files_and_new_settings_stay_behind() {
    let (desktop, _) = two_machines();
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    desktop.cli(&format!(
        "echo {token} > old.py; git add old.py; git commit -qm Oops; git rm -q old.py; git commit -qm Undo"
    ));
    desktop.cli_refuses("crumbfs handoff 1", 2, "a GitHub token in old.py");
    desktop.cli(&format!("git reset -q --soft HEAD~2; echo {token} > new.py"));
    desktop.cli_refuses("crumbfs handoff 1", 2, "--allow-secret new.py");
    assert!(
        !on_remote(&desktop).contains("refs/crumbfs/work")
            && desktop.cli("crumbfs cat tasks/1/owner").contains("claude")
    );

    desktop.cli("echo private-value | tee .env > a.crypt; echo '*.crypt filter=crypt' > .gitattributes");
    let sent = desktop.cli("crumbfs handoff 1 --allow-secret new.py");
    assert!(
        sent.contains("Left out: .env (new, and named like a secret), a.crypt (git filters it)"),
        "{sent}"
    );
    assert!(!on_remote(&desktop).contains("private-value"));
}

#[test]
fn a_push_that_the_hook_refuses_releases_nothing() {
    let (desktop, _) = two_machines();
    desktop.cli("printf '#!/bin/sh\\necho lint failed\\nexit 1\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push");
    desktop.cli_refuses("crumbfs handoff 1", 1, "lint failed");
    assert!(
        !on_remote(&desktop).contains("half-written")
            && desktop.cli("crumbfs cat tasks/1/owner").contains("claude")
    );
}

#[test]
fn a_remote_that_takes_only_branches_gets_a_sibling_of_the_logs() {
    let (desktop, laptop) = two_machines();
    desktop.cli("crumbfs sync --branch crumbfs-log; crumbfs handoff 1");
    assert!(
        on_remote(&desktop)
            .starts_with("refs/heads/crumbfs-log\nrefs/heads/crumbfs-log-work-1\nrefs/heads/main\n")
    );
    assert_eq!(laptop.cli("(crumbfs pull; crumbfs recover 1) >&2; cat sign.py"), "half-written\n");
}

#[test]
fn a_remote_that_is_only_for_tasks_does_not_get_the_history_unasked() {
    let (desktop, _) = two_machines();
    desktop.cli("git init -q --bare ../tasks.git; git remote add tasks ../tasks.git; crumbfs sync tasks");
    desktop.cli_refuses("crumbfs handoff 1", 2, "whole history");
    assert!(desktop.cli("crumbfs handoff 1 --remote tasks").contains("Sent 2 commits"));
}

#[test]
fn a_sync_deletes_it_once_the_task_has_closed_and_keeps_a_copy_if_it_never_landed() {
    for has_landed in [true, false] {
        let (desktop, laptop) = two_machines();
        desktop.cli("crumbfs handoff 1");
        laptop.cli("crumbfs sync");
        assert!(on_remote(&desktop).contains("refs/crumbfs/work/1"));
        laptop.cli(if has_landed {
            "crumbfs recover 1; git add -A; git commit -qm Sign; crumbfs done 1"
        } else {
            "crumbfs cancel 1"
        });
        let said = laptop.cli("crumbfs sync");
        assert!(
            said.contains("its hand-off was deleted") && !on_remote(&desktop).contains("half-written"),
            "{said}"
        );
        assert_eq!(said.contains("keeps it for `crumbfs recover 1`"), !has_landed);
        assert_eq!(laptop.cli("git for-each-ref 'refs/crumbfs/remotes/*/work/*'").is_empty(), has_landed);
        assert_eq!(laptop.cli("crumbfs recover 1 >&2 || true; cat sign.py"), "half-written\n");
    }
}

#[test]
fn a_handoff_cannot_write_outside_the_work_tree_or_into_git() {
    let (desktop, laptop) = two_machines();
    desktop.cli("crumbfs handoff 1");
    desktop.cli(r"
        cd ../r.git; blob=$(echo planted | git hash-object -w --stdin)
        folder=$(printf '100644 blob %s\tplanted\n' $blob | git mktree)
        tree=$(printf '040000 tree %s\t%s\n' $folder .. $folder .git $folder link $folder fine | git mktree)
        git update-ref refs/crumbfs/work/1 $(git log -1 --format=%B refs/crumbfs/work/1 | git commit-tree $tree -p refs/crumbfs/work/1)
    ");
    laptop.cli("ln -s .. link; crumbfs pull");
    laptop.cli_refuses("crumbfs recover 1", 3, "2 files did not come back");
    assert_eq!(
        laptop.cli("find .. -name planted | sort"),
        "../laptop/fine/planted\n../laptop/link.recovered/planted\n"
    );
}

#[test]
fn a_handoff_that_is_killed_never_releases_a_task_without_its_code() {
    for step in (1..).step_by(9) {
        let (desktop, laptop) = two_machines();
        crate::upgrades::killer(&desktop);
        let has_ended = faults::run_until(&desktop, step, "crumbfs handoff 1");
        let is_released = !desktop.run_in(&desktop.top, "crumbfs cat tasks/1/owner").status.success();
        assert!(!is_released || on_remote(&desktop).contains("half-written"), "{step}");
        desktop.cli("crumbfs handoff 1");
        assert_eq!(
            laptop.cli("(crumbfs pull; crumbfs claim 1 --as heir; crumbfs recover 1) >&2; cat sign.py"),
            "half-written\n"
        );
        if has_ended {
            return;
        }
    }
}

#[test]
fn a_few_lines_that_come_back_are_not_taken_to_be_here_already() {
    let (desktop, laptop) = two_machines();
    desktop.cli("seq 20 > long.py; crumbfs handoff 1");
    laptop.cli(&format!("crumbfs pull; crumbfs recover 1; echo last >> long.py; {CRUMB}; crumbfs handoff 1"));
    assert!(desktop.cli("crumbfs pull; crumbfs resume").contains("not here: long.py"));
    assert!(desktop.cli("crumbfs done 1; crumbfs sync").contains("Its work in long.py"));
    assert_eq!(desktop.cli("crumbfs recover 1 >&2; tail -1 long.py"), "last\n");
}

#[test]
fn a_file_of_settings_in_an_unpushed_commit_stops_it() {
    let (desktop, _) = two_machines();
    desktop.cli("echo PASS=private-value > .env; git add .env; git commit -qm Oops; git rm -q .env; git commit -qm Undo");
    desktop.cli_refuses("crumbfs handoff 1", 2, "a file of credentials in .env");
    assert!(!on_remote(&desktop).contains("private-value"));
    desktop.cli("crumbfs handoff 1 --allow-secret .env");
}

#[test]
fn a_branch_that_the_remote_has_deleted_is_screened_again() {
    let (desktop, _) = two_machines();
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    desktop.cli(&format!(
        "echo {token} > old.py; git add old.py; git commit -qm Oops; git push -q origin signing"
    ));
    desktop.cli("git -C ../r.git branch -qD signing");
    desktop.cli_refuses("crumbfs handoff 1", 2, "a GitHub token in old.py");
}

#[test]
fn what_the_remote_has_is_not_counted_as_sent_when_its_branch_has_moved_on() {
    let (desktop, laptop) = two_machines();
    laptop.cli("git commit -q --allow-empty -m Later; git push -q");
    let refs = desktop.cli("git for-each-ref refs/remotes");
    assert!(desktop.cli("crumbfs handoff 1").contains("Sent 1 commit and"));
    assert_eq!(desktop.cli("git for-each-ref refs/remotes"), refs);
}

#[test]
fn a_handoff_never_leaves_the_tasks_work_behind_in_silence() {
    let (desktop, laptop) = two_machines();
    desktop.cli("head -c 6000000 /dev/zero > large; git add large; git commit -qm Large; crumbfs handoff 1");
    assert!(desktop.cli("rm sign.py; crumbfs handoff 1").contains("last hand-off had work in sign.py"));
    desktop.cli("echo again > sign.py; crumbfs handoff 1");
    laptop.cli("crumbfs pull; crumbfs claim 1 --as heir; crumbfs recover 1 sign.py");
    laptop.cli_refuses("crumbfs handoff 1", 4, "not here: keys.py");
    assert!(
        laptop
            .cli("crumbfs recover 1 keys.py app.py; crumbfs cancel 1; crumbfs sync")
            .contains("Its work in large is not")
    );
}

#[test]
fn a_work_tree_that_has_moved_on_is_not_sent_for_the_earlier_task() {
    let (desktop, _) = two_machines();
    let mut agent = session(&desktop);
    agent
        .call("crumbfs claim 1; git add -A; git commit -qm Half; crumbfs release 1; crumbfs add Other")
        .unwrap();
    agent.call("crumbfs claim 2; git checkout -qb private main; echo private-value > other.py").unwrap();
    desktop.cli_refuses("crumbfs handoff 1", 3, "has moved on to other work");
    assert!(!on_remote(&desktop).contains("private-value"));
}

/// As [`two_machines`], after a second session has had a word with its user.
fn two_machines_with_words() -> (Project, Project) {
    let (desktop, laptop) = two_machines();
    let mut agent = session(&desktop);
    agent.call("crumbfs claim 1").unwrap();
    agent.hook_with("prompt", json!({ "prompt": "Never touch the vault. The password is hunter22" }));
    agent.hook_with("stop", json!({ "last_assistant_message": "Sorting cannot work." }));
    (desktop, laptop)
}

fn has_words(p: &Project) -> bool {
    p.cli("git -C ../r.git cat-file --batch-all-objects --batch | tr -cd '[:print:]'").contains("the vault")
}

#[test]
fn words_leave_only_with_a_handoff_that_asks_for_them() {
    let (desktop, laptop) = two_machines_with_words();
    assert!(
        desktop.cli("crumbfs sync; crumbfs handoff 1").contains("`crumbfs handoff 1 --words` sends that too")
    );
    assert!(desktop.cli("crumbfs handoff 1 --words --dry-run").contains("Never touch the vault"));
    assert!(!has_words(&desktop));

    assert!(desktop.cli("crumbfs handoff 1 --words").contains("Never touch the vault"));
    assert!(has_words(&desktop));
    let resume = laptop.cli("crumbfs pull; crumbfs resume");
    assert!(resume.contains("the user asked: Never touch the vault"), "{resume}");
    assert!(
        resume.contains("the model replied: Sorting cannot work.") && !resume.contains("hunter22"),
        "{resume}"
    );

    laptop.cli("crumbfs write context/key secret; crumbfs purge context/key");
    desktop.cli("echo more >> sign.py; crumbfs handoff 1 --no-words");
    assert!(!laptop.cli("crumbfs pull; crumbfs trail 1").contains("the vault"));
}

#[test]
fn a_person_is_shown_the_words_and_asked() {
    let (desktop, _laptop) = two_machines_with_words();
    for (answer, are_sent) in [("", false), ("n", false), ("y", true)] {
        let screen = desktop.cli(&format!("echo {answer} | script -qec 'crumbfs handoff 1' /dev/null"));
        assert!(
            screen.contains("Never touch the vault") && screen.contains("Send these words too?"),
            "{screen}"
        );
        assert_eq!(has_words(&desktop), are_sent, "{screen}");
    }
}
