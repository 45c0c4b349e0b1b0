//! Who holds a claim, who is alive, and what a session is told.

use super::*;

#[test]
fn a_claim_needs_no_name_and_the_log_and_resume_name_the_session() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]).claim(1, "\n");
    let name = agent.name();
    agent.save("tasks/1/progress", "NOW: x").unwrap();
    assert!(name.starts_with("claude-") && name.len() == "claude-3f2a".len(), "{name}");
    assert_eq!(f.get("tasks/1/owner"), format!("{name}\n"));
    assert!(f.get("log").lines().last().unwrap().contains(&name));
    assert!(agent.shell().get("resume").starts_with(&format!("# Resume\nYou are session {name}.")));
}

#[test]
fn a_second_live_session_is_a_rival_under_any_name_and_is_told_the_command() {
    let f = Fixture::with(&["One"]);
    let (first, second) = (Agent::start(&f, &[1]).claim(1, "alice"), Agent::start(&f, &[2]));
    assert!(second.shell().get("resume").contains("Recovery: held"));
    assert_eq!(second.save("tasks/1/owner", "alice"), Err(Kind::Busy));
    assert!(second.call().contains("`crumbfs assign 1 alice`"));
    assert_eq!(second.save("tasks/1/progress", "NOW: not mine"), Err(Kind::Busy));
    assert_eq!(first.save("tasks/1/progress", "NOW: mine"), Ok(()));
    assert_eq!(f.save("tasks/1/progress", "NOW: a person in that work tree"), Ok(()));
}

#[test]
fn each_session_finds_its_own_task_under_a_shared_name() {
    let f = Fixture::with(&["One", "Two"]);
    let agents = [Agent::start(&f, &[1]), Agent::start(&f, &[2])];
    agents.iter().for_each(|agent| agent.save("next", "alice").unwrap());
    assert_eq!(agents.map(|agent| agent.shell().get("tasks/@alice/id")), ["1\n", "2\n"]);
}

#[test]
fn only_a_sessions_own_hooks_renew_its_lease() {
    let f = Fixture::with(&["One", "Two"]);
    Agent::start(&f, &[1]).claim(1, "bob");
    let (alice, idle) = (Agent::start(&f, &[2]).claim(2, "alice"), Agent::start(&f, &[3]));
    for _ in 0..4 {
        f.advance(240);
        alice.hook(Hook::Tool, json!({ "tool_input": { "command": "cat .crumbs/tasks/@bob/progress" } }));
        idle.call();
    }
    assert_eq!((is_free(&f), f.refusal("tasks/2/owner", "carol")), (true, Kind::Busy));
}

#[test]
fn a_running_call_keeps_the_claim_for_an_hour_at_most() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice").hook(Hook::Before, json!({ "tool_use_id": "build" }));
    f.advance(3600 + LAPSE - 1);
    assert!(!is_free(&f));
    f.advance(1);
    assert!(is_free(&f));
}

#[test]
fn a_denied_call_ends_at_the_next_prompt_or_the_end_of_the_turn() {
    for hook in [Hook::Prompt, Hook::Stop] {
        let f = Fixture::with(&["One"]);
        let agent = Agent::start(&f, &[1]).claim(1, "alice");
        agent.hook(Hook::Before, json!({ "tool_use_id": "denied" }));
        agent.hook(hook, json!({}));
        f.advance(LAPSE);
        assert!(is_free(&f));
    }
}

#[test]
fn sleep_does_not_count_against_a_lease() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice");
    f.store.clock().sleep(8 * 3600 * 1000);
    f.advance(LAPSE - 1);
    assert!(!is_free(&f));
    f.advance(1);
    assert!(is_free(&f));
}

#[test]
fn a_dead_sessions_task_can_be_claimed_at_once_and_is_ready_when_its_lease_ends() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice").kill();
    assert!(is_free(&f) && f.get("tasks/1/summary").contains("gone session"));
    assert_eq!(f.refusal("next", "bob"), Kind::NoneReady);
    f.advance(300);
    assert_eq!(f.save("next", "bob"), Ok(()));
}

