//! However a claim comes about, every rule and every view agrees on whose it is.

use super::*;
use crate::ops::Force;
use crate::ops::claim::releasing::{Reclaiming, reclaim};
use crate::ops::history::undo::{Selection, undo};

fn assign(f: &Fixture, task: &str, name: &str) {
    f.change(|tx| taking::assign(tx, task::lookup(tx, task)?.id, &ClaimTerms::parse(name)?)).unwrap();
}

fn undo_last(f: &Fixture) {
    f.change(|tx| undo(tx, &Selection::Seq(tx.head()?))).unwrap();
}

fn reclaim_all(f: &Fixture) -> usize {
    f.change(|tx| reclaim(tx, &Reclaiming { only: vec![], older_than: None, force: Force::No }))
        .unwrap()
        .len()
}

#[track_caller]
fn assert_gone_once(f: &Fixture) {
    let agents = f.get("agents");
    assert!(
        agents.matches(": gone").count() == 1 && !agents.contains("working") && !agents.contains("no task"),
        "{agents}"
    );
    assert!(f.get("inbox").contains("its process died"));
}

#[test]
fn a_task_that_is_assigned_to_a_session_is_that_sessions() {
    for by_label in [false, true] {
        let f = Fixture::with(&["One", "Two"]);
        let tree = f.in_tree(if by_label { "/main" } else { "/side" });
        let agent = Agent::start(&tree, &[1]).claim(2, "alice");
        agent.save("tasks/2/status", "done").unwrap();
        assign(&f, "1", &if by_label { "Alice".into() } else { agent.name().to_uppercase() });
        assert!(agent.shell().get("resume").contains("This claim is yours"));
        let second = Agent::start(&tree, &[2]);
        assert_eq!(second.save("tasks/1/progress", "NOW: x"), Err(Kind::Busy));
        second.hook(Hook::End, json!({}));
        agent.kill();
        assert_gone_once(&f);
        assert_eq!(Agent::start(&tree, &[3]).save("tasks/1/progress", "NOW: heir"), Ok(()));
    }
}

#[test]
fn whatever_brings_a_claim_back_brings_its_session_with_it() {
    let lead = |f: &Fixture| named(f, "lead");
    type Way<'a> = &'a dyn Fn(&Fixture, &Agent);
    let ways: [Way; 5] = [
        &|f, agent| {
            agent.save("tasks/1/status", "review: ready").unwrap();
            lead(f).put("tasks/1/status", "done");
            undo_last(f);
            lead(f).put("tasks/1/status", "answer: again");
        },
        &|f, agent| {
            agent.kill();
            assert_eq!(reclaim_all(f), 1);
            undo_last(f);
        },
        &|f, _| {
            assign(f, "1", "bob");
            undo_last(f);
        },
        &|f, agent| {
            agent.kill();
            f.in_tree("/other").put("tasks/1/owner", "carol");
            undo_last(f);
        },
        &|f, _| {
            f.remove("tasks/1").unwrap();
            f.restore("1").unwrap();
        },
    ];
    for way in ways {
        let f = Fixture::with(&["One"]);
        let agent = Agent::start(&f, &[1]).claim(1, "\n");
        way(&f, &agent);
        agent.kill();
        assert_gone_once(&f);
    }
}

#[test]
fn a_session_that_is_told_to_continue_may_claim_and_review_and_a_second_one_may_do_neither() {
    for first_step in [("tasks/1/owner", "\n"), ("tasks/1/progress", "NOW: x")] {
        let f = Fixture::with(&["One"]);
        let [agent, second] = [1, 2].map(|pid| Agent::start(&f, &[pid]));
        assign(&f, "1", "codex");
        assert!(f.get("agents").starts_with("codex: idle, assigned and not yet taken up"));
        assert!(!agent.shell().get("resume").contains("Recovery: held"));
        assert_eq!(agent.save(first_step.0, first_step.1), Ok(()));

        assert!(second.shell().get("resume").contains("Recovery: held"));
        let steps = [("tasks/1/owner", "\n"), ("tasks/1/status", "review: ready")];
        assert_eq!(steps.map(|(path, text)| second.save(path, text)), [Err(Kind::Busy); 2]);
        assert_eq!(steps.map(|(path, text)| agent.save(path, text)), [Ok(()); 2]);
        assert_eq!(f.get("tasks/1/owner"), "codex\n");
    }
}

#[test]
fn a_session_loses_a_race_to_an_agent_that_has_no_hooks() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]);
    f.advance(1);
    f.put("tasks/1/owner", "alice");
    agent.call();
    assert_eq!(agent.save("tasks/1/owner", "\n"), Err(Kind::Busy));
}

#[test]
fn a_scripts_agent_is_not_working_once_it_has_exited_until_the_script_goes_on() {
    for (name, is_killed) in [(Some("w1"), false), (Some("w1"), true), (None, false), (None, true)] {
        let f = Fixture::with(&["One"]);
        f.put("tasks/1/owner", "w1");
        let agent = Agent::start(&name.map_or(f.clone(), |name| named(&f, name)), &[1]);
        if !is_killed {
            agent.hook(Hook::End, json!({}));
        }
        agent.kill();
        if name.is_some() && is_killed {
            assert_gone_once(&f);
        } else {
            assert!(f.get("agents").contains(": idle, its session has ended") && f.get("inbox").is_empty());
        }
        assert!(!is_free(&f));
        f.put("tasks/1/progress", "NOW: the script itself");
        assert!(
            f.get("agents").starts_with("w1: working, going by its lease alone") && f.get("inbox").is_empty()
        );
    }
}

