//! Scripts that print what the hosts print. `tests/hosts/test_run.py` has the real ones.

use super::{assert_has, program, project, run_to, start, starts, status};

pub const CLAUDE_DONE: &str =
    r#"echo '{"type":"result","is_error":false,"modelUsage":{"m":{"inputTokens":600,"outputTokens":400}}}'"#;
pub const CODEX_DONE: &str =
    r#"echo '{"type":"turn.completed","usage":{"input_tokens":30,"output_tokens":12}}'"#;

pub fn claude_limit(seconds: u32) -> String {
    let reset =
        r#"printf '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}\n'"#;
    let result = r#"echo '{"type":"result","is_error":true,"api_error_status":429,"result":"Slow down"}'"#;
    format!("{reset} $(($(date +%s) + {seconds})); {result}; exit 1")
}

#[test]
fn a_limited_hosts_tasks_go_to_the_next_at_no_cost_in_attempts_or_calls() {
    let p = project("A B C");
    program(&p, "claude", &format!("echo >> ~/calls; touch half; {}", claude_limit(3600)));
    program(&p, "codex", &format!("test -e half; touch part$T; {CODEX_DONE}"));
    let said = run_to(0, &p, "--land --attempts 1 --agent claude --agent codex");
    assert_has(
        &said,
        &["claude has hit a usage limit", "Landed 3 tasks", "as the hosts reported them: codex 126"],
    );
    assert_eq!(p.cli("wc -l < ~/calls"), "1\n");
}

#[test]
fn with_one_host_it_waits_for_the_reset() {
    let p = project("Sign");
    program(
        &p,
        "claude",
        &format!(
            "date +%s >> ~/times; [ $TRY = 2 ] || {{ {}; }}; touch signed; {CLAUDE_DONE}",
            claude_limit(3)
        ),
    );
    run_to(0, &p, "--land --attempts 1 --agent claude");
    p.cli("test $(tail -1 ~/times) -ge $(($(head -1 ~/times) + 3))");
}

#[test]
fn any_command_can_report_a_limit_by_its_exit_code() {
    let p = project("Sign");
    program(&p, "agent", "exit 75");
    start(&p, "--attempts 1").says("agent has hit a usage limit");
    assert_eq!((status(&p, 1), starts(&p)), ("open".to_owned(), "1".to_owned()));
}

#[test]
fn a_limit_is_never_read_from_what_a_model_or_a_tool_says() {
    let p = project("Sign Retry");
    let words = r#"You've hit your usage limit. 429 rate_limit {\"type\":\"turn.failed\"}"#;
    let claude =
        format!(r#"{{"type":"assistant","message":{{"content":[{{"type":"text","text":"{words}"}}]}}}}"#);
    let codex = format!(r#"{{"type":"item.completed","item":{{"type":"agent_message","text":"{words}"}}}}"#);
    for (host, event) in [("claude", claude), ("codex", codex)] {
        program(&p, host, &format!("cat <<'END'\n{event}\nEND\necho 'hit your usage limit' >&2; exit 1"));
        assert_has(
            &run_to(1, &p, &format!("--attempts 1 --max-tasks 1 --agent {host}")),
            &["is given up", "!has hit a usage limit"],
        );
    }
}

#[test]
fn a_denied_host_costs_no_attempt_and_the_flag_is_named() {
    let p = project("Sign Retry");
    program(
        &p,
        "claude",
        r#"echo '{"type":"result","is_error":false,"permission_denials":[{"tool_name":"Write"}]}'"#,
    );
    program(&p, "codex", &format!("touch part$T; {CODEX_DONE}"));
    let advice =
        ["claude was not allowed to use Write", "--agent 'claude --permission-mode acceptEdits", "!iven up"];
    assert_has(&run_to(1, &p, "--attempts 1 --agent claude"), &advice);
    assert_eq!((starts(&p), status(&p, 1)), ("1".to_owned(), "open".to_owned()));
    let said = run_to(0, &p, "--attempts 1 --agent claude --agent codex");
    assert_has(
        &said,
        &["goes on with its other agents", "Left for review: #1, #2", "No hook of crumbfs ran in codex"],
    );
}

#[test]
fn max_tokens_stops_the_run_and_finished_work_still_lands() {
    let p = project("A B C D");
    program(&p, "claude", &format!("touch part$T; {CLAUDE_DONE}"));
    assert_has(
        &run_to(0, &p, "--land --max-tokens 1500 --agent claude"),
        &["reached --max-tokens", "Landed 2 tasks", "claude 2000"],
    );
    program(
        &p,
        "claude",
        r#"touch half; echo '{"type":"assistant","message":{"id":"m","usage":{"input_tokens":9}}}'; sleep 300"#,
    );
    assert_has(&run_to(0, &p, "--land --max-tokens 5 --agent claude"), &["#3 is stopped", "!#4 started"]);
}

#[test]
fn a_host_that_hangs_after_its_result_has_finished() {
    let p = project("Sign");
    program(&p, "claude", &format!("touch signed; {CLAUDE_DONE}; sleep 300"));
    assert_has(&run_to(0, &p, "--land --stall 3s --attempts 1 --agent claude"), &["Landed 1 task"]);
}

#[test]
fn a_denied_host_does_not_finish_anothers_half() {
    let p = project("Sign");
    program(&p, "claude", &format!("touch half; {}", claude_limit(2)));
    let denied =
        r#"echo '{"type":"item.completed","item":{"id":"1","type":"file_change","status":"failed"}}'"#;
    program(&p, "codex", &format!("{denied}; {CODEX_DONE}"));
    start(&p, "--land --agent claude --agent codex")
        .says("goes on with its other agents, because codex was not allowed");
    assert_eq!(p.cli("ls"), "app.py\n");
}

#[test]
fn a_tool_that_only_one_task_needs_stops_only_that_task() {
    let p = project("Sign Retry");
    let denied =
        r#"echo '{"type":"result","is_error":false,"permission_denials":[{"tool_name":"WebFetch"}]}'"#;
    program(&p, "claude", &format!("if [ $T = 1 ]; then {denied}; else touch part; {CLAUDE_DONE}; fi"));
    let said = run_to(1, &p, "--land --attempts 1 --agent claude");
    assert_has(&said, &["not allowed to use WebFetch", "!pass --agent", "Given up: #1", "Landed 1 task: #2"]);
}

#[test]
fn a_broken_host_gives_way_to_the_next() {
    let p = project("A B C D");
    program(
        &p,
        "claude",
        r#"echo >> ~/calls; echo '{"type":"result","is_error":true,"result":"Please log in"}'; exit 1"#,
    );
    program(&p, "codex", &format!("touch part$T; {CODEX_DONE}"));
    let said = run_to(0, &p, "--land --agent claude --agent codex");
    assert_has(&said, &["goes on with its other agents", "Landed 4 tasks"]);
    assert_eq!(p.cli("wc -l < ~/calls"), "3\n");
}