#[test]
fn of_two_new_sessions_in_its_work_tree_exactly_one_adopts_a_dead_ones_task() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice").kill();
    let (heirs, stranger) =
        ([Agent::start(&f, &[2]), Agent::start(&f, &[3])], Agent::start(&f.in_tree("/side"), &[4]));
    assert!(heirs.iter().all(|heir| {
        heir.shell().get("resume").contains("carry on in its place: first write your name to tasks/1/owner")
    }));
    assert_eq!(stranger.save("tasks/1/progress", "NOW: x"), Err(Kind::Busy));
    assert!(stranger.call().contains(&format!("`crumbfs claim 1 --as {}`", stranger.name())));
    assert_eq!(
        heirs.each_ref().map(|heir| heir.save("tasks/1/progress", "NOW: x")),
        [Ok(()), Err(Kind::Busy)]
    );
    assert_eq!((heirs[0].shell().get("tasks/@alice/id"), is_free(&f)), ("1\n".to_owned(), false));
}

#[test]
fn a_session_is_not_gone_without_proof() {
    let f = Fixture::with(&["One", "Two"]);
    let agent = Agent::start(&f, &[1]).claim(1, "alice");
    // Every shell and wrapper has ended.
    f.machine.dead.lock().extend(10_000..200_000);
    assert!(!is_free(&f));
    agent.kill();
    for (name, boot, namespace) in
        [("laptop", "boot 1", "container"), ("server", "boot 2", "pids 1"), ("", "", "")]
    {
        let elsewhere = f.on_machine(FakeMachine::named(name, boot, namespace));
        elsewhere.machine.dead.lock().push(1);
        assert!(!is_free(&elsewhere), "{name} {namespace}");
    }
}

#[test]
fn one_hook_does_not_show_which_process_is_the_host() {
    let f = Fixture::with(&["One"]);
    let agent = Agent { f: f.clone(), host: Host::Claude, id: "id".into(), pids: vec![1] };
    agent.hook(Hook::Start, json!({}));
    agent.save("tasks/1/owner", "alice").unwrap();
    f.machine.dead.lock().extend(10_000..200_000);
    assert!(!is_free(&f));
}

#[test]
fn a_machine_reports_its_dead_sessions_to_the_others() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice").kill();
    let server = f.on_machine(FakeMachine::named("server", "boot 2", "pids 2"));
    server.runner().run(TendSessions).unwrap();
    assert!(!is_free(&server));
    f.runner().run(TendSessions).unwrap();
    assert!(is_free(&server));
}

#[test]
fn a_reboot_proves_that_a_session_is_gone() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice");
    f.advance(60);
    let booted = |at: Time| {
        let mut machine = FakeMachine::named("laptop", "boot 2", "pids 1");
        machine.booted_at = at;
        f.on_machine(machine)
    };
    // A machine that was up at the session's last hook is a clone with the same name.
    assert_eq!([is_free(&booted(Time(0))), is_free(&booted(f.store.clock().now()))], [false, true]);
}

#[test]
fn any_hook_revives_a_session_in_its_new_process() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]).claim(1, "alice");
    agent.kill();
    f.runner().run(TendSessions).unwrap();
    let relaunched = Agent { pids: vec![2], ..agent };
    relaunched.call();
    assert_eq!((is_free(&f), relaunched.save("tasks/1/progress", "NOW: x")), (false, Ok(())));
    relaunched.kill();
    assert!(is_free(&f));
}

#[test]
fn a_session_that_is_continued_in_a_second_terminal_lives_while_either_process_does() {
    for ends_cleanly in [false, true] {
        let f = Fixture::with(&["One"]);
        let first = Agent::start(&f, &[1]).claim(1, "alice");
        let second = Agent::start_as(&f, Host::Claude, &first.id, &[2]);
        assert_eq!(second.save("tasks/1/progress", "NOW: x"), Ok(()));
        if ends_cleanly {
            second.hook(Hook::End, json!({}));
        }
        second.kill();
        assert_eq!(Agent::start(&f, &[3]).save("tasks/1/owner", "\n"), Err(Kind::Busy));
        first.kill();
        assert!(is_free(&f));
    }
}

#[test]
fn what_a_dead_session_left_running_cannot_overwrite_its_heir() {
    let f = Fixture::with(&["One", "Two"]);
    let dead = Agent::start(&f, &[1]).claim(1, "alice");
    dead.kill();
    let (_heir, orphan) = (Agent::start(&f, &[2]).claim(1, "alice"), Agent { pids: vec![], ..dead });
    assert_eq!(orphan.save("tasks/1/progress", "NOW: stale"), Err(Kind::Busy));
    orphan.save("tasks/2/owner", "script").unwrap();
    assert!(!f.get("tasks/2/summary").contains("gone"));
}

