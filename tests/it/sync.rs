//! Hand-off through a real bare repository.

mod automatic;
mod leaks;
mod remotes;

use crate::harness::Project;

/// Clones of one remote. The first has a store with a task.
fn clones<const N: usize>() -> [Project; N] {
    let first = Project::empty();
    first.cli("git init -q --bare -b main ../remote.git; git commit -q --allow-empty -m start; git remote add origin ../remote.git; git push -q origin main");
    first.cli("crumbfs init; crumbfs add 'Sign requests'");
    let (scratch, mut first) = (first.scratch.clone(), Some(first));
    std::array::from_fn(|index| {
        first.take().unwrap_or_else(|| {
            let clone = Project::inside(scratch.clone(), &format!("clone{index}"), None);
            clone.cli("git remote add origin ../remote.git; git pull -q origin main");
            clone
        })
    })
}

#[test]
fn a_half_done_task_is_finished_in_another_clone() {
    let [mut laptop, mut server] = clones();
    laptop.mount();
    laptop.sh(r"echo alice > next; printf 'DONE: keys\nNOW: body\n' > tasks/1/progress; echo local > tasks/1/progress~");
    let git_state = "git branch -a -v; git status --short; ls .git/FETCH_HEAD 2>&1 || true";
    let before = laptop.cli(git_state);
    assert!(laptop.cli("crumbfs sync").contains("visible to whoever can read the remote"));
    assert_eq!(
        (laptop.cli("crumbfs sync"), laptop.cli(git_state)),
        ("Pulled 0 changes, pushed 0.\n".into(), before)
    );

    server.cli("crumbfs pull");
    server.mount();
    assert!(
        server.read("tasks/1/progress").contains("NOW: body")
            && server.read("resume").contains("Recovery: held by alice")
    );
    server.refuses("echo alice > tasks/1/owner", "busy");
    server.refuses("mkdir tasks/2", "not permitted");
    assert_eq!(
        server.sh(
            "test ! -e tasks/1/progress~; crumbfs assign 1 bob >/dev/null; rm -r tasks/1; crumbfs add New"
        ),
        "1000\n"
    );
    assert!(server.cli("crumbfs push").starts_with("Pulled 0 changes, pushed 3."));
    assert_eq!(
        laptop.sh("crumbfs add Offline; crumbfs pull >/dev/null; cat archive/1/status; ls tasks"),
        "2\ndone\n1000\n2\n"
    );
}

#[test]
fn clones_that_race_all_get_through_with_numbers_of_their_own() {
    let all = clones::<3>();
    all[0].cli("crumbfs push");
    std::thread::scope(|scope| {
        for clone in &all {
            scope.spawn(|| clone.cli("crumbfs pull; for i in 1 2 3; do crumbfs add T; crumbfs append tasks/1/notes $PWD; crumbfs sync; done"));
        }
    });
    let trees =
        all.each_ref().map(|clone| clone.cli("crumbfs pull >/dev/null; crumbfs cat roster tasks/1/notes"));
    assert!(
        trees[0].starts_with("10 of 10")
            && trees[0].lines().count() == 21
            && trees.iter().all(|tree| *tree == trees[0]),
        "{trees:?}"
    );
}

#[test]
fn separately_created_stores_refuse_to_sync_and_an_export_can_be_copied_over() {
    let [a, b] = clones();
    a.cli("crumbfs push");
    b.cli("crumbfs init; crumbfs add 'Other work'");
    for command in ["sync", "push"] {
        b.cli_refuses(&format!("crumbfs {command}"), 4, "--renumber");
    }
    assert_eq!(b.head(), 1);
    b.cli("crumbfs export mine.jsonl; mv .git/crumbfs aside; crumbfs pull; crumbfs import --renumber mine.jsonl; crumbfs push");
    assert!(
        a.cli("crumbfs pull; crumbfs roster").ends_with("- «#1» ○ Sign requests\n- «#1000» ○ Other work\n")
    );
}

