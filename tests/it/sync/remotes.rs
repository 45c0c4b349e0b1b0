//! Remotes and clones as teams really have them.

use super::clones;
use crate::harness::Project;

const ONLY_BRANCHES: &str = r#"printf '#!/bin/sh\ncase $1 in refs/heads/*) ;; *) exit 1;; esac\n' > ../remote.git/hooks/update
    chmod +x ../remote.git/hooks/update"#;

/// A real `git clone`, through the protocol.
fn clone_of(project: &Project, name: &str, options: &str) -> Project {
    project.cli(&format!("git -C ../remote.git config uploadpack.allowFilter true; git clone -q {options} file://$TOP/../remote.git ../{name}"));
    Project::inside(project.scratch.clone(), name, None)
}

/// Each adds a task and syncs, twice. Then both must have them all.
fn take_turns(a: &Project, b: &Project) {
    let count = |clone: &Project| clone.cli("crumbfs sync >&2; crumbfs ls tasks").lines().count();
    let before = count(a);
    for clone in [b, a, b, a] {
        clone.cli("crumbfs pull; crumbfs add T; crumbfs sync");
    }
    assert_eq!([count(a), count(b)], [before + 4; 2]);
}

#[test]
fn a_refused_ref_suggests_a_branch_which_is_remembered_and_which_every_kind_of_clone_finds() {
    let [a] = clones();
    a.cli(ONLY_BRANCHES);
    a.cli_refuses("crumbfs sync", 1, "`crumbfs sync --branch crumbfs-log`");
    a.cli_refuses("crumbfs sync --branch main", 4, "not crumbfs's");
    a.cli_refuses("git branch unpushed; crumbfs sync --branch unpushed", 4, "not crumbfs's");
    a.cli_refuses("git push -q origin unpushed:gone; git update-ref -d refs/remotes/origin/gone; crumbfs sync --branch gone", 4, "not crumbfs's");
    a.cli_refuses("git push -q origin :gone; crumbfs sync --branch 'a b'", 2, "cannot be a branch's name");
    a.cli("crumbfs sync --branch agent/tasks; crumbfs add Second; crumbfs sync");
    for (number, options) in
        ["", "--single-branch", "--depth 1", "--depth 1 --no-single-branch", "--filter=tree:0"]
            .iter()
            .enumerate()
    {
        let clone = clone_of(&a, &format!("c{number}"), options);
        let is_told =
            clone.cli("echo {} | crumbfs hook start claude; crumbfs unmount >&2").contains("crumbfs pull");
        assert_eq!(is_told, !["--single-branch", "--depth 1"].contains(options), "{options}");
        take_turns(&a, &clone);
        assert_eq!(
            clone.cli("git branch --format='%(refname)'; git for-each-ref refs/crumbfs/probes"),
            "refs/heads/main\n"
        );
    }
    assert_eq!(a.cli("git ls-remote origin | cut -f2"), "HEAD\nrefs/heads/agent/tasks\nrefs/heads/main\n");
}

