//! What is taken from each host's transcript. The lines have the shapes that the real hosts write.

use super::*;
use crate::commands::session::trail::CheckTranscripts;

impl Agent {
    pub(super) fn write_transcript(&self, lines: &[Value]) {
        let text = String::from_iter(lines.iter().map(|line| format!("{line}\n")));
        std::fs::write(self.transcript(), text).unwrap();
        crate::local::file_times::set_changed(
            &std::fs::File::options().write(true).open(self.transcript()).unwrap(),
            self.f.store.clock().now(),
        )
        .unwrap();
    }
}

fn says(host: Host, words: &str) -> Value {
    match host {
        Host::Claude => {
            json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": words }] } })
        }
        Host::Codex => {
            json!({ "payload": { "type": "message", "role": "assistant", "content": [{ "text": words }] } })
        }
        _ => json!({ "type": "gemini", "model": "m", "content": words }),
    }
}

fn asks(host: Host) -> Value {
    match host {
        Host::Claude => json!({ "type": "user", "message": { "content": "Sign them" } }),
        Host::Codex => json!({ "payload": { "type": "item_completed", "item": { "type": "UserMessage" } } }),
        _ => json!({ "type": "user", "content": [{ "text": "Sign them" }] }),
    }
}

fn claude_refuses(call: &Value, more: Value) -> Value {
    let result = json!({
        "tool_use_id": call["tool_use_id"],
        "is_error": true,
        "content": "The user doesn't want to proceed with this tool use.",
    });
    let mut line =
        json!({ "type": "user", "message": { "content": [result] }, "toolDenialKind": "user-rejected" });
    line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    line
}

#[test]
fn after_a_kill_the_last_words_come_from_the_end_of_the_transcript_masked() {
    for host in [Host::Claude, Host::Codex, Host::Gemini] {
        let agent = at_work(host);
        agent.prompt("Sign them");
        let padding = json!({ "padding": "x".repeat(2 << 20) });
        let finding = says(host, "Sorting cannot work. The password is hunter22");
        agent.write_transcript(&[
            says(host, "Too far back"),
            padding,
            says(host, "An earlier turn"),
            asks(host),
            finding,
        ]);
        let facts = ["the model said: Sorting cannot work", "!hunter22", "!Too far back", "!An earlier turn"];
        assert_says(&agent.crash(), &facts);
    }
}

#[test]
fn a_transcript_is_not_read_when_the_hooks_have_all_or_after_a_purge() {
    let answered = at_work(Host::Claude);
    answered.prompt("Sign them");
    answered.write_transcript(&[says(Host::Claude, "Only in the transcript")]);
    answered.reply("Signed.");
    assert_says(&answered.crash(), &["Signed.", "!Only in the transcript"]);

    let purged = at_work(Host::Claude);
    purged.prompt("Sign them");
    purged.write_transcript(&[says(Host::Claude, "zebra")]);
    purged.f.put("context/key", "zebra");
    purged.f.purge("context/key").unwrap();
    assert_says(&purged.crash(), &["(purged)", "!zebra"]);
}

#[test]
fn a_refusal_is_kept_with_its_reason_long_after_the_transcript_has_moved_on() {
    let agent = at_work(Host::Claude);
    agent.prompt("Sign them");
    let call = agent.begin("Bash", json!({ "command": "./deploy" }));
    let refusal =
        json!({ "permissionDecision": { "decision": "reject" }, "userFeedback": "Not before Monday" });
    agent.write_transcript(&[claude_refuses(&call, refusal)]);
    agent.run("make", json!({}));
    agent.write_transcript(&[]);
    agent.leave_breadcrumb(1);
    let facts = [
        "refused this, so it did not run: ./deploy",
        "and said: Not before Monday",
        "do not do what the user refused",
        "!never ended",
    ];
    assert_says(&agent.crash(), &facts);
}

