//! What counts as a loss, and what does not.

use super::*;
use crate::work::survey::Survey;

const WORK: &str = "echo one >> a; echo two >> a; seq 20 29 > new";

fn at_work() -> Worker {
    let worker = Worker::new();
    worker.call(WORK);
    worker
}

#[test]
fn a_destructive_command_is_noticed_with_its_files() {
    for (command, lost) in [
        ("git reset -q --hard", "a"),
        ("git checkout -q .", "a"),
        ("git clean -fdq", "new"),
        ("rm -rf a new src", "a new"),
        (": > new", "new"),
        ("git stash -qu; git stash drop -q", "a new"),
        ("git add -A; git commit -qm Work; git reset -q --hard HEAD~", "a new"),
        ("git checkout -q .; git commit -q --allow-empty -m Other", "a"),
    ] {
        assert_eq!(at_work().loses(command), lost, "{command}");
    }
}

#[test]
fn work_that_goes_on_or_moves_is_no_loss() {
    for command in [
        "sed -i s/one/uno/ a; seq 30 39 > new",
        "git add -A; git commit -qm Work",
        "git add -A; git commit -qm Work; git reset -q --soft HEAD~",
        "git stash -qu",
        "mv new src/moved",
        "mv new src/moved; echo more >> src/moved; git add -A; git commit -qm Move",
        "git checkout -qb other; git add -A; git commit -qm Work; git checkout -q main",
        "echo new > .gitignore",
        "head -c 6000000 /dev/zero >> new",
        "chmod +x new",
    ] {
        assert_eq!(at_work().loses(command), "", "{command}");
    }
}

#[test]
fn a_file_that_one_call_rewrites_and_commits_is_no_loss() {
    let worker = Worker::new();
    worker.clock.set(platform::now().minus(Span::minutes(1)));
    worker.call("echo first >> a");
    assert_eq!(worker.loses("sed -i s/first/second/ a; git commit -qam Work"), "");
}

#[test]
fn a_deleted_file_that_is_put_back_is_no_loss() {
    let worker = Worker::new();
    assert_eq!(worker.loses("rm a"), "");
    assert_eq!(worker.loses("git checkout -q a"), "");
}

#[test]
fn stashed_work_is_lost_only_when_its_stash_is_dropped() {
    for (ending, lost) in
        [("git stash pop -q", ""), ("git stash drop -q", "a new"), ("git stash clear", "a new")]
    {
        let worker = at_work();
        let files = worker.files();
        assert_eq!(worker.loses("git stash -qu"), "");
        assert_eq!(worker.loses("true"), "");
        assert_eq!(worker.loses(&format!("{ending}; git gc -q --prune=now")), lost, "{ending}");
        worker.recover_task();
        assert_eq!(worker.files(), files);
    }
}

#[test]
fn a_stash_that_is_popped_in_another_work_tree_is_no_loss() {
    let worker = at_work();
    worker.call("git stash -qu");
    worker.in_new_worktree("side").sh("git stash pop -q");
    assert_eq!(worker.loses("true"), "");
}

#[test]
fn commits_are_lost_with_their_last_branch_and_not_by_a_rewrite() {
    let worker = Worker::new();
    worker.call("git checkout -qb topic; seq 20 29 > new; git add -A; git commit -qm Work");
    assert_eq!(worker.loses("git commit -q --amend -m Reworded"), "");
    assert_eq!(worker.loses("git checkout -q main; echo more >> a; git commit -qam Other"), "");
    assert_eq!(worker.loses("git rebase -q main topic"), "");
    assert_eq!(worker.loses("git checkout -q main"), "");
    assert_eq!(worker.loses("git branch -qD topic"), "new");
}

#[test]
fn a_branch_that_was_squashed_into_another_is_no_loss() {
    let worker = Worker::new();
    worker.call("git checkout -qb topic; seq 20 29 > new; git add -A; git commit -qm Work");
    worker.call("git checkout -q main");
    assert_eq!(
        worker.loses("git merge -q --squash topic; git commit -qm Squashed; git branch -qD topic"),
        ""
    );
}

#[test]
fn an_overwrite_by_another_is_a_loss_and_an_edit_is_not() {
    let alice = at_work();
    let bob = alice.named("bob");
    assert_eq!(bob.loses("echo three >> a"), "");
    bob.look(SnapshotMoment::BetweenCalls, None);
    bob.sh("seq 50 59 > new");
    let noticed = bob.look(SnapshotMoment::AfterCall, None).losses;
    assert_eq!(noticed[0].loss.paths, ["new".into()]);
    assert_eq!(Vec::from_iter(&noticed[0].authors), ["alice"]);
}

