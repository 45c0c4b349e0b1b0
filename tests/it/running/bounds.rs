//! Nothing in a run goes on for ever.

use super::{assert_has, program, project, run, run_to, starts};

#[test]
fn silence_is_a_stall_and_output_hooks_and_calls_are_not() {
    let p = project("A B C D");
    let hook = |name| {
        format!(
            "echo \"{{\\\"session_id\\\":\\\"$T\\\",\\\"tool_use_id\\\":\\\"1\\\"}}\" | crumbfs hook {name} claude"
        )
    };
    program(
        &p,
        "agent",
        &format!(
            "touch part$T; case $T in
        1) sleep 300;;
        2) for i in $(seq 25); do printf .; sleep 0.2; done;;
        3) {} >/dev/null; {} >/dev/null; sleep 5; {} >/dev/null;;
        4) for i in $(seq 10); do {} >/dev/null; sleep 0.5; done;;
        esac",
            hook("start"),
            hook("before"),
            hook("tool"),
            hook("tool"),
        ),
    );
    let said = run_to(1, &p, "-j 4 --stall 4s --attempts 1");
    assert_has(&said, &["#1 is given up: agent was silent for 4s", "Given up: #1\n"]);
}

#[test]
fn the_timeout_bounds_an_agent_that_never_stops_printing_and_a_test_that_hangs() {
    let p = project("Sign Retry");
    p.cli("crumbfs edit 2 --verify 'sleep 300'");
    program(&p, "agent", "touch part$T; [ $T = 2 ] || yes 'a line of output'");
    let said = run_to(1, &p, "-j 2 --timeout 2s --attempts 1");
    assert_has(&said, &["agent was still running after 2s", "its test failed with exit code 124"]);
    assert_eq!(p.cli("find .git/crumbfs/store.runs -size +300k"), "");
}

#[test]
fn max_tasks_counts_tasks_and_not_attempts() {
    let p = project("A B C");
    assert_has(
        &run(&p, "-j 3 --max-tasks 2", "touch part$T; [ $T$TRY != 11 ]"),
        &["Ready for the next run: 1 task"],
    );
    assert_eq!(p.cli("sort ~/starts | xargs"), "1 1 2\n");
}

#[test]
fn with_the_trail_off_no_log_is_kept() {
    let p = project("Sign");
    p.cli("crumbfs config trail off");
    run(&p, "", "echo words; touch signed");
    assert_eq!(
        (starts(&p), p.cli("grep -rl words .git/crumbfs --include '*.log' || true")),
        ("1".to_owned(), String::new())
    );
}
