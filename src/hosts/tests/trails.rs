//! What the trail keeps of each host's input, and for how long.

use super::*;
use crate::commands::session::trail::ShowTrail;

fn on_disk(f: &Fixture) -> String {
    let files = std::fs::read_dir(&f.store.side_files().trail().0).unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn run(agent: &Agent, command: &str) {
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": "call" });
    agent.hook(Hook::Before, call.clone());
    agent.f.advance(1);
    agent.hook(Hook::Tool, call);
}

#[test]
fn cursors_and_copilots_documented_input_is_understood() {
    for (host, failed, edit) in [
        (
            Host::Cursor,
            json!({ "tool_name": "Shell", "tool_input": { "command": "make" }, "tool_output": "{\"exitCode\":2}" }),
            json!({ "tool_name": "Write", "tool_input": { "file_path": "/main/src/a.rs" } }),
        ),
        (
            Host::Copilot,
            json!({ "toolName": "bash", "toolArgs": "{\"command\":\"make\"}", "toolResult": { "resultType": "failure" } }),
            json!({ "toolName": "edit", "toolArgs": { "path": "src/a.rs" } }),
        ),
    ] {
        let f = Fixture::new();
        let agent = Agent::start_as(&f, host, "id", &[1]);
        [failed, edit].into_iter().for_each(|call| drop(agent.hook(Hook::Tool, call)));
        agent.kill();
        assert!(
            f.get("resume").contains("  | still failing: make\n  | edited: src/a.rs\n"),
            "{}",
            f.get("resume")
        );
    }
}

#[test]
fn it_keeps_no_content_of_a_file_and_none_of_crumbfss_own_commands() {
    let f = Fixture::new();
    let agent = Agent::start(&f, &[1]);
    run(&agent, "cat > .env <<'END'\nPRIVATE\nEND\nmake deploy");
    run(&agent, "cat > .crumbs/tasks/1/progress <<-END\nPRIVATE\n\tEND\ncrumbfs roster | head");
    let patch = "*** Begin Patch\n*** Update File: a.rs\n+PRIVATE\n*** Add File: .crumbs/context/k\n+PRIVATE";
    agent.hook(Hook::Tool, json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } }));
    let kept = on_disk(&f);
    assert!(kept.contains("make deploy") && kept.contains("a.rs"), "{kept}");
    assert!(!kept.contains("PRIVATE") && !kept.contains("crumb"), "{kept}");
}

#[test]
fn a_secret_that_the_limit_cuts_is_not_kept_in_part() {
    let f = Fixture::new();
    let agent = Agent::start(&f, &[1]);
    for padding in [290, 590] {
        run(&agent, &format!("A={} sign {}", "x".repeat(padding), "Zq7".repeat(12)));
        run(&agent, &format!("sign {} {}", "y ".repeat(padding / 2), "Zq7".repeat(12)));
    }
    assert!(!on_disk(&f).contains("Zq"), "{}", on_disk(&f));
}

#[test]
fn a_long_session_keeps_its_prompt_its_list_and_its_latest_steps_in_a_bounded_file() {
    let f = Fixture::new();
    let agent = Agent::start(&f, &[1]);
    agent.hook(Hook::Prompt, json!({ "prompt": "Port the client" }));
    agent.hook(
        Hook::Tool,
        json!({ "tool_name": "TodoWrite", "tool_input": { "todos": [{ "content": "Plan" }] } }),
    );
    agent.hook(
        Hook::Before,
        json!({ "tool_name": "Bash", "tool_input": { "command": "./migrate" }, "tool_use_id": "open" }),
    );
    (0..400).for_each(|step| run(&agent, &format!("make {step} {}", "file ".repeat(45))));
    agent.kill();
    let resume = f.get("resume");
    assert!(on_disk(&f).len() <= 257 << 10 && !on_disk(&f).contains("make 1 "));
    assert_says(&resume, &["Port the client", "not at all: ./migrate", "make 399", "[ ] Plan"]);
}

