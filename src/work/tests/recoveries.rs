//! What `recover` does with each kind of file.

use super::*;
use crate::model::Kind;
use RecoveryOutcome::*;

#[test]
fn exactly_the_bytes_come_back() {
    for command in [
        "git reset -q --hard; git clean -fdq",
        "git checkout -q .",
        "git clean -fdq",
        "rm -rf ./*",
        "git add -A; git reset -q --hard",
        "git add -A; git stash -q; git stash drop -q",
    ] {
        let worker = Worker::new();
        worker.sh("echo clean > untouched; git add -A; git commit -qm More");
        // A person's edits, between two calls.
        worker.sh(ALL_KINDS);
        let files = worker.files();
        let losses = worker.call(&format!("{command}; git gc -q --prune=now"));
        worker.recover(Wanted::Snapshot(losses[0].snapshot));
        assert_eq!(worker.files(), files, "{command}");
    }
}

#[test]
fn a_removed_worktree_comes_back_with_its_pruned_commits_on_a_new_branch() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call("seq 20 29 > src/keys; git add -A; git commit -qm Keys; git mv a moved; git commit -qm Move; cp moved a");
    side.call(ALL_KINDS);
    let (files, tip) = (side.files(), side.sh("git rev-parse HEAD"));
    main.sh("git worktree remove --force ../side; git branch -qD side; git reflog expire --expire=now --all");
    main.sh("git gc -q --prune=now; git branch recovered-side");
    let state = "git rev-parse main recovered-side; git ls-files -s";
    let before = main.sh(state);

    let everything = "git for-each-ref; git count-objects; git status --short";
    let untouched = main.sh(everything);
    let preview =
        main.try_to_recover(&RecoveryRequest { dry_run: true, ..request(main.its_task()) }).unwrap();
    assert_eq!(main.sh(everything), untouched);

    let report = main.recover_task();
    assert_eq!(outcomes(&report), outcomes(&preview));
    assert_eq!(main.files(), files);
    assert_eq!(main.sh("git fsck --no-dangling; git rev-parse recovered-side-2"), tip);
    assert_eq!(main.sh(state), before);
    let again = main.recover_task();
    assert!(again.files.is_empty() && !again.commits[0].is_new_branch);
}

#[test]
fn it_merges_with_what_is_here_and_keeps_both_where_it_cannot() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call(r"sed -i s/1/theirs/ a src/b; printf '\0theirs' > binary; mkdir blocked; echo in > blocked/f; echo f > folder");
    main.call(r"sed -i s/9/ours/ a; sed -i s/1/ours/ src/b; printf '\0ours' > binary; ln -s src blocked; mkdir folder; echo x > folder/x");
    let expected =
        [("a", Merged), ("binary", Beside), ("blocked/f", Beside), ("folder", Beside), ("src/b", Conflict)];
    assert_eq!(outcomes(&main.recover_task()), expected.map(|(path, outcome)| (path.to_owned(), outcome)));
    assert_eq!(main.sh("sed -n '1p;$p' a"), "theirs\nours\n");
    assert_eq!(main.sh("head -5 src/b"), "<<<<<<< here\nours\n=======\ntheirs\n>>>>>>> recovered\n");
    assert_eq!(
        main.sh("cat binary binary.recovered blocked.recovered/f folder.recovered; ls src"),
        "\0ours\0theirsin\nf\nb\n"
    );
    let files = main.files();
    main.recover_task();
    assert_eq!(main.files(), files, "a second run adds nothing");
}

#[test]
fn a_deletion_is_repeated_only_for_a_file_that_is_unchanged_here() {
    let main = Worker::new();
    main.in_new_worktree("side").call("rm -r a src; echo file > src");
    main.call("echo mine >> a");
    let expected = [("a", NotDeleted), ("src", Restored), ("src/b", Deleted)];
    assert_eq!(outcomes(&main.recover_task()), expected.map(|(path, outcome)| (path.to_owned(), outcome)));
    assert_eq!(main.sh("tail -1 a; cat src"), "mine\nfile\n");
}

#[test]
fn a_file_that_was_carried_on_gets_no_conflict() {
    let worker = Worker::new();
    worker.call("echo first >> a; echo scratch > lost");
    let snapshot = worker.call("rm lost")[0].snapshot;
    worker.call("sed -i s/first/second/ a");
    let report = worker.recover(Wanted::Snapshot(snapshot));
    assert_eq!(outcomes(&report), [("a".to_owned(), CarriedOn), ("lost".to_owned(), Restored)]);
    assert_eq!(worker.sh("tail -1 a"), "second\n");
}

#[test]
fn work_can_go_back_and_forth_between_work_trees() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call("echo first >> a; echo one > new");
    main.recover_task();
    main.call("sed -i s/first/second/ a; echo two > new");
    side.call("sed -i s/1/top/ a");
    assert_eq!(outcomes(&side.recover_task()), [("a".to_owned(), Merged), ("new".to_owned(), Restored)]);
    assert_eq!(side.sh("sed -n '1p;$p' a; cat new"), "top\nsecond\ntwo\n");
}

