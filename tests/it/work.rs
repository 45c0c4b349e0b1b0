//! Claims, the graph and recovery, from a shell.

use crate::frozen::releases;
use crate::harness::Project;

#[test]
fn a_new_agent_reads_one_file_and_carries_on() {
    let mut p = Project::mounted();
    p.sh("mkdir tasks/signing; echo 'Add request signing' > tasks/signing/task.md");
    let agent = p.run(
        r"echo alice > next
        echo 'HMAC, not RSA' >> tasks/@alice/notes
        mkdir tasks/bug; echo 'Retry reuses an expired token' > tasks/bug/task.md; echo signing > tasks/bug/discovered-from
        printf 'DONE: key loading\nNOW: canonical body\n' > tasks/@alice/progress
        { echo 'DONE: half a thou'; kill -9 $$; } > tasks/@alice/progress",
    );
    assert!(!agent.status.success());
    p.kill();
    p.mount();
    let resume = p.sh("cat resume");
    for fact in [
        "«#1» ◐ Add request signing",
        "Owner: alice",
        "HMAC, not RSA",
        "Discovered: «#2» ○ Retry",
        "NOW: canonical body",
        "Recovery: continue",
    ] {
        assert!(resume.contains(fact), "{fact} in {resume}");
    }
    assert_eq!(p.sh("echo done > tasks/1/status; cat ready"), "- «#2» ○ Retry reuses an expired token\n");
}

#[test]
fn of_rivals_on_two_mounts_and_the_cli_exactly_one_wins() {
    let p = Project::mounted();
    let other = p.sibling("other");
    for number in 1..=10 {
        p.task(number, "Contested");
        let winners = p.sh(&format!(
            "for a in a b c; do (echo $a > tasks/{number}/owner && echo $a) & (echo x$a > {}/tasks/{number}/owner && echo x$a) &
             (crumbfs claim {number} --as y$a >/dev/null && echo y$a) & done; wait",
            other.root.display()
        ));
        assert_eq!(winners, p.read(&format!("tasks/{number}/owner")));
    }
    p.refuses("echo z > next", "No data available");
}

#[test]
fn touching_owner_renews_the_lease_and_leaves_no_history() {
    let p = Project::mounted();
    p.task(1, "One");
    p.sh("echo alice > tasks/1/owner");
    let expiry = || p.json("crumbfs show 1 --json")["claim"]["lease_expires"].clone();
    for renewal in ["touch tasks/1/owner", "echo alice > tasks/1/owner", "crumbfs heartbeat"] {
        let before = expiry();
        assert_eq!(p.commits_of(renewal), 0);
        assert_ne!(expiry(), before, "{renewal}");
    }
}

#[test]
fn another_work_tree_is_refused_and_changes_nothing() {
    let p = Project::mounted();
    let other = p.sibling("other");
    p.task(1, "One");
    p.sh("echo claude > next; echo mine > tasks/@claude/progress; echo n > tasks/1/notes");
    let head = p.head();
    for script in
        ["echo claude > tasks/1/owner", "echo x > tasks/1/progress", "rm -r tasks/1", "rm tasks/1/owner"]
    {
        other.refuses(script, "busy");
    }
    p.refuses("echo x > tasks/1@bob/progress", "busy");
    assert_eq!((other.read("resume").contains("Recovery: held"), p.head()), (true, head));
}

#[test]
fn the_board_links_to_tasks_and_follows_their_status() {
    let p = Project::mounted();
    p.task(42, "Add request signing!");
    assert_eq!(
        p.sh("cat board/open/42-add-request-signing/task.md; echo p > tasks/42/progress; echo board/*/*"),
        "Add request signing!\nboard/in-progress/42-add-request-signing\n"
    );
}

#[test]
fn an_auto_memory_folder_arrives_whole() {
    let p = Project::mounted();
    p.cli(r"mkdir old; cd old; printf -- '- [A](a.md) — hook\n- [Dead](gone.md)\n' > MEMORY.md; printf -- '---\nname: @a: [\n---\nA\xff' > a.md; echo Loose > z.md");
    p.cli("cp -r old/. .crumbs/memory/; cmp old/a.md .crumbs/memory/a.md; cmp old/z.md .crumbs/memory/z.md");
    assert!(p.read("memory/MEMORY.md").starts_with("- [A](a.md) — hook\n- [Dead](gone.md)\n"));
    assert!(p.read("resume").contains("[A](a.md) — hook"));
}

#[test]
fn due_and_verify_are_files() {
    let p = Project::mounted();
    p.task(1, "One");
    p.sh("echo 2099-01-31 > tasks/1/due; { echo 'echo one'; echo 'echo two'; } > tasks/1/verify");
    p.refuses("echo whenever > tasks/1/due", "Invalid argument");
    p.sh("sed -i s/two/three/ tasks/1/verify; false > tasks/1/verify || true");
    assert!(p.read("errors").contains("verify keeps its value"));

    let task = p.json("crumbfs show 1 --json");
    assert_eq!(task["due"], "2099-01-31");
    assert_eq!(task["verify"], "echo one\necho three");
    assert!(p.cli("crumbfs verify 1").ends_with("one\nthree\n"));

    p.sh("rm tasks/1/due tasks/1/verify");
    assert_eq!(p.sh("echo tasks/1/*"), "tasks/1/status tasks/1/summary tasks/1/task.md\n");
}

#[test]
fn no_recursive_removal_gets_round_a_failed_verify() {
    for removal in [
        "rm -r tasks/1",
        "rm -r tasks/1/* tasks/1",
        "find tasks/1 -delete",
        "python3 -c 'import shutil; shutil.rmtree(\"tasks/1\")'",
    ] {
        let p = Project::mounted();
        p.cli("crumbfs add One --due 2099-01-31 --labels api --verify 'test -e fixed'");
        let definition = p.read("tasks/1/task.md");
        assert!(!p.run_in(&p.top, "crumbfs verify 1").status.success());
        p.refuses(removal, "busy");
        assert_eq!(p.read("tasks/1/task.md"), definition, "{removal}");

        p.cli("touch fixed; crumbfs verify 1");
        p.sh(removal);
        assert_eq!(p.read("archive/1/task.md"), definition, "{removal}");
        assert_eq!(p.read("archive/1/verify"), "test -e fixed\n", "{removal}");
    }
}

#[test]
fn a_released_logs_due_dates_have_files() {
    for release in releases() {
        let p = Project::empty();
        p.cli("git init -q --bare ../remote.git; git remote add origin ../remote.git");
        let bundle = release.join("remote.bundle");
        p.cli(&format!("git -C ../remote.git fetch -q {} 'refs/crumbfs/*:refs/crumbfs/*'", bundle.display()));
        p.cli("crumbfs pull");
        assert_eq!(p.cli("crumbfs cat tasks/dated/due"), "2099-01-31\n");
        assert_eq!(p.json("crumbfs history tasks/dated/due --json")[0]["what"], "saved");
        // This log has `due: tomorrow` as it was typed. The later ones have the date that it meant.
        if release.ends_with("1") {
            p.cli_refuses("crumbfs cat tasks/vague/due", 3, "there is no");
        }
    }
}