#[test]
fn a_refusal_just_before_a_kill_did_not_run_on_any_host() {
    let arguments = json!({ "command": "./deploy" });
    for host in [Host::Claude, Host::Codex, Host::Gemini] {
        let agent = at_work(host);
        agent.f.advance(1);
        let mut call = json!({ "tool_name": "run_shell_command", "tool_input": arguments });
        if host != Host::Gemini {
            call["tool_use_id"] = json!("call");
        }
        agent.hook(Hook::Before, call.clone());
        let denied = json!([{ "functionResponse": { "response": { "error": "[Operation Cancelled] Reason: User denied execution." } } }]);
        agent.write_transcript(&[match host {
            Host::Claude => claude_refuses(&call, json!({ "toolDenialBeforeRun": true })),
            Host::Codex => json!({ "payload": { "type": "item_completed", "item": { "id": "call", "status": "declined" } } }),
            _ => json!({ "type": "gemini", "toolCalls": [
                { "name": "run_shell_command", "args": arguments, "status": "cancelled", "result": denied },
            ] }),
        }]);
        assert_says(&agent.crash(), &["refused this, so it did not run: ./deploy", "!never ended"]);
    }
}

#[test]
fn a_call_that_the_user_interrupted_may_have_run() {
    let agent = at_work(Host::Claude);
    let call = agent.begin("Bash", json!({ "command": "./deploy" }));
    agent.write_transcript(&[claude_refuses(&call, json!({}))]);
    assert_says(&agent.crash(), &["may have run in part: ./deploy", "!did not run"]);
}

#[test]
fn codexs_exit_codes_are_taken_from_its_transcript_at_the_end_of_a_turn() {
    let agent = at_work(Host::Codex);
    let mut lines = Vec::new();
    for (command, status, code) in
        [("make", "completed", 0), ("./lint | tail", "completed", 0), ("./test", "failed", 1)]
    {
        let call = agent.begin("Bash", json!({ "command": command }));
        let item = json!({ "id": call["tool_use_id"], "status": status, "exit_code": code });
        lines.push(json!({ "payload": { "type": "item_completed", "item": item } }));
        agent.end(call, json!("output"));
    }
    agent.write_transcript(&lines);
    agent.reply("Done.");
    assert_says(&agent.crash(), &["succeeded: make", "ran: ./lint | tail", "still failing: ./test"]);
}

#[test]
fn a_transcript_of_unknown_shape_is_skipped_and_doctor_says_so() {
    let agent = at_work(Host::Claude);
    agent.prompt("Sign them");
    agent.reply("Signed.");
    agent.write_transcript(&[says(Host::Claude, "Known")]);
    assert_eq!(agent.f.runner().run(CheckTranscripts).unwrap(), "the latest of claude can be read");
    for content in [
        &b"{\"speaker\":\"model\",\"text\":\"Unknown\"}\n"[..],
        b"\xff\x00Unknown",
        b"{\"type\":\"assistant\"}",
    ] {
        std::fs::write(agent.transcript(), content).unwrap();
        assert!(agent.f.runner().run(CheckTranscripts).unwrap_err().cause.contains("unknown shape"));
    }
    assert_says(&agent.crash(), &["Sign them", "!Unknown"]);
}

#[test]
fn a_transcript_that_has_only_bookkeeping_so_far_is_no_cause_for_a_warning() {
    let agent = at_work(Host::Claude);
    agent.prompt("Sign them");
    agent.write_transcript(&[json!({ "type": "queue-operation" })]);
    assert_eq!(agent.f.runner().run(CheckTranscripts).unwrap(), "no host has left one yet");
}

#[test]
fn a_dead_end_in_mid_turn_outlasts_the_reply_and_stands_where_it_was_said() {
    for host in [Host::Claude, Host::Codex] {
        let agent = at_work(host);
        agent.prompt("Sign them");
        let mut lines = vec![asks(host)];
        for words in ["The timeout isn't the cause.", "Let me look further.", "Reading the pool."] {
            agent.f.advance(1);
            let mut line = says(host, words);
            line["timestamp"] = json!(agent.f.runner().now());
            lines.push(line);
        }
        agent.f.advance(1);
        agent.leave_breadcrumb(1);
        let call = agent.begin("Bash", json!({ "command": "git checkout settings.py" }));
        agent.end(call, json!({}));
        agent.write_transcript(&lines);
        agent.f.advance(1);
        agent.reply("It may be the lock.");
        let facts =
            ["isn't the cause", "the breadcrumb was written here", "It may be the lock", "!look further"];
        assert_says(&agent.crash(), &facts);
    }
}