#[test]
fn a_heartbeat_from_a_shell_keeps_a_dead_sessions_claim() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice").kill();
    f.change(|tx| renewal::heartbeat(tx, task::lookup(tx, "1")?.id)).unwrap();
    assert!(!is_free(&f));
}

#[test]
fn clear_compaction_and_another_worktree_keep_the_claim() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]).claim(1, "alice");
    let name = agent.name();
    agent.hook(Hook::Start, json!({ "source": "compact" }));
    agent.hook(Hook::End, json!({ "reason": "clear" }));
    let cleared = Agent { id: "after clear".into(), ..agent.moved_to("/side") };
    cleared.hook(Hook::Start, json!({ "source": "clear" }));
    assert_eq!((cleared.name(), cleared.save("tasks/1/progress", "NOW: x")), (name, Ok(())));
    // Its MCP server still has the first id and the first folder.
    assert_eq!(agent.save("tasks/1/progress", "NOW: y"), Ok(()));
}

#[test]
fn a_session_that_another_starts_acts_for_it_until_it_claims_under_its_own_name() {
    let f = Fixture::with(&["One", "Two"]);
    let parent = Agent::start(&f, &[1]).claim(1, "alice");
    let child = Agent::start(&f, &[11, 5, 1]);
    assert_ne!(child.name(), parent.name());
    assert_eq!(child.save("tasks/1/progress", "NOW: helping"), Ok(()));
    let child = child.claim(2, "helper");
    assert_eq!(
        (child.save("tasks/1/progress", "x"), parent.save("tasks/2/progress", "x")),
        (Err(Kind::Busy), Err(Kind::Busy))
    );
}

#[test]
fn a_child_keeps_the_claim_when_its_parent_ends_or_dies() {
    for ends_cleanly in [false, true] {
        let f = Fixture::with(&["One"]);
        let (parent, child) = (Agent::start(&f, &[1]), Agent::start(&f, &[11, 1]).claim(1, "\n"));
        if ends_cleanly {
            parent.hook(Hook::End, json!({}));
        }
        parent.kill();
        assert_eq!(Agent::start(&f, &[2]).save("tasks/1/owner", "\n"), Err(Kind::Busy));
        assert_eq!(child.save("tasks/1/progress", "NOW: x"), Ok(()));
        child.kill();
        assert_eq!(is_free(&f), !ends_cleanly);
    }
}

#[test]
fn sessions_in_one_process_are_told_apart_by_id() {
    let f = Fixture::with(&["One"]);
    let [first, second] = ["a", "b"].map(|id| Agent::start_as(&f, Host::Opencode, id, &[1]));
    let first = first.claim(1, "alice");
    assert_eq!(second.save("tasks/1/progress", "x"), Err(Kind::Busy));
    assert_eq!(Agent { id: "unknown".into(), ..first }.save("tasks/1/progress", "x"), Ok(()));
}

#[test]
fn each_turn_of_a_loop_goes_on_with_the_task() {
    let f = Fixture::with(&["One"]);
    for (pid, claims) in [(11, true), (21, true), (31, false), (41, true)] {
        let turn = Agent::start(&f, &[pid, 5]);
        let turn = if claims { turn.claim(1, "\n") } else { turn };
        assert_eq!(turn.save("tasks/1/progress", &format!("NOW: {pid}")), Ok(()));
        turn.hook(Hook::End, json!({}));
        turn.kill();
        f.advance(LAPSE - 1);
        assert!(!is_free(&f));
    }
    f.advance(1);
    assert!(is_free(&f));
}

#[test]
fn an_agent_renews_the_claim_that_a_script_made_for_it_and_does_not_own_it() {
    let f = Fixture::with(&["One", "Two"]);
    f.put("tasks/1/owner", "w1");
    f.put("tasks/2/owner", "w2");
    let agent = Agent::start(&named(&f, "w1"), &[1]);
    for _ in 0..4 {
        f.advance(240);
        agent.call();
    }
    assert_eq!(agent.save("tasks/1/progress", "NOW: x"), Ok(()));
    agent.kill();
    assert_eq!((is_free(&f), f.save("tasks/2/owner", "carol")), (false, Ok(())));
}

