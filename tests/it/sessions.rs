//! Sessions with real processes and a real mount. `tests/hosts.sh` runs the real hosts.

use std::io::Write;

use serde_json::{Value, json};

use crate::agent::Agent;
use crate::harness::{Project, eventually};

const CRUMB: &str = "echo 'NOW: body' > .crumbs/tasks/1/progress";

fn with_holder() -> (Project, Agent) {
    let p = Project::mounted();
    p.task(1, "Sign");
    let mut agent = Agent::start(&p, "claude", &p.top);
    agent.call(&format!("echo alice > .crumbs/next; {CRUMB}")).unwrap();
    (p, agent)
}

fn claim(p: &Project) -> Value {
    p.json("crumbfs show 1 --json")["claim"].clone()
}

#[test]
fn a_rival_is_refused_with_a_command_that_works() {
    let (p, _first) = with_holder();
    let mut second = Agent::start(&p, "codex", &p.top);
    assert!(second.resume.contains("Recovery: held"));
    let told = second.call(CRUMB).unwrap_err();
    second.call(&format!("{}; {CRUMB}", told.split('`').nth(1).unwrap())).unwrap();
    assert!(p.read("log").lines().last().unwrap().contains("  codex-"));
}

#[test]
fn the_mount_and_the_cli_say_that_a_killed_session_is_gone() {
    let (p, mut agent) = with_holder();
    assert!(p.read("tasks/1/summary").contains("live session") && p.read("resume").contains("live session"));
    agent.kill();
    assert_eq!(claim(&p)["gone"], true);
    eventually("the views follow", || {
        ["tasks/1/summary", "resume"].iter().all(|view| p.read(view).contains("gone session"))
    });
    p.sibling("side").sh("echo bob > tasks/1/owner");
}

#[test]
fn of_two_sessions_that_write_at_once_exactly_one_adopts() {
    let (p, mut dead) = with_holder();
    dead.kill();
    let heirs = [(); 2].map(|()| Agent::start(&p, "claude", &p.top));
    // Unlike the builtin, this `echo` sees a refusal that comes when the file is closed.
    let save = || format!("/bin/{CRUMB}");
    let saves = heirs.map(|mut heir| std::thread::spawn(move || (heir.call(&save()).is_ok(), heir)));
    let results = saves.map(|save| save.join().unwrap());
    assert_eq!(results.iter().filter(|(saved, _)| *saved).count(), 1);
}

#[test]
fn the_first_releases_two_hooks_are_enough_to_own_a_claim_and_heal_a_mount() {
    let mut p = Project::mounted();
    p.task(1, "Sign");
    let mut agent = Agent::start(&p, "claude", &p.top);
    p.kill();
    assert_eq!(agent.hook("tool"), "");
    assert_eq!(agent.ask("crumbfs claim 1"), "1\n");
    assert_eq!(agent.ask(&format!("({CRUMB})")), "");
    agent.kill();
    assert_eq!(claim(&p)["gone"], true);
}

#[test]
fn a_holder_carries_on_after_its_project_moves_or_its_worktree_is_removed() {
    let p = Project::unmounted();
    p.cli("git commit -q --allow-empty -m start; git worktree add -q side; crumbfs add One; crumbfs add Two");
    p.cli("crumbfs claim 1 --as alice; cd side; crumbfs claim 2 --as bob");
    p.cli_refuses("crumbfs write tasks/2/progress x --as bob", 4, "`crumbfs assign 2 bob`");
    p.cli("git worktree remove side; crumbfs write tasks/2/progress x --as bob");
    p.cli(
        "mv ../main ../moved; cd ../moved; crumbfs write tasks/1/progress x --as alice; mv ../moved ../main",
    );
}

#[test]
fn a_hook_in_a_submodule_uses_the_store_of_the_project_around_it() {
    let (p, _holder) = with_holder();
    p.cli(
        "git init -q ../library; git -C ../library commit -q --allow-empty -m start
        git -c protocol.file.allow=always submodule -q add ../library",
    );
    assert!(Agent::start(&p, "claude", &p.top.join("library")).resume.contains("Recovery: held by alice"));
    assert_eq!(p.cli("ls -A library; find .git/modules -name '*.db'"), ".git\n");
}

#[test]
fn a_write_in_a_worktree_that_the_agent_makes_is_refused_or_kept() {
    let (p, mut agent) = with_holder();
    let write = |tree: &str| {
        format!("cd ../{tree}; mkdir -p .crumbs/tasks/1; echo 'NOW: {tree}' > .crumbs/tasks/1/progress")
    };
    agent.call("git commit -q --allow-empty -m start; git worktree add -q ../first").unwrap();
    assert!(agent.call(&write("first")).unwrap_err().contains("Not a directory"));
    agent.call(&format!("git worktree add -q ../second; {}", write("second"))).unwrap();
    agent.call("git worktree remove ../first; git worktree remove ../second").unwrap();
    assert_eq!(p.sh("cat $(grep -o '.history/.*' resume)"), "NOW: second\n");
}