#[test]
fn the_inboxs_advice_frees_the_task_of_a_scripts_dead_agent() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/owner", "w1");
    Agent::start(&named(&f, "w1"), &[1]).kill();
    assert_eq!(reclaim_all(&f), 1);
}

#[test]
fn an_agent_keeps_its_name_when_it_closes_its_task() {
    let f = Fixture::with(&["One", "Two"]);
    let alice = Agent::start(&f, &[1]);
    alice.save("tasks/1/owner", "alice").unwrap();
    f.put("tasks/2/owner", "w1");
    let worker = Agent::start(&named(&f, "w1"), &[2]);
    for (agent, task, name) in [(alice, 1, "alice"), (worker, 2, "w1")] {
        agent.save(&format!("tasks/{task}/status"), "done").unwrap();
        agent.call();
        assert!(f.get("agents").contains(&format!("{name} ({}): ", agent.name())), "{}", f.get("agents"));
        assert_eq!(agent.shell().get(&format!("tasks/@{name}/id")), format!("{task}\n"));
    }
}

#[test]
fn no_process_is_examined_while_the_store_is_locked() {
    let f = Fixture::with(&["One"]);
    Agent::start(&f, &[1]).claim(1, "alice").kill();
    f.in_tree("/other")
        .change(|tx| {
            let before = f.machine.examined.load(Ordering::Relaxed);
            let claimed = taking::save(tx, task::lookup(tx, "1")?.id, b"carol");
            assert_eq!(f.machine.examined.load(Ordering::Relaxed), before);
            claimed
        })
        .unwrap();
    assert_eq!(f.get("tasks/1/owner"), "carol");
}

#[test]
fn a_namesake_that_ends_leaves_the_task_with_the_session_that_works_on() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/owner", "w1");
    let leaving = Agent::start(&named(&f, "w1"), &[1]);
    let working = Agent::start(&named(&f, "w1"), &[2]);
    leaving.hook(Hook::End, json!({}));
    assert_eq!(Agent::start(&f, &[3]).save("tasks/1/progress", "NOW: mine"), Err(Kind::Busy));
    working.save("tasks/1/progress", "NOW: on").unwrap();
}

#[test]
fn a_job_of_the_only_session_is_still_traced_to_it_after_its_death() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]);
    let name = agent.name();
    agent.kill();
    f.runner().run(TendSessions).unwrap();
    assert_eq!(Agent { pids: vec![99], ..agent }.name(), name);
}

#[test]
fn a_hook_that_cannot_tell_leaves_the_reminder_for_one_that_can() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]).claim(1, "alice");
    f.advance(LAPSE);
    let call = HookCall::new(Hook::Tool, Host::Claude, json!({ "session_id": agent.id }), |_| None);
    let event = Event { ancestors: agent.ancestors(), ..call.event(HookSource::Project) };
    assert_eq!(
        f.runner().run(RecordHook { event, can_tell: false, process: None, deadline: None }).unwrap().message,
        ""
    );
    assert!(agent.call().contains("task 1"));
}

#[test]
fn a_session_hears_that_a_namesake_took_its_task() {
    for has_name in [false, true] {
        let f = Fixture::with(&["One"]);
        f.put("tasks/1/owner", "w1");
        let first = Agent::start(&named(&f, "w1"), &[1]);
        let second = Agent::start(&if has_name { named(&f, "w1") } else { f.clone() }, &[2]);
        f.advance(1);
        second.save("tasks/1/owner", "w1").unwrap();
        assert!(first.call().contains("Stop work on it"));
        assert!(has_name || f.get("log").contains("reclaimed #1 from w1"));
    }
}

#[test]
fn a_lead_is_not_taken_for_the_agent_that_it_assigns_to() {
    let f = Fixture::with(&["One"]);
    let lead = Agent::start(&f, &[1]);
    let task = f.look(|reader| task::lookup(reader, "1")).id;
    let terms = ClaimTerms::parse("bob").unwrap();
    lead.shell().runner().transact(WriteKind::Durable, |tx| taking::assign(tx, task, &terms)).unwrap();
    lead.call();
    let agents = f.get("agents");
    assert!(agents.starts_with("bob: idle, assigned and not yet taken up"), "{agents}");
    assert!(agents.contains(&format!("\n{}: ", lead.name())), "{agents}");
}

#[test]
fn a_session_hears_that_its_closing_was_undone_and_what_followed() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]).claim(1, "alice");
    agent.save("tasks/1/status", "done").unwrap();
    agent.call();
    let lead = named(&f, "lead");
    let closing = crate::ops::history::undo::Selection::Seq(f.head());
    lead.runner().transact(WriteKind::Durable, |tx| crate::ops::history::undo::undo(tx, &closing)).unwrap();
    lead.append("tasks/1/notes", "Not yet\n").unwrap();
    let news = agent.call();
    assert!(
        news.contains("lead undid a change to task 1. You hold it") && news.contains("Not yet"),
        "{news}"
    );
    assert_eq!(agent.call(), "");
}

#[test]
fn agents_counts_the_claims_that_were_abandoned_long_ago() {
    let f = Fixture::with(&["One"; 13]);
    for id in 1..=12 {
        f.put(&format!("tasks/{id}/owner"), &format!("old{id}"));
        f.advance(60);
    }
    assert_eq!(f.get("agents").matches("«#").count(), 12);
    f.advance(2 * 24 * 3600);
    f.put("tasks/13/owner", "new");
    let agents = f.get("agents");
    assert!(
        agents.contains("new: working") && agents.contains("old3:") && !agents.contains("old2:"),
        "{agents}"
    );
    assert!(agents.contains("Not shown: 2 older claims"), "{agents}");
}