#[test]
fn a_bystander_neither_hides_the_running_call_of_a_scripts_agent_nor_renews_after_its_death() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/owner", "w1");
    let (bystander, agent) = (Agent::start(&f, &[1]), Agent::start(&named(&f, "w1"), &[2]));
    agent.hook(Hook::Before, json!({ "tool_use_id": "build" }));
    bystander.call();
    f.advance(LAPSE);
    assert!(!is_free(&f));
    agent.kill();
    bystander.call();
    assert!(is_free(&f));
}

#[test]
fn a_session_renews_what_is_assigned_to_it_and_not_what_is_assigned_away() {
    let f = Fixture::with(&["One", "Two"]);
    let agent = Agent::start(&f, &[1]).claim(1, "alice");
    for (task, name) in [("1", "bob"), ("2", &agent.name())] {
        f.change(|tx| taking::assign(tx, task::lookup(tx, task)?.id, &ClaimTerms::parse(name)?)).unwrap();
        assert_eq!(agent.call().contains("task 1 is now held by bob"), task == "1");
    }
    for _ in 0..4 {
        f.advance(240);
        agent.call();
    }
    assert_eq!((is_free(&f), f.refusal("tasks/2/owner", "carol")), (true, Kind::Busy));
}

#[test]
fn a_holder_whose_folder_has_moved_is_not_locked_out() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/owner", "alice");
    let moved = f.in_tree("/moved");
    assert_eq!(moved.refusal("tasks/1/progress", "NOW: x"), Kind::Busy);
    f.machine.vanished.lock().push("/main".into());
    assert_eq!(moved.save("tasks/1/progress", "NOW: x"), Ok(()));
}

#[test]
fn each_kind_of_news_is_told_once_and_only_to_its_session() {
    let f = Fixture::with(&["One"]);
    let (agent, other, lead) =
        (Agent::start(&f, &[1]).claim(1, "alice"), Agent::start(&f, &[2]), named(&f, "lead"));
    let assert_told = |expected: &str| {
        assert_eq!(other.call(), "");
        let news = agent.call();
        assert!(news.contains(expected) && news.lines().count() <= 2, "{news}");
        assert_eq!(agent.call(), "");
    };
    assert_eq!(agent.save("tasks/1/estimate", "3 days"), Err(Kind::Invalid));
    assert_told("did not save .crumbs/tasks/1/estimate: ");
    agent.save("tasks/1/staus", "done").unwrap();
    assert_told("status");
    agent.save("tasks/1/notes", "My own\n").unwrap();
    assert_eq!(agent.call(), "");
    lead.append("tasks/1/notes", "Use hex\n").unwrap();
    assert_told("lead wrote in .crumbs/tasks/1/notes: \"Use hex\"");
    ["One\n", "Two\n"].iter().for_each(|note| lead.append("tasks/1/notes", note).unwrap());
    assert_told("\"One\"\ncrumbfs: lead wrote in .crumbs/tasks/1/notes: \"Two\"");
    lead.put("tasks/1/task.md", "One, and more");
    assert_told("lead changed your task 1");
    f.put("tasks/1/status", "cancelled");
    assert_told("ended your claim on task 1, which is now cancelled");
}

#[test]
fn a_session_hears_that_its_task_was_taken_and_not_that_it_closed_one() {
    let f = Fixture::with(&["One", "Two"]);
    let agent = Agent::start(&f, &[1]).claim(1, "alice").claim(2, "alice");
    agent.save("tasks/2/status", "done").unwrap();
    f.advance(LAPSE);
    Agent::start(&f, &[2]).claim(1, "alice");
    let news = agent.call();
    assert!(
        news.starts_with("crumbfs: task 1 is now held by alice (live session") && news.lines().count() == 1,
        "{news}"
    );
}

