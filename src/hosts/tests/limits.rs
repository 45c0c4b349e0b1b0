//! A session that has hit a usage limit.

use super::*;

fn hit_limit(agent: &Agent) {
    let failure = json!({ "hook_event_name": "StopFailure", "error": "rate_limit", "last_assistant_message": "Resets at 3pm" });
    agent.f.advance(1);
    agent.hook(Hook::Stop, failure);
}

fn before_call(agent: &Agent) -> Recorded {
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "./deploy" } });
    agent.hook_from(HookSource::Project, Hook::Before, call)
}

#[test]
fn its_task_can_be_taken_at_once_but_only_by_a_claim_and_it_is_stopped_before_its_next_call() {
    let limited = at_work(Host::Claude);
    hit_limit(&limited);
    assert_says(&limited.f.get("agents"), &[": limited"]);
    let successor = Agent::start_as(&limited.f, Host::Codex, "second", &[2]);
    let facts = [
        "(limited session)",
        "carry on in its place",
        "usage limit. Its host said: Resets at 3pm",
        "Recovery: continue",
        "!replied",
    ];
    assert_says(&successor.shell().get("resume"), &facts);
    assert_eq!(successor.save("tasks/1/progress", "NOW: mine"), Err(Kind::Busy));
    let successor = successor.claim(1, "\n");

    let told = before_call(&limited);
    assert!(told.denies_call && told.message.contains("task 1 is now held by codex"), "{}", told.message);
    assert!(!before_call(&limited).denies_call);
    assert_eq!(limited.save("tasks/1/progress", "NOW: stale"), Err(Kind::Busy));
    assert_says(&successor.shell().get("resume"), &["!never ended"]);
}

#[test]
fn one_that_goes_on_before_anyone_claims_keeps_its_task() {
    let agent = at_work(Host::Claude);
    hit_limit(&agent);
    assert!(is_free(&agent.f));
    assert!(!before_call(&agent).denies_call);
    assert!(!is_free(&agent.f));
    assert_says(&agent.shell().get("resume"), &["!limit"]);
}

#[test]
fn another_error_is_shown_and_frees_nothing() {
    let agent = at_work(Host::Claude);
    agent.f.advance(1);
    agent.hook(
        Hook::Stop,
        json!({ "hook_event_name": "StopFailure", "error": "server_error", "last_assistant_message": "500" }),
    );
    assert!(!is_free(&agent.f));
    assert_says(&agent.crash(), &["it stopped at an error. Its host said: 500"]);
}

#[test]
fn a_report_that_comes_after_the_end_does_not_revive_it() {
    let agent = at_work(Host::Claude);
    agent.hook(Hook::End, json!({}));
    hit_limit(&agent);
    agent.kill();
    assert!(is_free(&agent.f));
    assert_says(&agent.f.get("agents"), &[": limited"]);
}

#[test]
fn codexs_limit_is_found_in_its_transcript_at_its_end_or_with_no_hook() {
    let notice: [fn(&Agent); 2] =
        [|agent| drop(agent.hook(Hook::End, json!({}))), |agent| agent.f.runner().run(TendSessions).unwrap()];
    for notice in notice {
        let agent = at_work(Host::Codex);
        agent.prompt("Sign them");
        agent.f.advance(1);
        let error = json!({ "message": "Try again at 2:19 AM.", "codex_error_info": "usage_limit_exceeded" });
        agent.write_transcript(&[json!({ "payload": { "type": "task_complete", "error": error } })]);
        assert!(!is_free(&agent.f));
        notice(&agent);
        assert!(is_free(&agent.f));
        assert_says(
            &agent.f.in_tree("/side").get("resume"),
            &["usage limit. Its host said: Try again at 2:19 AM."],
        );

        agent.prompt("Try again");
        agent.f.runner().run(TendSessions).unwrap();
        assert!(!is_free(&agent.f));
    }
}

#[test]
fn opencodes_limit_has_its_reset() {
    let agent = at_work(Host::Opencode);
    let resets = agent.f.store.clock().now().0 + 3_600_000;
    agent.hook(Hook::Stop, json!({ "stopped": { "kind": "limit", "resets": resets } }));
    assert_says(&agent.f.in_tree("/side").get("resume"), &["usage limit that resets at 2027-01-15 09:00"]);
}
