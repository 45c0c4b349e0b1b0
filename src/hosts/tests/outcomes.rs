//! What each host's report of a call proves.

use super::*;

fn after(host: Host, tool: &str, command: &str, response: Value) -> String {
    let agent = at_work(host);
    agent.end(agent.begin(tool, json!({ "command": command })), response);
    agent.crash()
}

#[test]
fn success_needs_proof_on_every_host() {
    let gemini =
        |text: &str| json!({ "llmContent": format!("<untrusted_context>\n{text}\n</untrusted_context>") });
    for (host, response, expected) in [
        (Host::Claude, json!({ "stdout": "" }), "succeeded: "),
        (
            Host::Claude,
            json!({ "backgroundTaskId": "b1", "timedOutAfterMs": 1 }),
            "background, and no hook saw it end: ",
        ),
        (Host::Claude, json!({ "interrupted": true }), "may have run in part: "),
        (Host::Claude, json!({ "returnCodeInterpretation": "No matches found" }), "ran: "),
        (Host::Codex, json!("output"), "ran: "),
        (Host::Gemini, gemini("Output: fine\nProcess Group PGID: 7"), "succeeded: "),
        (Host::Gemini, gemini("Output: no\nExit Code: 3\nProcess Group PGID: 7"), "still failing: "),
        (
            Host::Gemini,
            gemini("Command was automatically cancelled because it exceeded the timeout"),
            "in part: ",
        ),
        (
            Host::Gemini,
            gemini("Command moved to background (PID: 7). Output hidden."),
            "no hook saw it end: ",
        ),
        (Host::Gemini, gemini("A new wording"), "ran: "),
        (Host::Opencode, json!({ "exit": 0 }), "succeeded: "),
        (Host::Opencode, json!({ "exit": null }), "may have run in part: "),
        (
            Host::Opencode,
            json!({ "error": "The user rejected permission to use this specific tool call." }),
            "did not run: ",
        ),
        (Host::Cursor, json!({}), "ran: "),
        (Host::Copilot, json!({}), "ran: "),
    ] {
        let tool = if host == Host::Gemini { "run_shell_command" } else { "bash" };
        assert_says(&after(host, tool, "./migrate", response), &[&format!("{expected}./migrate")]);
    }
}

#[test]
fn a_failure_behind_a_pipe_puts_off_finishing_until_the_command_runs_again() {
    let agent = at_work(Host::Claude);
    agent.save("tasks/1/progress", "DONE: all").unwrap();
    agent.run("pytest 2>&1 | tail", json!({ "stdout": "collected 41 items\n1 failed, 40 passed" }));
    let facts = [
        "ran: pytest",
        "printed: 1 failed, 40 passed",
        "continue: look into the failure",
        "!collected",
        "!succeeded",
    ];
    assert_says(&agent.f.get("resume"), &facts);
    agent.run("pytest", json!({}));
    assert_says(&agent.crash(), &["Recovery: finish"]);
}

#[test]
fn a_failure_is_called_still_failing_only_until_something_changes() {
    let agent = at_work(Host::Claude);
    let mut call = agent.begin("Bash", json!({ "command": "make" }));
    call["error"] = json!("Exit code 2\nsign.c:3: error: no such type");
    agent.end(call, Value::Null);
    assert_says(&agent.f.get("resume"), &["still failing: make", "printed: sign.c:3: error"]);
    agent.edit("sign.c");
    assert_says(&agent.f.get("resume"), &["failed, and was not run again after the last edit: make"]);
}

#[test]
fn a_background_command_keeps_the_claim_and_its_notice_gives_its_outcome() {
    for (status, summary, expected) in [
        ("completed", "completed (exit code 0)", "succeeded: ./migrate"),
        ("failed", "failed with exit code 4", "still failing: ./migrate"),
        ("killed", "was stopped", "in part: ./migrate"),
    ] {
        let agent = at_work(Host::Claude);
        agent.run("./migrate", json!({ "backgroundTaskId": "b1" }));
        agent.leave_breadcrumb(1);
        agent.hook(Hook::Stop, json!({ "background_tasks": [{ "id": "b1" }] }));
        agent.f.advance(5 * 3600);
        assert!(!is_free(&agent.f));
        assert_says(&agent.f.get("agents"), &["working, waiting for work in the background"]);
        assert_says(&agent.shell().get("resume"), &["running in the background: ./migrate"]);
        let notice = format!("<task-id>b1</task-id><status>{status}</status><summary>{summary}</summary>");
        agent.prompt(&format!("<task-notification>\n{notice}</task-notification>"));
        agent.f.advance(LAPSE);
        assert!(is_free(&agent.f));
        assert_says(&agent.crash(), &[expected, "!background", "!asked"]);
    }
}

#[test]
fn a_job_ends_when_it_is_stopped_or_no_longer_listed_and_counts_for_an_hour_out_of_sight() {
    let ends: [fn(&Agent); 2] = [
        |agent| agent.end(agent.begin("TaskStop", json!({ "task_id": "m1" })), json!({})),
        |agent| drop(agent.hook(Hook::Stop, json!({ "background_tasks": [] }))),
    ];
    for end in ends {
        let agent = at_work(Host::Claude);
        agent.end(agent.begin("Monitor", json!({ "command": "./watch" })), json!({ "taskId": "m1" }));
        agent.f.advance(3600 + LAPSE);
        assert!(!is_free(&agent.f));
        assert!(is_free(&agent.f.on_machine(FakeMachine::named("box", "boot 1", "container"))));
        end(&agent);
        agent.f.advance(LAPSE);
        assert!(is_free(&agent.f));
        assert_says(&agent.crash(), &["./watch"]);
    }
}

#[test]
fn a_subagent_is_shown_with_what_it_was_asked_and_whether_it_ended() {
    let agent = at_work(Host::Codex);
    for (id, request) in [("a", "Port the reader"), ("b", "Port the writer")] {
        agent.end(agent.begin("collaborationspawn_agent", json!({ "message": request })), json!("{}"));
        agent.hook(Hook::Start, json!({ "agent_id": id }));
    }
    agent.hook(Hook::End, json!({ "agent_id": "a", "last_assistant_message": "It is ported." }));
    let facts = [
        "ended: a subagent, asked: Port the reader",
        "it said: It is ported.",
        "no hook saw it end: a subagent, asked: Port the writer",
    ];
    assert_says(&agent.crash(), &facts);
}

#[test]
fn opencodes_mcp_calls_are_recorded_and_crumbfss_own_are_not() {
    let agent = at_work(Host::Opencode);
    for tool in ["github_create_issue", "crumbfs_context_set", "webfetch"] {
        agent.end(agent.begin(tool, json!({})), json!({}));
    }
    assert_says(&agent.crash(), &["the tool github_create_issue", "!context_set", "!webfetch"]);
}

#[test]
fn an_input_is_read_whatever_it_holds_and_however_it_arrives() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let large = "}".repeat(100_000);
    let mut bytes =
        format!(r#"{{"deep":{deep},"large":"{large}","prompt":"a\ud83d b\ude00 \ud83d\ude00 \\ud83d "#)
            .into_bytes();
    bytes.extend(b"\xff\"}\n");
    for piece in [4096, 1 << 20] {
        let pipe = std::io::Read::chain(&bytes[..], &b"more"[..]);
        let input = crate::hosts::input::read_object(std::io::BufReader::with_capacity(piece, pipe));
        assert_eq!(input["prompt"], "a\u{fffd} b\u{fffd} 😀 \\ud83d \u{fffd}");
        assert_eq!((input["large"].as_str(), &input["deep"]), (Some(&*large), &Value::Null));
    }
}