#[test]
fn a_missing_remote_a_rejected_push_and_a_bad_record_are_explained_and_lose_nothing() {
    let [a, b] = clones();
    a.cli_refuses("crumbfs sync ../nowhere.git", 1, "nothing is lost");
    a.cli_refuses("printf '#!/bin/sh\\nexit 1' > ../remote.git/hooks/update; chmod +x ../remote.git/hooks/update; crumbfs push", 1, "declined");
    a.cli("rm ../remote.git/hooks/update; crumbfs push");
    let export = a.cli("crumbfs export");
    let top_id = regex_lite::Regex::new(r#""id":"\w{32}""#)
        .unwrap()
        .replace(&export, format!(r#""id":"7{}""#, "f".repeat(31)));
    for (record, message) in [
        ("garbage", "line 1"),
        (r#"{"crumbfs":9}"#, "upgrade crumbfs"),
        (&top_id, "line 2: the id 7fff"),
        (r#"{"crumbfs":1,"origin":"o","host":"h","reserved":9007199254740000}"#, "nearly every task number"),
    ] {
        a.cli(&format!(
            r"cd ../remote.git; tree=$(printf '100644 blob %s\trecords.jsonl' $(printf %s '{record}' | git hash-object -w --stdin) | git mktree)
            git update-ref refs/crumbfs/log $(git commit-tree -m bad -p refs/crumbfs/log $tree)"
        ));
        b.cli_refuses("crumbfs pull", 2, message);
        assert_eq!(b.head(), 0);
        a.cli("git -C ../remote.git update-ref refs/crumbfs/log refs/crumbfs/log^");
    }
    a.cli("git -C ../remote.git update-ref -d refs/crumbfs/log; crumbfs sync");
    assert!(b.cli("crumbfs pull; crumbfs roster").contains("Sign requests"));
}

#[test]
fn a_sync_that_is_killed_at_any_step_is_simply_run_again() {
    let [a, b] = clones();
    a.cli("crumbfs push");
    b.cli("crumbfs pull");
    // A git that kills its caller after its Nth run.
    let git = r#"mkdir bin; printf '#!/bin/sh\n%s "$@"; s=$?; echo >> $TOP/runs; [ $(wc -l < $TOP/runs) -ne $N ] || kill -9 $PPID; exit $s' $(which git) > bin/git; chmod +x bin/git"#;
    a.cli(git);
    b.cli("crumbfs append context/k b0; crumbfs sync");
    let counting = "crumbfs append context/k a0; N=0 PATH=$TOP/bin:$PATH crumbfs sync >&2; wc -l < runs";
    let steps: usize = a.cli(counting).trim().parse().unwrap();
    assert!(steps >= 9);
    for step in 1..=steps {
        b.cli(&format!("crumbfs append context/k b{step}; crumbfs sync"));
        a.cli(&format!("crumbfs append context/k a{step}; : > runs"));
        a.cli_refuses(&format!("N={step} PATH=$TOP/bin:$PATH crumbfs sync; exit $?"), 128 + 9, "");
        a.cli("crumbfs sync");
    }
    let lines = b.cli("crumbfs pull >/dev/null; crumbfs cat context/k");
    assert_eq!((lines.lines().count(), &lines), (2 * steps + 2, &a.cli("crumbfs cat context/k")));
}

#[test]
fn stores_that_began_apart_join_with_their_history_links_and_claims() {
    let [a, mut b, follower] = clones();
    a.cli("crumbfs push");
    b.cli("crumbfs init; crumbfs add Epic; crumbfs add First --parent 1; crumbfs add Second --needs 2; crumbfs export ../old.jsonl");
    follower.cli("crumbfs init; crumbfs import ../old.jsonl; crumbfs append tasks/3/notes theirs");
    b.mount();
    b.sh("echo bob > tasks/2/owner; echo one > tasks/2/progress; echo two > tasks/2/progress; echo s > tasks/2/progress~
        printf -- '---\\nneeds: [2]\\n---\\nSecond\\n' > tasks/3/task.md");
    assert!(
        b.cli("crumbfs sync --renumber")
            .contains("Renumbered 3 tasks: #1 is now #1000, #2 is now #1001, #3 is now #1002.")
    );
    assert_eq!(
        b.sh("ls tasks; cd tasks/@bob; cat id parent progress~ ../1002/task.md ../../.history/tasks/1001/progress/*; echo three > progress"),
        "1\n1000\n1001\n1002\n1001\n1000\ns\n---\nneeds: [1001]\n---\nSecond\none\ntwo\n"
    );
    assert!(b.read("log").contains("claimed #1001") && b.read("errors").contains("#2 is now #1001"));
    assert_eq!(
        b.cli("crumbfs import ../old.jsonl; crumbfs add New; crumbfs doctor >&2; crumbfs push >&2"),
        "crumbfs: nothing new\n1003\n"
    );

    follower.cli_refuses("crumbfs sync", 4, "task 1 is task 1000 in the other store");
    follower.cli("crumbfs sync --renumber");
    let shown = "crumbfs sync >&2; crumbfs cat roster tasks/1002/notes; crumbfs doctor >&2";
    assert!(a.cli(shown).starts_with("5 of 5") && a.cli(shown).ends_with("theirs\n"));
    assert_eq!([b.cli(shown), follower.cli(shown)], [a.cli(shown), a.cli(shown)]);
}

#[test]
fn a_store_with_numbers_above_the_remotes_joins_too_and_keeps_its_order() {
    let [a, b] = clones();
    a.cli("crumbfs push");
    let said = b.cli("crumbfs init; crumbfs add Low; crumbfs mkdir tasks/4711; crumbfs sync --renumber; crumbfs sync --renumber");
    assert!(
        said.contains("Renumbered 2 tasks: #1 is now #4712, #4711 is now #4713.")
            && said.ends_with("pushed 0.\n"),
        "{said}"
    );
}

#[test]
fn a_restored_backup_reuses_no_number_and_a_restored_copy_syncs_all_the_same() {
    for copy in ["crumbfs backup kept.db", "cp .git/crumbfs/store.db kept.db"] {
        let [a, b] = clones();
        a.cli(&format!(
            "crumbfs sync; {copy}; crumbfs add Before; crumbfs sync; mv kept.db .git/crumbfs/store.db"
        ));
        let number = a.cli("crumbfs add After");
        assert_eq!(
            (number == "2\n", a.cli("crumbfs sync").contains("#2 is now #1000")),
            (copy.starts_with("cp"), copy.starts_with("cp"))
        );
        let roster = b.cli("crumbfs pull >&2; crumbfs roster");
        assert!(roster.contains("«#2» ○ Before") && roster.ends_with("After\n"), "{roster}");
    }
}