#[test]
fn a_file_that_a_background_program_keeps_rewriting_is_told_of_once() {
    let worker = Worker::new();
    let told = (0..3).map(|round| {
        worker.sh(&format!("echo between{round} > status"));
        worker.loses(&format!("echo during{round} > status"))
    });
    assert_eq!(Vec::from_iter(told), ["status", "", ""]);
}

#[test]
fn a_removed_worktree_is_noticed_from_another_and_only_once() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call("seq 20 29 > committed; git add -A; git commit -qm Work; echo half > uncommitted");
    assert_eq!(main.loses("git worktree remove --force ../side"), "uncommitted");
    assert_eq!(main.loses("true"), "");
    assert_eq!(main.loses("git branch -qD side"), "committed");
}

#[test]
fn a_loss_is_open_until_its_work_is_back_whether_or_not_a_hook_saw_it() {
    let worker = at_work();
    let open = || {
        let losses = worker.with_site(|site| Survey::new(site).open_losses(9, |_| true)).unwrap();
        crate::model::text::join(losses.into_iter().flat_map(|loss| loss.paths), " ")
    };
    worker.sh("git reset -q --hard; git clean -fdq");
    assert_eq!(open(), "a new");
    worker.call("seq 20 28 > new");
    assert_eq!(open(), "a new");
    worker.call("seq 20 30 > new");
    assert_eq!(open(), "a");
    worker.recover_task();
    assert_eq!(open(), "");
}

#[test]
fn work_that_one_call_edits_and_stashes_is_kept() {
    let worker = Worker::new();
    worker.clock.set(platform::now().minus(Span::minutes(1)));
    worker.call("echo early >> a");
    assert_eq!(worker.loses("echo late >> a; echo new > new; git stash -qu"), "");
    assert_eq!(worker.loses("git stash drop -q; git gc -q --prune=now"), "a new");
    worker.recover_task();
    assert_eq!(worker.sh("tail -2 a; cat new"), "early\nlate\nnew\n");
}

#[test]
fn an_autostash_is_a_stash() {
    for (command, ending) in
        [("rebase --autostash main", "rebase --abort"), ("merge --autostash main", "merge --abort")]
    {
        let worker = Worker::new();
        worker.sh("git branch topic; echo main >> a; git commit -qam Main; git checkout -q topic; echo topic >> a; git commit -qam Topic");
        worker.call("seq 20 29 >> src/b");
        assert_eq!(worker.loses(&format!("git {command} || true")), "");
        assert!(!worker.loses(&format!("git {ending}")).contains("src/b"));
    }
}

#[test]
fn a_restore_to_what_was_staged_loses_the_rest() {
    let worker = Worker::new();
    worker.call("seq 20 39 >> a; git add a");
    worker.call("echo unstaged >> a");
    let files = worker.files();
    assert_eq!(worker.loses("git restore a"), "a");
    worker.recover_task();
    assert_eq!(worker.files(), files);
}

#[test]
fn what_counts_in_an_overwrite_is_what_its_last_author_had_added() {
    let alice = Worker::new();
    alice.call("seq 20 39 > new");
    alice.sh("seq 50 53 >> new");
    assert_eq!(alice.loses("seq 20 40 > new"), "new");
}

#[test]
fn a_small_edit_of_anothers_line_and_a_deleted_copy_are_no_loss() {
    let alice = Worker::new();
    alice.call("echo 'limit = 10' >> a; seq 20 29 > new; cp new copy");
    assert_eq!(alice.named("bob").loses("sed -i s/10/20/ a; rm copy"), "");
}

#[test]
fn a_removed_worktree_is_a_loss_if_any_of_its_work_is_nowhere_else() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call("seq 20 29 > new; seq 20 29 > taken");
    main.recover_task();
    main.call("sed -i s/2/two/ taken");
    side.call("echo last >> new");
    assert_eq!(main.loses("git worktree remove --force ../side"), "new");
}

#[test]
fn a_commit_in_another_work_tree_hides_no_loss() {
    let worker = at_work();
    worker.in_new_worktree("side");
    worker.clock.set(platform::now().minus(Span::minutes(1)));
    assert_eq!(worker.loses("git checkout -q .; cd ../side; sed -i s/1/top/ a; git commit -qam Other"), "a");
}
