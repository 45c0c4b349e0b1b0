//! `crumbfs run`, with shell scripts for agents. Each has `$T`, its task, and `$TRY`, which counts its starts on that task.

mod bounds;
mod committing;
mod hosts;
mod people;
mod soak;
mod stopping;
mod submodules;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::Project;
use crate::tools::Background;

/// Tasks with these titles, in a repository with one commit on main.
fn project(titles: &str) -> Project {
    let p = Project::unmounted();
    fill(&p, titles);
    p
}

fn fill(p: &Project, titles: &str) {
    p.cli(&format!(
        "mkdir -p ../bin; seq 3 > app.py; git add -A; git commit -qm Start; for title in {titles}; do crumbfs add $title; done"
    ));
}

/// Writes `~/bin/NAME`. It keeps each prompt in `~/prompt-TASK-TRY`.
fn program(p: &Project, name: &str, script: &str) {
    let path = p.scratch.path().join("bin").join(name);
    let opening = "/usr/bin/env bash\nset -e; T=$CRUMBFS_TASK; echo $T >> ~/starts; TRY=$(grep -cx $T ~/starts); cat > ~/prompt-$T-$TRY";
    fs::write(&path, format!("#!{opening}\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn line(flags: &str) -> String {
    let agent = if flags.contains("--agent") { "" } else { "-- agent" };
    format!("PATH=~/bin:$PATH exec crumbfs run {flags} {agent}")
}

/// Returns all that it printed.
#[track_caller]
fn run_to(code: i32, p: &Project, flags: &str) -> String {
    let output = p.run_in(&p.top, &format!("{} 2>&1", line(flags)));
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(code), "{printed}");
    assert_eq!(left_behind(p), "", "{printed}");
    printed
}

#[track_caller]
fn run(p: &Project, flags: &str, script: &str) -> String {
    program(p, "agent", script);
    run_to(0, p, flags)
}

/// Its process id is in `~/pid`.
fn start(p: &Project, flags: &str) -> Background {
    Background::start(p, &format!("echo $$ > ~/pid; {}", line(flags)))
}

/// The processes of this project's attempts, and the mounts in its worktrees.
fn left_behind(p: &Project) -> String {
    let home = p.scratch.path().display().to_string();
    let mut left = String::new();
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        let read = |file| {
            String::from_utf8_lossy(&fs::read(entry.path().join(file)).unwrap_or_default()).into_owned()
        };
        let environment = read("environ");
        if environment.contains(&format!("HOME={home}\0")) && environment.contains("CRUMBFS_ATTEMPT=") {
            left += &format!("{}\n", read("cmdline").replace('\0', " "));
        }
    }
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap();
    left + &String::from_iter(mounts.lines().filter(|mount| mount.contains(&format!("{home}/.local"))))
}

fn status(p: &Project, task: u32) -> String {
    p.cli(&format!("crumbfs cat tasks/{task}/status")).trim().to_owned()
}

fn starts(p: &Project) -> String {
    p.cli("touch ~/starts; xargs < ~/starts").trim().to_owned()
}

/// Where a task's worktree is, for a script.
fn tree(task: u32) -> String {
    format!("~/.local/state/crumbfs/worktrees/*/task-{task}")
}

/// A fact that begins with `!` must be absent.
#[track_caller]
fn assert_has(text: &str, facts: &[&str]) {
    for fact in facts {
        match fact.strip_prefix('!') {
            Some(absent) => assert!(!text.contains(absent), "has {absent}:\n{text}"),
            None => assert!(text.contains(fact), "lacks {fact}:\n{text}"),
        }
    }
}