#[test]
fn overwrite_gives_the_exact_file_and_keeps_the_one_it_replaces() {
    let alice = Worker::new();
    alice.call("seq 20 29 > new");
    let snapshot = alice.named("bob").call("seq 50 59 > new")[0].snapshot;
    let bobs = alice.last_snapshot();
    for (snapshot, first_line) in [(snapshot, "20\n"), (bobs, "50\n")] {
        let exactly = RecoveryRequest {
            overwrite: true,
            paths: vec!["new".into()],
            ..request(Wanted::Snapshot(snapshot))
        };
        alice.try_to_recover(&exactly).unwrap();
        assert_eq!(alice.sh("head -1 new; test $(wc -l < new) = 10"), first_line);
    }
}

#[test]
fn a_file_that_nothing_keeps_is_never_replaced() {
    for overwrite in [false, true] {
        let worker = Worker::new();
        worker.call("echo old > settings; echo old > large");
        let snapshot = worker.last_snapshot();
        worker.call("rm settings large");
        worker.call("echo settings > .gitignore; echo private > settings; head -c 6000000 /dev/zero > large");
        worker.try_to_recover(&RecoveryRequest { overwrite, ..request(Wanted::Snapshot(snapshot)) }).unwrap();
        assert_eq!(
            worker.sh("cat settings settings.recovered large.recovered; wc -c < large"),
            "private\nold\nold\n6000000\n"
        );
    }
}

#[test]
fn named_paths_limit_it_and_one_that_is_not_there_is_refused() {
    let worker = Worker::new();
    worker.call("mkdir one two; echo 1 > one/f; echo 2 > two/f");
    let snapshot = worker.call("git clean -fdq")[0].snapshot;
    worker.call("rm a src/b");
    let only = |paths: &[&str]| {
        let paths = paths.iter().map(|path| (*path).into()).collect();
        worker.try_to_recover(&RecoveryRequest { paths, ..request(Wanted::Snapshot(snapshot)) })
    };
    assert_eq!(only(&["one", "typo"]).err().unwrap().kind, Kind::NotFound);
    only(&["one", "a"]).unwrap();
    assert_eq!(worker.sh("ls; ls src"), "a\none\nsrc\n");
}

#[test]
fn a_task_gets_all_its_losses_and_its_later_work() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call("echo edit >> a; echo new > new; echo draft > redone");
    side.call("git checkout -q .");
    side.call("git clean -fdq");
    side.call("echo later > later; echo afresh > redone");
    main.sh("git worktree remove --force ../side");
    main.call("echo mine > other");
    main.recover_task();
    assert_eq!(main.sh("tail -qn1 a new later redone other"), "edit\nnew\nlater\nafresh\nmine\n");
}

#[test]
fn a_work_tree_that_has_moved_on_gives_the_tasks_own_last_snapshot() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call("echo one > first");
    Worker { task: 2, ..side }.call("echo two > second");
    main.recover_task();
    assert_eq!(main.sh("git status --short"), "?? first\n");
}

#[test]
fn what_was_left_uncommitted_comes_cleanly_after_its_commits_were_squashed() {
    let main = Worker::new();
    main.in_new_worktree("side").call("echo one >> a; git commit -qam One; echo two >> a");
    main.sh("git merge -q --squash side; git commit -qm Squashed");
    assert_eq!(outcomes(&main.recover_task()), [("a".to_owned(), Restored)]);
}

#[test]
fn work_can_go_round_three_work_trees() {
    let main = Worker::new();
    let (second, third) = (main.in_new_worktree("second"), main.in_new_worktree("third"));
    main.call("echo one > new");
    second.recover_task();
    second.call("echo two > new");
    third.recover_task();
    third.call("echo other > other");
    main.recover_task();
    assert_eq!(main.sh("cat new other"), "two\nother\n");
}

#[test]
fn earlier_work_comes_too_unless_the_later_took_it_up() {
    for has_taken_it_up in [false, true] {
        let main = Worker::new();
        let (first, second) = (main.in_new_worktree("first"), main.in_new_worktree("second"));
        first.call("echo real > real; echo draft > draft");
        if has_taken_it_up {
            second.recover_task();
            second.call("mv draft final");
        }
        second.call("echo scratch > notes");
        main.recover_task();
        let name = if has_taken_it_up { "final" } else { "draft" };
        assert_eq!(main.sh("git status --short"), format!("?? {name}\n?? notes\n?? real\n"));
    }
}

#[test]
fn a_task_gets_back_what_another_tasks_agent_overwrote() {
    let alice = Worker::new();
    alice.call("seq 20 29 > new");
    Worker { task: 2, ..alice.named("bob") }.call("seq 50 59 > new");
    let report = alice.with_site(|site| recovering::recover(site, &request(alice.its_task()))).unwrap();
    assert_eq!(outcomes(&report), [("new".to_owned(), Conflict)]);
}

#[test]
fn an_edit_follows_a_file_that_was_renamed_here() {
    let main = Worker::new();
    main.in_new_worktree("side").call("echo edit >> a");
    main.sh("git mv a renamed; git commit -qm Rename");
    main.recover_task();
    assert_eq!(main.sh("git status --short; tail -1 renamed"), " M renamed\nedit\n");
}

#[test]
fn work_that_was_stashed_or_left_on_a_branch_is_named() {
    let main = Worker::new();
    let side = main.in_new_worktree("side");
    side.call("echo one > one; git add -A; git commit -qm One; echo half > half");
    side.call("git stash -qu; git checkout -qb hotfix main; echo fix > fix");
    let named = main.recover_task().set_aside.into_iter().flat_map(|set_aside| set_aside.paths);
    assert_eq!(Vec::from_iter(named), ["one".into(), "half".into()]);
}
