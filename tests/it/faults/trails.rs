//! What a hook has seen outlasts a locked store, a power cut, a huge input and a reply that nobody reads.

use serde_json::json;

use super::disk::Disk;
use crate::agent::Agent;
use crate::harness::Project;
use crate::life::on_sqlite;

const NEVER_ENDED: &str = "never ended, so it may have run wholly, in part or not at all: ./migrate --apply";

/// A session that holds task 1.
fn holder(p: &Project) -> Agent {
    p.cli("crumbfs add Migrate");
    let mut agent = Agent::start(p, "claude", &p.top);
    agent.call("crumbfs claim 1").unwrap();
    agent
}

#[track_caller]
fn assert_resume_has(p: &Project, facts: &[&str]) {
    let resume = p.cli("crumbfs resume");
    assert!(facts.iter().all(|fact| resume.contains(fact)), "{resume}");
}

#[test]
fn a_call_is_kept_though_the_store_was_locked() {
    let p = on_sqlite();
    let mut agent = holder(&p);
    let rival = rusqlite::Connection::open(p.store()).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    agent.request("Bash", json!({ "command": "./migrate --apply" }));
    agent.kill();
    drop(rival);
    assert_resume_has(&p, &[NEVER_ENDED]);
}

#[test]
#[ignore = "needs root"]
fn a_prompt_and_a_call_outlast_a_power_cut() {
    let mut disk = Disk::new(64);
    disk.project.mount();
    let mut agent = holder(&disk.project);
    agent.hook_with("prompt", json!({ "prompt": "Never touch the live database" }));
    agent.request("Bash", json!({ "command": "./migrate --apply" }));
    disk.cut_power("image");
    agent.kill();
    disk.project.kill();
    disk.reboot();
    assert_resume_has(&disk.project, &[NEVER_ENDED, "the user asked: Never touch the live database"]);
}

#[test]
fn a_huge_input_with_half_a_surrogate_pair_is_recorded() {
    let p = on_sqlite();
    let mut agent = holder(&p);
    let call = agent.request("Bash", json!({ "command": "./migrate --apply" }));
    let mut input = agent.input_with(call);
    input["tool_response"] = json!({ "stdout": "HALF".to_owned() + &"x".repeat(20 << 20) });
    std::fs::write(p.top.with_file_name("input"), input.to_string().replace("HALF", r"\ud83d")).unwrap();
    agent.ask("crumbfs hook tool claude < ../input");
    agent.kill();
    assert_resume_has(&p, &["succeeded: ./migrate --apply"]);
}

#[test]
fn news_that_could_not_be_printed_is_told_at_the_next_hook() {
    let p = on_sqlite();
    let mut agent = holder(&p);
    p.cli("crumbfs append tasks/1/notes 'Stop at row 500'");
    let input = agent.input_with(json!({ "prompt": "go on" }));
    agent.ask(&format!("echo '{input}' | crumbfs hook prompt claude > /dev/full"));
    assert!(agent.call("true").unwrap().contains("Stop at row 500"));
    assert_eq!(agent.call("true").unwrap(), "");
}