#[test]
fn dependants_start_from_what_has_landed_and_nothing_is_left() {
    let p = project("Sign Retry");
    p.cli("crumbfs add Join --needs 1,2 --description 'Keep their order.'; crumbfs config verify 'test -e app.py'
        echo cache/ > .git/info/exclude");
    let said = run(
        &p,
        "-j 2 --land",
        "mkdir cache; touch cache/big; if [ $T = 3 ]; then cat part1 part2 > whole; else echo $T > part$T; fi",
    );
    assert_has(&said, &["outside any sandbox", "!no test", "Landed 3 tasks", "these ignored files: cache/"]);
    assert_eq!(
        p.cli("cat whole; git worktree list | wc -l; git branch; git status --short"),
        "1\n2\n1\n* main\n"
    );
    assert_has(&p.cli("cat ~/prompt-3-1"), &["Keep their order.", "test -e app.py", "!Roster"]);
    assert_has(&p.cli("crumbfs show 3"), &["Join (task 3)", "where its test passed"]);
    assert_has(&run(&p, "--land", "false"), &["Nothing has landed"]);
}

#[test]
fn without_land_it_asks_for_reviews_and_dependants_wait_for_the_code() {
    let p = project("Sign");
    p.cli("crumbfs add Retry --needs 1; git branch release");
    let said = run(
        &p,
        "--onto release --notify 'cat >> ~/told'",
        "echo $T > part$T; crumbfs done $T --reason 'Used HMAC'",
    );
    assert_has(&said, &["These have no test: #1, #2", "Left for review: #1", "It holds up #2"]);
    assert_eq!(p.cli("git rev-list --count main release"), "1\n");
    assert_has(&p.cli("cat ~/told"), &["\"kind\":\"review\"", "Used HMAC", "crumbfs land 1"]);

    p.cli("crumbfs done 1 2>/dev/null");
    assert_has(
        &run_to(0, &p, "--onto release"),
        &["#2 needs #1, whose code is not on release", "stays: it has work"],
    );
    p.cli("crumbfs land 1");
    assert_has(&run_to(0, &p, "--onto release"), &["Left for review: #2", "!stays"]);
    assert_eq!(
        p.cli("git ls-tree --name-only task-2 | xargs; git rev-list --count main"),
        "app.py part1 part2\n1\n"
    );
}

#[test]
fn a_crash_is_carried_on_and_a_hopeless_task_is_given_up_with_its_log() {
    let p = project("Sign Retry");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    program(
        &p,
        "agent",
        &format!(
            "[ $T = 1 ] || {{ echo cannot log in with {token}; exit 3; }}
        if [ -e half ]; then touch whole; else touch half; kill -9 $$; fi"
        ),
    );
    assert_has(&run_to(1, &p, "--land --attempts 2"), &["Landed 1 task: #1", "Given up: #2"]);
    assert_has(&p.cli("ls half whole; cat ~/prompt-1-2"), &["do not start afresh", "half", "exit code 137"]);
    assert_has(
        &p.cli("crumbfs inbox"),
        &["Blocked by run-", "given up after 2 attempts: agent ended with exit code 3"],
    );
    let log = "cat $(crumbfs cat tasks/2/status | sed 's/.*The log is //')";
    assert_has(&p.cli(log), &["cannot log in with ***", "!a1B2"]);
    assert_eq!(p.cli("crumbfs purge tasks/2/notes >/dev/null; ls .git/crumbfs/store.runs"), "");

    p.cli("crumbfs answer 2 'Try again'");
    assert_has(&run(&p, "--land", "touch retried"), &["#2 started, with", "Landed 1 task: #2"]);
}

#[test]
fn three_tasks_that_fail_at_once_stop_the_run_and_keep_their_attempts() {
    let p = project("A B C D E");
    program(&p, "agent", "exit 1");
    for flags in ["", "--attempts 1"] {
        assert_has(&run_to(1, &p, flags), &["#1, #2, #3 each failed before any work was done", "!Given up"]);
        assert_eq!(p.cli("crumbfs ready | wc -l; crumbfs inbox 2>/dev/null"), "5\n");
    }
    assert_has(&starts(&p), &["!4"]);
}

#[test]
fn a_dry_run_shows_the_command_lines_and_changes_nothing() {
    let p = project("Sign Retry");
    p.cli("crumbfs edit 2 --label api");
    program(&p, "claude", "");
    program(&p, "codex", "");
    let head = p.head();
    let said = run_to(0, &p, "--dry-run --label api --agent 'claude --model \"a b\"' --agent codex");
    assert_has(
        &said,
        &[
            "#2 Retry",
            "!Sign",
            "claude -p --output-format stream-json --verbose --model 'a b'\n  codex exec --json\n",
        ],
    );
    assert_eq!(
        (p.head(), starts(&p), p.cli("git worktree list | wc -l")),
        (head, String::new(), "1\n".to_owned())
    );
}

#[test]
fn what_would_fail_every_task_is_refused_before_any_is_taken() {
    let p = project("Sign");
    program(&p, "opencode", "");
    for (code, words, message) in [
        (3, "-- no-such-program", "there is no program"),
        (2, "--agent cursor", "claude, codex, gemini, opencode"),
        (2, "--agent opencode", "crumbfs setup opencode"),
        (3, "--onto none -- true", "there is no branch"),
        (2, "--stall 0s -- true", "--stall of zero"),
        (2, "--timeout soon -- true", "is not a length of time"),
        (3, "--parent 9 -- true", "there is no task"),
    ] {
        p.cli_refuses(&format!("PATH=~/bin:$PATH crumbfs run {words}"), code, message);
    }
    p.cli_refuses("GIT_COMMITTER_NAME= crumbfs run -- true", 2, "git config user.name");
    assert_eq!(status(&p, 1), "open");
}

#[test]
fn json_has_an_event_a_line_and_ends_with_the_summary() {
    let p = project("Sign");
    let said = run(&p, "--json --land", "touch signed");
    let events =
        Vec::from_iter(said.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()));
    let kinds = Vec::from_iter(events.iter().map(|event| event["event"].as_str().unwrap()));
    assert_eq!(kinds, ["began", "started", "landed", "removed", "summary"]);
    assert_eq!(events[2]["commit"], p.cli("git rev-parse main").trim());
    assert_eq!(events[4]["untested"], serde_json::json!([1]));
}

#[test]
fn a_run_that_cannot_go_on_tells_the_notify_command_and_outlasts_its_reader() {
    let p = project("A B C");
    program(&p, "agent", "sleep 300");
    assert_has(
        &run_to(1, &p, "-j 3 --stall 1s --notify 'cat >> ~/told'"),
        &["before any work was done", "!Given up"],
    );
    assert_has(&p.cli("cat ~/told"), &["\"kind\":\"run_stopped\"", "was silent"]);
    program(&p, "agent", "touch part$T");
    p.cli(&format!("({}) | head -1", line("--land")));
    assert_eq!(p.cli("ls part* | xargs"), "part1 part2 part3\n");
}

#[test]
fn a_parent_whose_children_did_it_all_closes_and_an_undone_landing_is_taken_again() {
    let p = project("Whole");
    p.cli("crumbfs add Part --parent 1");
    let said = run(&p, "--land --attempts 1", "[ $T = 1 ] || touch part");
    assert_has(&said, &["#2 landed on main", "#1 is done, and changes no file", "Done with no change: #1"]);
    p.cli("crumbfs add Other");
    run(&p, "--land", "touch other");
    p.cli("crumbfs undo $(crumbfs log --json | python3 -c 'import json, sys; print(max(one[\"seq\"] for one in json.load(sys.stdin)))')");
    assert_eq!(status(&p, 3), "in_progress");
    assert_has(&run(&p, "--land", "touch again"), &["#3 landed on main"]);
}
