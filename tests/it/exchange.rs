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
    p.sh("cd tasks/1; yes hunter2 | head -n 9000 > progress; echo later > progress; echo 'blocked hunter2' > status; echo hunter2 > ../../memory/m.md");
    p.refuses("echo hunter2 > tasks/1/estimate", "Invalid");
    p.cli("grep -rq hunter2 .git/crumbfs; for path in tasks/1/{task.md,progress,status,estimate} memory/m.md; do crumbfs purge $path; done");
    assert_eq!(
        p.cli("grep -rl hunter2 .git/crumbfs .crumbs || true; cat .crumbs/tasks/1/status"),
        "blocked\n"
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