#[test]
fn a_full_trail_keeps_the_first_prompts_and_the_last_and_counts_the_rest() {
    let agent = at_work(Host::Claude);
    for number in 0..200 {
        agent.prompt(&format!("Rule {number}: {}", "words ".repeat(300)));
    }
    assert!(on_disk(&agent.f).len() <= 260 << 10);
    let resume = agent.crash();
    assert_says(&resume, &["Rule 0:", "Rule 199:", "the trail was full, and lacks "]);
    let dropped: usize =
        resume.split("and lacks ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert_eq!(dropped + on_disk(&agent.f).matches("Rule ").count(), 200);
}

#[test]
fn a_call_is_recorded_for_its_task_while_the_store_does_not_answer() {
    let agent = at_work(Host::Claude);
    agent.f.advance(1);
    agent.hook_without_store(Hook::Prompt, json!({ "prompt": "Only on staging" }));
    agent.hook_without_store(
        Hook::Before,
        json!({ "tool_name": "Bash", "tool_input": { "command": "./migrate" } }),
    );
    assert_says(&agent.crash(), &["«#1»", "Only on staging", "not at all: ./migrate", "!with no task"]);
}

#[test]
fn a_session_that_the_store_never_heard_of_is_reported_after_a_reboot() {
    let f = Fixture::new();
    let agent = Agent { f: f.clone(), host: Host::Claude, id: "id".into(), pids: vec![1] };
    agent.hook_without_store(
        Hook::Before,
        json!({ "tool_name": "Bash", "tool_input": { "command": "./migrate" } }),
    );
    f.advance(60);
    let mut rebooted = FakeMachine::named("laptop", "boot 2", "pids 1");
    rebooted.booted_at = f.store.clock().now();
    assert_says(&f.on_machine(rebooted).get("resume"), &["with no task", "not at all: ./migrate"]);
}

#[test]
fn a_crash_outlasts_any_number_of_other_sessions() {
    let agent = at_work(Host::Claude);
    agent.begin("Bash", json!({ "command": "./migrate" }));
    let taskless = Agent::start(&agent.f, &[2]);
    taskless.prompt("Ship the docs");
    taskless.begin("Bash", json!({ "command": "./publish" }));
    [&agent, &taskless].iter().for_each(|agent| agent.kill());
    for pid in 1000..1210 {
        let tree = if pid % 7 == 0 { "/main" } else { "/side" };
        let other =
            Agent { f: agent.f.in_tree(tree), host: Host::Claude, id: format!("{pid}"), pids: vec![pid] };
        agent.f.advance(1);
        other.hook(Hook::Start, json!({}));
        other.hook(Hook::End, json!({}));
    }
    assert_says(&agent.f.get("resume"), &["not at all: ./publish", "not at all: ./migrate"]);
    assert!(agent.f.store.side_files().trail().sessions().len() <= 202);
}

#[test]
fn an_event_that_two_sources_report_is_shown_once_with_its_task() {
    let agent = at_work(Host::Claude);
    let call =
        json!({ "tool_name": "Bash", "tool_input": { "command": "./migrate" }, "tool_use_id": "call" });
    for (hook, input) in
        [(Hook::Prompt, json!({ "prompt": "Migrate it" })), (Hook::Before, call.clone()), (Hook::Tool, call)]
    {
        agent.f.advance(20);
        agent.hook_from(HookSource::Plugin, hook, input.clone());
        agent.f.store.clock().advance(3);
        assert!(agent.hook_from(HookSource::Project, hook, input).is_repeat);
    }
    let listed =
        agent.f.runner().run(ShowTrail { task: Some("1".into()), session: None }).unwrap().to_string();
    assert_eq!(
        (listed.matches("Migrate it").count(), listed.matches("./migrate").count()),
        (1, 1),
        "{listed}"
    );
}

#[test]
fn it_expires_after_two_weeks() {
    let f = Fixture::new();
    let agent = Agent::start(&f, &[1]);
    run(&agent, "make deploy");
    agent.kill();
    f.advance(14 * 24 * 3600 - 60);
    Agent::start(&f, &[2]);
    assert!(f.get("resume").contains("make deploy"));
    f.advance(120);
    assert!(!f.get("resume").contains("make deploy"));
    Agent::start(&f, &[3]);
    assert!(!on_disk(&f).contains("make deploy"));
    assert_eq!(f.store.side_files().trail().sessions().len(), 2);
}

#[test]
fn a_session_in_a_container_that_has_fallen_silent_counts_as_crashed() {
    let f = Fixture::new();
    let agent = Agent::start(&f.on_machine(FakeMachine::named("box", "boot 1", "container")), &[1]);
    agent.hook(Hook::Prompt, json!({ "prompt": "Port the client" }));
    assert!(!f.get("resume").contains("Port the client"));
    f.advance(LAPSE + 1);
    assert!(f.get("resume").contains("Port the client"));
}

#[test]
fn a_resume_with_every_part_at_its_largest_still_fits() {
    let f = Fixture::with(&["é".repeat(900).as_str(); 8]);
    for task in 0..=8 {
        let agent = Agent::start(&f.in_tree(if task == 0 { "/main" } else { "/side" }), &[100 + task]);
        let agent = if task == 0 { agent } else { agent.claim(task, "\n") };
        agent.hook(Hook::Prompt, json!({ "prompt": "\u{1b} ".repeat(900) }));
        (0..12).for_each(|step| run(&agent, &format!("make {step} {}", "\u{1b} ".repeat(200))));
        agent.kill();
        let resume = f.get("resume");
        assert!(resume.len() <= 10_000 && resume.contains("with no task"), "{resume}");
        assert_eq!(resume.contains("## «#"), task > 0);
    }
}

#[test]
fn a_purge_blanks_the_text_of_every_trail_and_keeps_what_happened() {
    let f = Fixture::with(&["Migrate"]);
    f.put("context/key", "zebra");
    let (crashed, running) = (Agent::start(&f, &[1]).claim(1, "alice"), Agent::start(&f, &[2]));
    let call = |id: &str| json!({ "tool_name": "Bash", "tool_input": { "command": format!("./zebra {id}") }, "tool_use_id": id });
    crashed.hook(Hook::Prompt, json!({ "prompt": "use zebra" }));
    crashed.hook(
        Hook::Tool,
        json!({ "tool_name": "TodoWrite", "tool_input": { "todos": [{ "content": "zebra" }] } }),
    );
    crashed.hook(Hook::Tool, json!({ "tool_name": "Write", "tool_input": { "file_path": "/main/zebra" } }));
    crashed
        .hook(Hook::Tool, json!({ "error": "x", "tool_name": "Bash", "tool_input": { "command": "zebra" } }));
    f.advance(1);
    run(&crashed, "make zebra");
    crashed.hook(Hook::Before, call("apply"));
    running.hook(Hook::Before, call("build"));
    crashed.kill();
    f.purge("context/key").unwrap();
    assert!(!on_disk(&f).contains("zebra"), "{}", on_disk(&f));
    let resume = f.get("resume");
    for kept in [
        "the user asked: (purged)",
        "in part or not at all: (purged)",
        "| failed: (purged)",
        "| succeeded: (purged)",
    ] {
        assert!(resume.contains(kept), "{kept}: {resume}");
    }

    running.hook(Hook::Tool, call("build"));
    let key = crate::local::trail::TrailKey::of_session("claude", &running.id);
    let trail =
        crate::model::trail::Trail::of(f.store.side_files().trail().entries(&key, f.store.clock().now()));
    assert_eq!(trail.steps.len(), 1);
    assert!(trail.steps.iter().all(|step| step.outcome.is_some()), "{trail:?}");
}