#[test]
fn a_session_renews_its_lease_from_inside_another_project() {
    let (p, mut agent) = with_holder();
    agent.ask("export CLAUDE_PROJECT_DIR=$PWD; git init -q clone; cd clone; unset CRUMBFS_DB; crumbfs init");
    let before = claim(&p)["lease_expires"].clone();
    // On a server, the environment names one store for every folder.
    p.db.iter().for_each(|db| drop(agent.ask(&format!("export CRUMBFS_DB='{db}'"))));
    eventually("the lease is renewed", || {
        agent.hook("tool").is_empty() && claim(&p)["lease_expires"] != before
    });
}

#[test]
fn a_stuck_mount_does_not_keep_the_resume_from_a_new_session() {
    let (p, _holder) = with_holder();
    let mount = p.daemon.as_ref().unwrap().id();
    let printed =
        p.cli(&format!("kill -STOP {mount}; echo {{}} | crumbfs hook start opencode; kill -CONT {mount}"));
    assert!(printed.contains("the mount does not answer") && printed.contains("NOW: body"), "{printed}");
}

#[test]
fn a_sandboxed_cli_writes_through_the_mount_and_reaches_nothing_else() {
    let (p, mut agent) = with_holder();
    // It has no network, no view of other processes, and no write access to `.git`.
    let mut sandboxed = |command: &str| {
        let inside = format!("mount -o bind,ro .git .git && {command}");
        agent.call(&format!("unshare -rmnpf --mount-proc sh -c {}", shlex::try_quote(&inside).unwrap()))
    };
    let claimed = sandboxed("crumbfs add Two && crumbfs claim 2").unwrap();
    assert!(claimed.starts_with("2\n2\n{") && claimed.contains("you hold «#2»"), "{claimed}");
    sandboxed(r"printf '\377\n\0' | crumbfs write tasks/2/key").unwrap();
    assert!(sandboxed("crumbfs resume").unwrap().contains("This claim is yours"));
    let refused = sandboxed("crumbfs edit 2 -e '3 days' --json; echo exit $?").unwrap();
    assert_eq!((refused.matches("ambiguous").count(), refused.ends_with("exit 2\n")), (1, true), "{refused}");
    assert!(sandboxed("crumbfs config lease 1s").is_err());
    assert_eq!(std::fs::read(p.root.join("tasks/2/key")).unwrap(), b"\xff\n\0");

    let words: Vec<std::ffi::OsString> = ["crumbfs", "export", "../outside"].map(Into::into).into();
    let mut file = std::fs::File::options().read(true).write(true).open(p.root.join(".command")).unwrap();
    writeln!(file, "{}", json!({ "words": words, "agent": null })).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    assert!(std::io::read_to_string(file).unwrap().contains("does not run this command"));
}

#[test]
fn every_hook_exits_0_whatever_is_broken() {
    let (mut p, _agent) = with_holder();
    let all = r#"for input in '{"session_id":"s"}' '{"session_id":7,"cwd":"/no/such","tool_input":[]}' '[' ''; do
        for hook in start prompt before tool stop end; do echo "$input" | crumbfs hook $hook copilot; done; done"#;
    p.cli(all);
    p.kill();
    let printed = p.cli(&format!("echo junk > junk.db; export CRUMBFS_DB=junk.db; {all}"));
    assert!(printed.contains("could not read this project's task state"), "{printed}");
}

#[test]
fn cursor_and_copilot_hear_the_resume_once_though_they_run_claudes_hooks_too() {
    let (p, _agent) = with_holder();
    p.cli("crumbfs setup claude");
    let cursor = format!(
        "echo '{}' | CURSOR_VERSION=3",
        json!({ "conversation_id": "c", "workspace_roots": [p.top] })
    );
    let copilot = format!("echo '{}' |", json!({ "sessionId": "g", "timestamp": 1, "cwd": p.top }));
    for (host, input, key) in
        [("cursor", cursor, "additional_context"), ("copilot", copilot, "additionalContext")]
    {
        let resume = |hooks: &str| match p.cli(&format!("{input} crumbfs hook start {hooks}")).trim() {
            "" => json!(null),
            reply => serde_json::from_str::<serde_json::Value>(reply).unwrap()[key].clone(),
        };
        assert!(resume("claude").as_str().unwrap().contains(&format!("You are session {host}-")));
        p.cli(&format!("crumbfs setup {host}"));
        assert_eq!((resume("claude").is_null(), resume(host).is_string()), (true, true));
    }
}

#[test]
fn a_hook_opens_the_store_only_if_no_mount_answers() {
    let (mut p, mut agent) = with_holder();
    agent.ask("export CRUMBFS_LOG=trace");
    let through_mount = agent.hook("tool");
    assert!(!through_mount.contains("transaction"), "{through_mount}");
    p.cli("crumbfs note 1 'Use HMAC' --as lead");
    assert!(agent.hook("tool").contains("Use HMAC"));

    p.kill();
    p.cli("crumbfs note 1 'Use base64' --as lead");
    let by_itself = agent.hook("tool");
    assert!(by_itself.contains("transaction") && by_itself.contains("Use base64"), "{by_itself}");
}