#[test]
fn a_clone_that_uses_the_ref_follows_one_that_has_moved_to_a_branch() {
    let [laptop, sandbox] = clones();
    laptop.cli("crumbfs sync");
    sandbox.cli("crumbfs pull; crumbfs add 'On the branch'; crumbfs sync --branch crumbfs-log");
    // As an older release would, which knows only the ref.
    laptop.cli("git -C ../remote.git branch -m crumbfs-log aside; git -C ../remote.git config uploadpack.hideRefs refs/heads/aside
        crumbfs sync --reserve 2000; crumbfs add 'On the ref'; crumbfs sync; git -C ../remote.git branch -m aside crumbfs-log");
    assert!(sandbox.cli("crumbfs sync; crumbfs roster").contains("On the ref"));
    take_turns(&laptop, &sandbox);
}

#[test]
fn a_push_url_that_differs_is_read_too() {
    let [a, b] = clones();
    a.cli("crumbfs sync; git init -q --bare ../fork.git");
    let reader = clone_of(&a, "reader", "-c remote.origin.pushurl=nowhere");
    assert!(reader.cli("crumbfs pull; crumbfs roster").contains("Sign requests"));
    b.cli("git config remote.origin.pushurl ../fork.git; crumbfs sync; crumbfs add Forked; crumbfs sync");
    a.cli("crumbfs add Upstream; crumbfs sync");
    assert!(b.cli("crumbfs sync >&2; crumbfs roster").starts_with("3 of 3"));
    a.cli("git config remote.origin.pushurl ../fork.git; crumbfs sync origin");
    take_turns(&a, &b);
}

#[test]
fn a_hidden_ref_signed_pushes_and_hooks_are_no_obstacle() {
    let [a, b] = clones();
    a.cli("git -C ../remote.git config uploadpack.hideRefs refs/crumbfs; git config push.gpgSign true; git config commit.gpgSign true
        printf '#!/bin/sh\\nexit 1' > .git/hooks/reference-transaction; chmod +x .git/hooks/*");
    take_turns(&a, &b);
    assert!(a.cli("crumbfs sync").contains("the remote hides refs/crumbfs/log"));
    b.cli_refuses("git config protocol.version 0; git update-ref -d refs/crumbfs/remotes/origin/log; git gc -q --prune=now; crumbfs pull", 1, "--branch");
}

#[test]
fn a_mirror_clone_pushes_only_the_log() {
    let [a] = clones();
    a.cli("crumbfs sync; git clone -q --mirror ../remote.git ../mirror.git; git -C ../mirror.git worktree add -q -b own ../tree");
    take_turns(&a, &Project::inside(a.scratch.clone(), "tree", None));
    assert_eq!(a.cli("git ls-remote origin | cut -f2"), "HEAD\nrefs/crumbfs/log\nrefs/heads/main\n");
}

#[test]
fn a_partial_clone_fetches_many_pushes_at_once() {
    for branch in ["''", "tasks"] {
        let [a] = clones();
        a.cli(&format!("for n in $(seq 8); do crumbfs add T; crumbfs sync --branch {branch}; done"));
        let clone = clone_of(&a, "partial", "--filter=blob:none");
        let fetches = clone.cli("GIT_TRACE=$TOP/../trace crumbfs pull >&2; crumbfs roster | head -1; grep -c 'built-in: git pack-objects.*--include-tag\\|built-in: git index-pack\\|built-in: git unpack-objects' ../trace");
        let (roster, transfers) = fetches.split_once('\n').unwrap();
        // The other one is the push that reserves numbers.
        assert!(roster.starts_with("9 of 9") && transfers == "2\n", "{fetches}");
    }
}

#[test]
fn syncs_at_once_in_one_repository_all_succeed() {
    let [a, b] = clones();
    a.cli("crumbfs sync");
    let failures = b.cli(
        "crumbfs pull >&2; for n in $(seq 6); do
        (cd ../main; crumbfs add A; crumbfs sync) >&2; crumbfs add B >&2
        for _ in 1 2 3; do crumbfs sync >&2 || echo failed & done; wait
    done",
    );
    assert_eq!((failures, a.cli("crumbfs pull >&2; crumbfs ls tasks").lines().count()), (String::new(), 13));
}

#[test]
fn a_log_that_a_mirror_push_deleted_is_put_back_and_no_number_is_given_twice() {
    for fresh_clone_is_first in [false, true] {
        let [a, b, c] = clones();
        a.cli("crumbfs sync");
        b.cli("crumbfs pull; crumbfs add 'Of b'; crumbfs sync");
        let pusher = if fresh_clone_is_first { &b } else { &a };
        pusher.cli("git push -q --mirror origin; test -z \"$(git ls-remote origin refs/crumbfs/log)\"");
        if !fresh_clone_is_first {
            assert!(a.cli("crumbfs sync").contains("had been deleted"));
        }
        assert!(
            c.cli("crumbfs pull; crumbfs add 'Of c'; crumbfs sync; crumbfs roster").contains("Sign requests")
        );
        b.cli("crumbfs add 'Of b again'; crumbfs sync");
        assert!(a.cli("crumbfs sync >&2; crumbfs roster").starts_with("4 of 4"));
    }
}

#[test]
fn no_blob_reaches_50_mb() {
    let [a, b] = clones();
    // Three changes that fit in no one file, and one that fits in none.
    a.cli(
        "for n in 1 2 3; do head -c 3000000 /dev/zero | crumbfs write context/k$n; done
        head -c 9000000 /dev/zero | crumbfs write context/huge; crumbfs sync",
    );
    let sizes = a.cli("git -C ../remote.git cat-file --batch-all-objects --batch-check='%(objectsize)'");
    let sizes = Vec::from_iter(sizes.lines().map(|size| size.parse::<u64>().unwrap()));
    assert!(sizes.iter().sum::<u64>() > 100_000_000 && sizes.iter().all(|size| *size < 50_000_000));
    assert_eq!(
        b.cli("crumbfs pull >&2; crumbfs cat context/k1 context/k2 context/k3 context/huge | wc -c"),
        "18000000\n"
    );
}

#[test]
fn the_manuals_recipe_leaves_a_secret_in_no_git_object() {
    let manual = include_str!("../../../docs/sync.md");
    let recipe = manual
        .split("## Removing a secret")
        .nth(1)
        .unwrap()
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("bash")
        .unwrap();
    for branch in ["''", "crumbfs-log"] {
        let [a, b] = clones();
        a.cli(&format!(
            "crumbfs context set key hunter2abc; crumbfs sync --branch {branch}; crumbfs add T; crumbfs sync"
        ));
        b.cli("git fetch -q; crumbfs pull");
        for step in recipe.split("\n\n") {
            let machines = if step.contains("# on one machine") { &[&a][..] } else { &[&a, &b] };
            machines.iter().for_each(|machine| drop(machine.cli(&format!("set -e; {{ {step}\n}}"))));
        }
        a.cli("git -C ../remote.git gc -q --prune=now");
        for folder in [".", "../clone1", "../remote.git"] {
            let count =
                format!("git -C {folder} cat-file --batch-all-objects --batch | grep -ac hunter2abc || true");
            assert_eq!(a.cli(&count), "0\n", "{folder} {branch}");
        }
        take_turns(&a, &b);
    }
}
