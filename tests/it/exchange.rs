//! Backups, purging and imports.

use crate::harness::Project;

#[test]
fn a_backup_taken_during_writes_is_a_valid_store() {
    let mut p = Project::empty();
    p.mount();
    p.sh("for i in $(seq 200); do echo $i >> context/k; done & until test -e context/k; do :; done; crumbfs backup $TOP/copy.db; wait");
    let copied = p.cli("export CRUMBFS_DB=copy.db; crumbfs doctor >/dev/null; crumbfs cat context/k");
    assert!(!copied.is_empty() && p.read("context/k").starts_with(&copied));
    assert_eq!(p.cli("stat -c %a copy.db .git/crumbfs/store.db"), "600\n600\n");
    p.cli_refuses("crumbfs backup copy.db", 4, "exists");
    p.cli_refuses("crumbfs export .git/crumbfs/store.db", 2, "the store itself");
}

#[test]
fn purge_leaves_no_byte_of_a_secret_in_the_stores_files() {
    let mut p = Project::empty();
    p.mount();
    p.task(1, "hunter2 in the title");
    p.sh("cd tasks/1; printf 'hunter2\\n%.0s' {1..9000} > progress; echo later > progress; echo 'blocked hunter2' > status; echo hunter2 > ../../memory/m.md");
    p.refuses("echo hunter2 > tasks/1/estimate", "Invalid");
    p.cli("grep -rq hunter2 .git/crumbfs; for path in tasks/1/{task.md,progress,status,estimate} memory/m.md; do crumbfs purge $path; done");
    assert_eq!(
        p.cli("grep -rl hunter2 .git/crumbfs .crumbs || true; cat .crumbs/tasks/1/status"),
        "blocked\n"
    );
}

#[test]
fn the_advice_for_an_item_that_its_source_has_cancelled_does_not_count_it_as_done() {
    let p = Project::unmounted();
    let said = p.cli(
        "echo '- [ ] T1 One' > TODO.md; crumbfs import TODO.md; crumbfs ask T1 Why
        for line in 'T1 ~~One~~' '~~T1 One~~'; do echo - [ ] $line > TODO.md; crumbfs import TODO.md; done",
    );
    assert_eq!(said.matches("`crumbfs cancel 1`").count(), 2, "{said}");
}

#[test]
fn a_checklist_and_an_import_take_the_same_ticks() {
    let p = Project::unmounted();
    p.cli("echo '- [✅] One' | tee TODO.md | crumbfs add --from -; crumbfs import TODO.md");
    assert_eq!(
        [1, 2].map(|id| p.json(&format!("crumbfs show {id} --json"))["status"].clone()),
        ["done", "done"]
    );
}

#[test]
fn a_dry_run_or_a_broken_file_changes_nothing() {
    let p = Project::unmounted();
    p.cli(r#"mkdir .beads; echo '{"id":"bd-1","title":"A ``` <b>"}' > .beads/issues.jsonl; (cat .beads/*; echo '{"id":') > broken"#);
    assert!(p.cli("crumbfs import . --dry-run").contains("1 tasks created"));
    p.cli_refuses("crumbfs import broken", 2, "line 2");
    assert_eq!(p.head(), 0);
    assert!(
        p.cli("crumbfs import .beads; crumbfs export --format markdown")
            .contains("\n- [ ] [#1](#task-1) A \\`\\`\\` &lt;b>\n")
    );
}

const PLAN: &str =
    r"printf '\xef\xbb\xbf# Shop\r\n\r\n* [ ] T001 Cart\r\n* [ ] T002 Pay \033[2J\r\n' > tasks.md";

#[test]
fn a_plan_is_shown_imported_worked_through_the_mount_and_ticked() {
    let p = Project::mounted();
    p.cli(&format!("{PLAN}; chmod 640 tasks.md; cp tasks.md before"));
    let tree = p.cli("crumbfs import tasks.md --dry-run --write-back");
    assert!(tree.starts_with("- «#1» ○ Shop\n  - «#2» ○ Cart  (alias: T001)\n  - «#3» ⛔ Pay "), "{tree}");
    assert!(!tree.contains('\x1b'));
    assert_eq!(p.json("crumbfs import tasks.md --dry-run --json")["tasks"][2]["needs"][0], 2);
    assert_eq!(p.head(), 0);

    p.cli("crumbfs import tasks.md");
    p.sh("rm -r tasks/T001");
    p.cli("crumbfs import tasks.md --write-back --dry-run; cmp tasks.md before");
    assert_eq!(p.json("crumbfs import tasks.md --write-back --json")["ticked"], 1);
    assert_eq!(p.cli("{ cmp -l before tasks.md || test $? = 1; } | wc -l; stat -c %a tasks.md"), "1\n640\n");
    p.sh("echo done > tasks/T002/status");
    assert_eq!(p.read("tasks/1/status"), "done with its last task\n");
}

#[test]
fn an_endless_source_is_refused() {
    Project::unmounted().cli_refuses("crumbfs import /dev/zero", 2, "at most 256 MiB");
}

#[test]
fn a_checklist_can_be_tried_first_and_what_it_drops_is_named() {
    let p = Project::unmounted();
    p.cli(r"printf '# Week 1\n- [ ] One (est: 1h; owner: ann)\n  - [ ] Two (alias: two)\n' > list.md");
    let shown = p.cli("crumbfs add --from list.md --dry-run 2>&1");
    for part in [
        "- «#1» ○ One (est: 1h; owner: ann)\n  - «#2» ○ Two  (alias: two)\n",
        "line 2: \"owner\" is not a field",
        "line 1: headings are dropped",
        "crumbfs import",
    ] {
        assert!(shown.contains(part), "{part}\n{shown}");
    }
    assert_eq!(p.head(), 0);
    assert_eq!(p.cli("crumbfs add --from list.md 2> /dev/null"), "1\n2\n");
}
