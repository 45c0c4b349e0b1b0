//! Setup, hooks and a crash.

use std::fs;

use serde_json::json;

use crate::host::Host;
use crate::project::{MOUNTS, Project, assert_has};

#[test]
fn a_live_session_keeps_its_claim_and_a_crashed_one_is_resumed() {
    let p = Project::with_tasks(&["Add request signing"]);
    p.run(&["setup", "claude"]);
    p.git(&["add", "-A"]);
    p.git(&["commit", "-qm", "Start"]);
    let (first, rival) = (Host::new(&p, "first"), Host::new(&p, "rival"));
    assert_has(&first.start(), &["You are session claude-", "Add request signing"]);
    assert_eq!(first.run("crumbfs claim --next", "").trim(), "1");
    assert_eq!(first.run("crumbfs write tasks/1/progress", "DONE: keys ✓\r\nNOW: body\r\n"), "");

    p.write("src/sign.rs", "fn sign() {}");
    let edit =
        json!({ "tool_name": "Write", "tool_input": { "file_path": p.top.join("src").join("sign.rs") } });
    first.hook("PreToolUse", edit.clone());
    p.run(&["note", "1", "Use HMAC", "--as", "lead"]);
    let notes = if MOUNTS { ".crumbs/tasks/1/notes" } else { "`crumbfs cat tasks/1/notes`" };
    assert_has(&first.hook("PostToolUse", edit), &["Use HMAC", notes]);
    assert_has(&rival.start(), &["Recovery: held"]);
    assert_has(&rival.run("crumbfs claim 1", ""), &["held by claude-"]);

    drop((first, rival));
    assert_has(&p.run(&["agents"]), &["gone"]);
    let next = Host::new(&p, "next");
    let resume = next.start();
    assert_has(
        &resume,
        &["Its process died", "DONE: keys ✓", "src/sign.rs", "?? src/", "Recovery: continue"],
    );
    assert_eq!(resume.contains(".crumbs"), MOUNTS, "{resume}");
    assert_eq!(next.run("crumbfs write tasks/1/progress", "NOW: tests"), "");
    assert_has(&next.run("crumbfs resume", ""), &["This claim is yours"]);
}

#[test]
fn destroyed_work_comes_back() {
    let p = Project::with_tasks(&["Add request signing"]);
    p.run(&["setup", "claude"]);
    p.write("app.rs", "one\n");
    p.git(&["add", "-A"]);
    p.git(&["commit", "-qm", "Start"]);
    let host = Host::new(&p, "first");
    host.start();
    host.run("crumbfs claim 1", "");
    p.write("app.rs", "one\ntwo\n");
    p.write("src/sign.rs", "fn sign() {}\r\n");
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "clean" } });
    host.hook("PreToolUse", call.clone());
    p.git(&["checkout", "-q", "app.rs"]);
    fs::remove_dir_all(p.top.join("src")).unwrap();
    assert_has(&host.hook("PostToolUse", call), &["app.rs, src/sign.rs", "crumbfs recover --snapshot"]);
    assert_eq!(p.run(&["cat", ".snapshots/1/app.rs"]), "one\ntwo\n");
    p.run(&["recover", "1"]);
    assert_eq!([p.read("app.rs"), p.read("src/sign.rs")], ["one\ntwo\n", "fn sign() {}\r\n"]);
}

#[test]
fn the_first_hook_in_a_clone_makes_the_store_and_no_write_lands_on_the_disk() {
    let p = Project::empty();
    p.run(&["setup", "claude"]);
    assert_has(&Host::new(&p, "first").start(), &["No task is under way"]);
    p.run(&["unmount"]);
    let tree = p.top.join(".crumbs");
    assert!(fs::create_dir_all(tree.join("tasks/1")).is_err());
    for path in ["next", "tasks/1/progress", "memory/lesson.md", "context/k"] {
        assert!(fs::write(tree.join(path), "lost").is_err(), "{path}");
    }
    assert_has(&p.read(".crumbs/resume"), &["`crumbfs resume`"]);
    assert!(!p.git(&["status", "--porcelain"]).contains("crumbs"));
    assert_has(&p.run(&["doctor"]), &["they have fired"]);
}

#[test]
fn what_was_written_before_there_were_guards_is_kept_and_named() {
    let p = Project::empty();
    p.write(".crumbs/memory/lesson.md", "Sign first");
    p.run(&["init"]);
    let resume = p.run(&["resume"]);
    let (_, advice) = resume.split_once("- `crumbfs cat ").unwrap_or_else(|| panic!("{resume}"));
    assert_eq!(p.run(&["cat", advice.split('`').next().unwrap()]), "Sign first");
}

#[test]
fn setup_teaches_the_way_with_no_mount_too_and_leaves_a_crlf_file_as_it_was() {
    let p = Project::empty();
    p.write("CLAUDE.md", "# Rules\r\n\r\nBe brief.\r\n");
    p.run(&["setup", "claude"]);
    let taught = [p.read("CLAUDE.md"), p.read(".claude/skills/crumbfs/SKILL.md")];
    assert_eq!(taught[0].matches('\n').count(), taught[0].matches("\r\n").count());
    assert_has(&taught[0], &["`.crumbs/resume`", "`crumbfs resume`"]);
    assert_has(&taught[1], &["If `.crumbs/resume` is missing, follow `crumbfs cat README.md`"]);
    if !cfg!(target_os = "linux") {
        assert_has(&p.read(".mcp.json"), &["crumbfs"]);
        p.refuses(&["mount"], 1, "crumbfs init");
        p.refuses(&["setup", "claude", "--memory"], 2, "crumbfs remember");
    }
    assert!(
        p.json(&["setup", "claude"]).as_array().unwrap().iter().all(|file| file["action"] == "unchanged")
    );
    p.run(&["setup", "claude", "--remove"]);
    assert_eq!(p.read("CLAUDE.md"), "# Rules\r\n\r\nBe brief.\r\n");
    assert!(!p.top.join(".claude").exists() && !p.top.join(".mcp.json").exists());
}
