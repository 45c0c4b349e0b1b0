//! Nobody waits unknowingly: a reply wakes the session that asked, and a new item in the inbox is announced.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::agent::Agent;
use crate::harness::{Project, eventually};
use crate::tools::Background;

/// A session that has asked about task 1, and has ended its turn.
fn asker(p: &Project, host: &'static str, request: &str) -> Agent {
    p.cli("crumbfs add Sign");
    let mut agent = Agent::start(p, host, &p.top);
    agent.call(&format!("crumbfs claim 1; crumbfs {request} 1 'Hex?'")).unwrap();
    agent
}

fn spawn_waiter(p: &Project, agent: &Agent, entry: &str) -> Child {
    let mut command = p.command("crumbfs");
    command.args(["hook", "wake", "claude"]).env("CLAUDE_CODE_ENTRYPOINT", entry);
    let mut waiter = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    write!(waiter.stdin.take().unwrap(), "{}", agent.input_with(json!({}))).unwrap();
    waiter
}

/// As Claude Code starts it at a turn's end. It returns once the store knows of it.
fn waiter(p: &Project, agent: &mut Agent) -> Child {
    agent.hook("stop");
    let waiter = spawn_waiter(p, agent, "cli");
    let mark = format!("\"waiter\":{{\"pid\":{},", waiter.id());
    eventually("the waiter", || sessions(p).contains(&mark));
    waiter
}

fn sessions(p: &Project) -> String {
    let store = rusqlite::Connection::open(p.store()).unwrap();
    store.query_row("SELECT group_concat(details) FROM sessions", [], |row| row.get(0)).unwrap()
}

fn exit_code(mut waiter: Child) -> i32 {
    eventually("the waiter's end", || waiter.try_wait().unwrap().is_some());
    waiter.wait().unwrap().code().unwrap()
}

fn project() -> Project {
    let p = Project::empty();
    p.cli("crumbfs init");
    p
}

#[test]
fn a_persons_reply_wakes_the_asker_once() {
    for (request, reply) in [("ask", "answer 1 Yes"), ("review", "answer 1 No"), ("review", "done 1")] {
        let p = project();
        let mut agent = asker(&p, "claude", request);
        let replaced = waiter(&p, &mut agent);
        let last = waiter(&p, &mut agent);
        assert_eq!(exit_code(replaced), 0);
        assert!(!p.cli(&format!("crumbfs {reply} 2>&1")).contains("woken"));
        assert_eq!(exit_code(last), 2);
        assert_eq!(exit_code(spawn_waiter(&p, &agent, "cli")), 0);
    }
}

#[test]
fn a_reply_that_came_just_before_the_turns_end_wakes_it_and_one_that_was_told_does_not() {
    for is_told in [false, true] {
        let p = project();
        let mut agent = asker(&p, "claude", "ask");
        p.cli("crumbfs answer 1 Yes");
        if is_told {
            assert!(agent.call("true").unwrap().contains("answered on task 1"));
        }
        agent.hook("stop");
        assert_eq!(exit_code(spawn_waiter(&p, &agent, "cli")), if is_told { 0 } else { 2 });
    }
}

#[test]
fn no_other_change_wakes_it_and_no_waiter_stays() {
    let by_import = "crumbfs export ../all.jsonl; other() { crumbfs --db ../other.db \"$@\"; }; other init; other import ../all.jsonl
        other answer 1 Yes; other export ../all.jsonl; crumbfs import ../all.jsonl";
    for case in ["import", "agent", "setting", "prompt", "death"] {
        let p = project();
        let mut agent = asker(&p, "claude", "ask");
        let waiter = waiter(&p, &mut agent);
        match case {
            "import" => drop(p.cli(by_import)),
            "agent" => drop(Agent::start(&p, "claude", &p.top).call("crumbfs answer 1 Yes").unwrap()),
            "setting" => drop(p.cli("crumbfs config wake off; crumbfs answer 1 Yes")),
            "prompt" => drop(agent.hook("prompt")),
            _ => agent.kill(),
        }
        assert_eq!(exit_code(waiter), 0, "{case}");
    }
}

#[test]
fn a_headless_run_is_not_held_up() {
    let p = project();
    let mut agent = asker(&p, "claude", "ask");
    agent.hook("stop");
    assert_eq!(exit_code(spawn_waiter(&p, &agent, "sdk-cli")), 0);
}

#[test]
fn an_answer_says_when_its_session_must_be_prompted() {
    let p = project();
    let mut agent = asker(&p, "gemini", "ask");
    agent.hook("stop");
    let said = p.cli("crumbfs answer 1 Yes 2>&1");
    assert!(said.contains("is idle and cannot be woken") && said.contains("give it any prompt"), "{said}");
}

#[test]
fn a_host_that_will_not_wake_its_session_puts_that_in_the_inbox() {
    let p = project();
    let mut agent = asker(&p, "codex", "ask");
    agent.hook("stop");
    let id = agent.input_with(json!({}))["session_id"].clone();
    p.cli(&format!(
        "mkdir ../bin; ln -s /bin/false ../bin/codex; crumbfs answer 1 Yes 2>/dev/null
        PATH=~/bin:$PATH crumbfs hook wake codex --session {id}"
    ));
    eventually("the item", || p.cli("crumbfs inbox").contains("its host would not wake it"));
    agent.hook("prompt");
    assert_eq!(p.cli("crumbfs inbox --json"), "[]\n");
}

#[test]
fn an_answered_task_is_ready_at_once_if_its_asker_has_ended_or_died() {
    for has_died in [false, true] {
        let p = project();
        let mut agent = asker(&p, "claude", "ask");
        if has_died {
            agent.kill()
        } else {
            drop(agent.hook("end"))
        }
        assert_eq!(p.cli("crumbfs answer 1 'Use hex' >/dev/null; crumbfs ready"), "- «#1» ○ Sign\n");
        assert!(Agent::start(&p, "claude", &p.top).call("crumbfs claim --next").unwrap().contains("Use hex"));
    }
}

#[test]
fn the_inbox_announces_each_new_item_once_with_blocked_tasks_and_limits() {
    let p = project();
    p.cli("for title in A B C D; do crumbfs add $title; done; crumbfs ask 1 Earlier; touch ~/told");
    let watching = Background::start(&p, "crumbfs inbox --watch --notify 'cat >> ~/told; false'");
    watching.says("Earlier");
    p.cli("crumbfs block 2 'My own doing'");
    let mut agent = Agent::start(&p, "claude", &p.top);
    agent.call("crumbfs block 3 'The $(vendor) is down'; crumbfs claim 4").unwrap();
    agent.hook_with("stop", json!({ "hook_event_name": "StopFailure", "error": "rate_limit" }));
    eventually("two notices", || p.cli("wc -l < ~/told") == "2\n");
    watching.says("The --notify command failed: its exit code was 1");
    let told = Vec::from_iter(
        p.cli("cat ~/told").lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()),
    );
    assert_eq!(
        [&told[0]["kind"], &told[0]["text"], &told[1]["kind"]],
        ["blocked", "The $(vendor) is down", "limited"]
    );
}