/// A server tells machines apart by their host names. One SQLite store is one machine.
#[test]
fn the_claim_check_resume_and_the_reminder_agree_on_what_was_written_here() {
    let f = Fixture::with(&["Ours", "Theirs", "Claimed"]);
    let other = Fixture { caller: Caller { host: "server".into(), ..f.caller.clone() }, ..f.clone() };
    let agent = Agent::start(&f, &[1]);
    f.put("tasks/1/progress", "NOW: x");
    f.advance(1);
    other.put("tasks/2/progress", "NOW: y");
    f.advance(900);
    let (resume, reminders) = (f.get("resume"), agent.call());
    other.put("tasks/3/owner", "bob");
    let is_here = [
        f.save("tasks/3/progress", "NOW: z").is_ok(),
        resume.find("## «#2»") < resume.find("## «#1»"),
        reminders.contains("task 2"),
    ];
    assert_eq!(is_here, [f.store.location().file().is_some(); 3]);
}

#[test]
fn a_stale_breadcrumb_is_mentioned_once() {
    let f = Fixture::with(&["One"]);
    let (here, elsewhere) = (Agent::start(&f, &[1]), Agent::start(&f.in_tree("/other"), &[2]));
    for _ in 0..2 {
        f.put("tasks/1/progress", "NOW: x");
        f.advance(899);
        assert_eq!(here.call(), "");
        f.advance(1);
        assert_eq!((elsewhere.call(), here.call().contains("task 1 in 15m")), (String::new(), true));
        assert_eq!(here.call(), "");
    }
}

#[test]
fn a_plain_undo_takes_back_only_its_own_sessions_changes() {
    use crate::ops::history::undo::{Selection, undo};
    let f = Fixture::with(&["One", "Two"]);
    let (one, two) = (Agent::start(&f, &[11, 1]).claim(1, "alice"), Agent::start(&f, &[21, 1]));
    one.save("context/mine", "1").unwrap();
    two.save("context/theirs", "2").unwrap();
    named(&f, "bob").put("context/bobs", "3");
    let undo_as =
        |f: &Fixture| f.change(|tx| undo(tx, &Selection::Last(1))).map(drop).map_err(|error| error.kind);
    assert_eq!((undo_as(&one.shell()), f.ls("context")), (Ok(()), vec!["bobs".into(), "theirs".into()]));
    assert_eq!((undo_as(&one.shell()), f.bytes("tasks/1/owner")), (Ok(()), None));
    assert_eq!(undo_as(&one.shell()), Err(Kind::NotFound));
    assert_eq!((undo_as(&named(&one.shell(), "bob")), f.ls("context")), (Ok(()), vec!["theirs".into()]));
}

#[test]
fn a_session_hears_that_it_blanked_a_file() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[11, 1]);
    ["NOW: x", "\n"].iter().for_each(|text| agent.save("tasks/1/progress", text).unwrap());
    assert!(agent.call().contains(&format!("`crumbfs undo {}`", f.head())));
}

#[test]
fn a_session_is_known_to_be_overwriting_a_definition_only_during_such_a_call() {
    let agent = Agent::start(&Fixture::new(), &[11, 1]);
    for (tool, input, expected) in [
        ("write_file", json!({ "file_path": ".crumbs/tasks/1/task.md" }), true),
        (
            "apply_patch",
            json!({ "command": "*** Begin Patch\n*** Add File: /p/.crumbs/tasks/1/task.md\n+x" }),
            true,
        ),
        (
            "apply_patch",
            json!({ "command": "*** Begin Patch\n*** Update File: /p/.crumbs/tasks/1/task.md\n+x" }),
            false,
        ),
        ("Edit", json!({ "file_path": ".crumbs/tasks/1/task.md" }), false),
        ("Write", json!({ "file_path": "main.rs" }), false),
    ] {
        let is_overwriting = |hook| {
            agent.hook(hook, json!({ "tool_name": tool, "tool_input": input }));
            agent.shell().caller.session.unwrap().is_overwriting
        };
        assert_eq!([Hook::Before, Hook::Tool].map(is_overwriting), [expected, false], "{input}");
    }
}

#[test]
fn a_lease_lasts_just_as_long_when_the_clock_is_set_back() {
    for renews_afterwards in [false, true] {
        let f = Fixture::with(&["One"]);
        f.put("tasks/1/owner", "alice");
        f.store.clock().sleep(-86_400_000);
        if renews_afterwards {
            f.advance(100);
            f.put("tasks/1/owner", "alice");
        }
        f.advance(LAPSE - 1);
        assert!(!is_free(&f));
        f.advance(1);
        assert!(is_free(&f));
    }
}
