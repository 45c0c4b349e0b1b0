//! Questions, reviews, and the views for whoever leads.

use serde_json::json;

use super::{Agent, LAPSE, is_free, named};
use crate::commands::claim::Reclaim;
use crate::commands::task::lead::ShowInbox;
use crate::hosts::Hook;
use crate::model::problem::{Outcome, Problem};
use crate::model::{Kind, TaskId};
use crate::tree::testing::Fixture;
use crate::view::claim::inbox::{Inbox, ItemKind};

/// bob holds task 1 in a session, and task 2 needs it.
fn with_bob() -> (Fixture, Agent) {
    let f = Fixture::with(&["One", "---\nneeds: 1\n---\nTwo"]);
    let bob = Agent::start(&f.in_tree("/bob"), &[101]).claim(1, "bob");
    (f, bob)
}

#[test]
fn a_question_keeps_the_claim_for_as_long_as_it_takes_and_its_answer_reaches_the_holder_once() {
    let (f, bob) = with_bob();
    bob.save("tasks/@bob/status", "ask: hex or base64?\n").unwrap();
    assert_eq!(bob.call(), "");
    f.advance(LAPSE * 8);
    assert!(!is_free(&f));
    assert!(f.runner().run(Reclaim { tasks: vec![], older_than: None, force: true }).unwrap().0.is_empty());
    assert_eq!(
        f.get("inbox"),
        "Question from bob, 2h ago\n  «#1» ⊘ One\n  | hex or base64?\n  → reply with `crumbfs answer 1 TEXT`\n"
    );

    f.put("tasks/1/status", "Answer: base64\r\n");
    assert_eq!(
        [f.get("tasks/1/status"), f.get("tasks/1/owner"), f.get("inbox")],
        ["in_progress\n", "bob", ""]
    );
    assert_eq!(
        f.get("tasks/1/notes"),
        "[bob, 2027-01-15 08:00 UTC] Question: hex or base64?\n[tester, 2027-01-15 10:00 UTC] Answer: base64\n"
    );
    assert!(!is_free(&f), "the lease begins afresh");
    assert!(bob.call().starts_with("crumbfs: tester answered on task 1: \"base64\"."));
    assert!(!bob.call().contains("base64"));
    assert_eq!(f.refusal("tasks/1/status", "answer: hex"), Kind::Busy);
}

#[test]
fn a_second_question_joins_the_first_and_a_repeated_save_adds_nothing() {
    let (f, bob) = with_bob();
    for question in ["ask: hex?", "ask: hex?", "Question: padded?"] {
        bob.save("tasks/1/status", question).unwrap();
    }
    assert!(f.get("inbox").contains("| hex?\n  |\n  | ---\n  |\n  | padded?\n"));
    assert_eq!(f.get("tasks/1/notes").lines().count(), 2);
    assert_eq!(bob.save("tasks/1/status", "ask:"), Err(Kind::Invalid));
    assert_eq!(bob.save("tasks/1/status", "review the docs"), Err(Kind::Invalid));
    assert_eq!(f.refusal("tasks/1/status", "ask: mine?"), Kind::Busy);
    bob.save("tasks/1/status", "blocked on the vendor").unwrap();
    assert!(f.get("inbox").contains("| hex?\n"), "a new reason is no answer");
    bob.save("tasks/1/status", "in_progress").unwrap();
    assert_eq!(f.get("inbox"), "");
}

#[test]
fn nobody_withdraws_anothers_question() {
    let f = Fixture::with(&["One"]);
    let (bob, carol) = (named(&f, "bob"), named(&f, "carol"));
    bob.put("tasks/1/status", "ask: hex?");
    for status in ["in_progress", "paused"] {
        assert_eq!(carol.refusal("tasks/1/status", status), Kind::Busy);
    }
    assert_eq!(carol.refusal("tasks/1/task.md", "---\nstatus: open\n---\nOne\n"), Kind::Busy);
    for question in ["ask: padded?", "ask: wrapped?"] {
        carol.put("tasks/1/status", question);
        assert_eq!(carol.refusal("tasks/1/status", "in_progress"), Kind::Busy);
    }
    assert!(f.get("inbox").contains("| hex? (from bob)\n"), "{}", f.get("inbox"));
}

#[test]
fn a_persons_open_hands_a_blocked_task_back_and_a_rivals_is_refused() {
    for (blocking, tree) in
        [("blocked on keys", "/main"), ("blocked on keys", "/bob"), ("ask: which key?", "/bob")]
    {
        let (f, bob) = with_bob();
        bob.save("tasks/1/status", blocking).unwrap();
        if blocking.starts_with("blocked") {
            assert_eq!(named(&f, "carol").refusal("tasks/1/status", "open"), Kind::Busy);
        }
        f.in_tree(tree).put("tasks/1/status", "open use the test key\n");
        assert_eq!([f.get("tasks/1/status"), f.get("tasks/1/owner")], ["in_progress\n", "bob"]);
        assert!(bob.call().contains("use the test key"));
    }
}

#[test]
fn an_agent_with_no_claim_hears_its_answer_and_its_task_goes_back_to_what_it_was() {
    let f = Fixture::with(&["One", "Two"]);
    let agent = Agent::start(&f, &[101]);
    agent.save("tasks/1/progress", "NOW: keys").unwrap();
    for task in [1, 2] {
        agent.save(&format!("tasks/{task}/status"), "ask: which?").unwrap();
    }
    agent.call();
    f.put("tasks/1/status", "answer: this");
    assert!(agent.call().contains("task 1: \"this\""));
    f.put("tasks/2/status", "answer: that");
    assert_eq!([f.get("tasks/1/status"), f.get("tasks/2/status")], ["in_progress\n", "open\n"]);
    assert!(agent.call().contains("task 2: \"that\""));
    assert_eq!(agent.call(), "");
}

#[test]
fn a_request_outlasts_its_holder() {
    let (f, bob) = with_bob();
    bob.save("tasks/1/status", "ask: hex?").unwrap();
    bob.kill();
    assert!(f.runner().run(Reclaim { tasks: vec![], older_than: None, force: false }).unwrap().0.is_empty());
    f.put("tasks/1/owner", "carol");
    f.remove("tasks/1/owner").unwrap();
    f.put("tasks/1/owner", "dave");
    assert!(f.get("inbox").starts_with("Question from dave"));
}

#[test]
fn anyone_but_the_requester_approves_by_closing_whoever_holds_the_task() {
    let (f, bob) = with_bob();
    bob.save("tasks/1/progress", "DONE: everything").unwrap();
    bob.save("tasks/1/status", "review: see branch signing").unwrap();
    let next = Agent::start(&f.in_tree("/bob"), &[102]);
    for resume in [bob.shell().get("resume"), next.shell().get("resume"), f.get("resume")] {
        let (work, _) = resume.split_once("## Protocol").unwrap();
        assert!(work.contains("Recovery: wait: it awaits a review") && !work.contains("rm -r"), "{work}");
    }
    assert_eq!(f.get("ready"), "");
    next.save("tasks/1/status", "done looks right").unwrap();
    assert!(f.get("ready").contains("«#2»"));
    assert!(f.get("tasks/1/notes").ends_with("UTC] Approved: looks right\n"));
    assert_eq!(
        bob.call(),
        format!("crumbfs: {} approved task 1, which is now done: \"looks right\".\n", next.name())
    );
}

#[test]
fn a_review_that_is_sent_back_is_never_advised_as_finished() {
    let (f, bob) = with_bob();
    bob.save("tasks/1/progress", "DONE: everything").unwrap();
    bob.save("tasks/1/status", "review").unwrap();
    f.put("tasks/1/status", "answer: add a test");
    let resume = bob.shell().get("resume");
    assert!(
        resume.contains("Answer: add a test")
            && resume.contains("Recovery: continue: mend what the reviewer")
            && resume.contains("then write `review: TEXT`"),
        "{resume}"
    );
}

#[test]
fn agents_tells_working_from_idle_from_gone() {
    let (f, bob) = with_bob();
    let first_line =
        || f.get("agents").lines().next().unwrap().split(" · ").next().unwrap().replace(&bob.id, "");
    let name = bob.name();
    bob.save("tasks/1/progress", "DONE: keys\nNOW: the \u{1b}body").unwrap();
    assert_eq!(
        f.get("agents"),
        format!(
            "bob ({name}): working · last active under 1m ago · in /bob\n  «#1» ◐ One\n    NOW: the \\u{{1b}}body\n"
        )
    );
    bob.hook(Hook::Stop, json!({}));
    assert_eq!(first_line(), format!("bob ({name}): idle"));
    bob.hook(Hook::Before, json!({ "tool_use_id": "build" }));
    f.advance(1800);
    assert_eq!(first_line(), format!("bob ({name}): working"));
    assert_eq!(f.get("inbox"), "");
    bob.kill();
    assert_eq!(first_line(), format!("bob ({name}): gone"));
    assert!(
        f.get("inbox")
            .starts_with("Holder gone: bob, 30m ago\n  «#1» ◐ One\n  | its process died, in /bob\n")
    );
}

#[test]
fn agents_lists_sessions_with_no_task_and_holders_with_no_session_and_calls_none_gone_without_proof() {
    let f = Fixture::with(&["One", "Two"]);
    let (live, ended) = (Agent::start(&f, &[101]), Agent::start(&f, &[102]));
    ended.hook(Hook::End, json!({}));
    let script = f.in_tree("/w1");
    script.put("tasks/1/owner", "w1");
    script.put("tasks/2/owner", "W1");
    assert!(f.get("agents").starts_with("w1: working"));
    f.advance(LAPSE);
    assert_eq!(
        f.get("agents"),
        format!(
            "w1: idle, its lease has run out · last active 15m ago · in /w1\n  «#1» ◐ One\n  «#2» ◐ Two\n\
             {}: idle · last active 15m ago · in /main\n  no task\n",
            live.name()
        )
    );
    assert_eq!(f.get("inbox").matches("its lease and grace period have run out").count(), 2);
}

#[test]
fn an_epic_and_a_conflict_stay_in_the_inbox_until_they_are_settled() {
    let f = Fixture::with(&["---\ntype: epic\n---\nEpic", "---\nparent: 1\n---\nPart"]);
    for (path, task) in [("tasks/1/task.md", TaskId::new(1)), ("memory/a.md", None), ("context/k", None)] {
        let conflict = Kind::Exists.because("bob's edit replaced alice's", "see the history");
        f.change(|tx| {
            tx.record_problem(&Problem::new(Outcome::Conflict, path.into(), task, &conflict, tx.now))
        })
        .unwrap();
    }
    let headings = || {
        Vec::from_iter(
            f.get("inbox").lines().filter_map(|line| Some(line.strip_suffix(", under 1m ago")?.to_owned())),
        )
    };
    assert_eq!(
        headings(),
        ["Conflict in tasks/1/task.md", "Conflict in memory/a.md", "Conflict in context/k"]
    );
    f.advance(1);
    f.put("tasks/1/task.md", "The epic");
    f.put("memory/a.md", "Settled");
    f.remove("tasks/2").unwrap();
    assert_eq!(headings(), ["Conflict in context/k", "Finished epic"]);
    f.put("tasks/1/status", "done");
    assert!(f.runner().run(ShowInbox { dismiss: true, skips_git: true }).unwrap().0.is_empty());
}

#[test]
fn a_lead_names_an_agents_task_from_anywhere_and_a_link_to_it_stays_put() {
    let f = Fixture::with(&["One", "Two", "Three"]);
    let bob = Agent::start(&f.in_tree("/bob"), &[101]).claim(1, "bob");
    let lookup = |f: &Fixture, name: &str| {
        f.store
            .read(&f.caller, |reader| crate::ops::task::lookup(reader, name))
            .map(|task| task.id.get())
            .map_err(|error| error.kind)
    };
    assert_eq!([lookup(&f, "@BOB"), lookup(&f, &format!("@{}", bob.name()))], [Ok(1), Ok(1)]);
    assert_eq!(lookup(&named(&f, "bob"), "@bob"), Err(Kind::NotFound));
    f.put("tasks/3/task.md", "---\nneeds: [@bob]\n---\nThree\n");
    f.put("tasks/3/related", "@bob\n");
    assert_eq!(
        [f.get("tasks/3/task.md"), f.get("tasks/3/related")],
        ["---\nneeds: [1]\nrelated: [1]\n---\nThree\n", "1\n"]
    );
    bob.claim(2, "bob");
    assert_eq!(lookup(&f, "@bob"), Err(Kind::Invalid));
    assert_eq!(f.mkdir("tasks/@carol").unwrap_err().kind, Kind::Invalid);
}

fn inbox(f: &Fixture) -> Vec<(ItemKind, String)> {
    f.look(Inbox::load).0.into_iter().map(|item| (item.kind, item.text)).collect()
}

#[test]
fn a_request_is_in_the_inbox_exactly_as_it_was_written_until_it_is_purged() {
    let f = Fixture::with(&["Migrate"]);
    let long =
        format!("Two things:\n\n  1. {}\n  2. It DROPS the sessions table. Go on?", "word ".repeat(300));
    f.put("tasks/1/status", &format!("ask: {long}"));
    f.put("tasks/1/status", &format!("ask: {long}"));
    f.put("tasks/1/status", "ask: And the index?");
    assert_eq!(inbox(&f), [(ItemKind::Question, format!("{long}\n\n---\n\nAnd the index?"))]);
    assert!(f.get("inbox").contains("  |   2. It DROPS the sessions table. Go on?\n"));
    f.purge("tasks/1/status").unwrap();
    assert_eq!(inbox(&f), [(ItemKind::Question, String::new())]);
}

#[test]
fn a_question_and_a_review_never_hide_each_other() {
    for order in [["ask: Hex?", "review: See the diff"], ["review: See the diff", "ask: Hex?"]] {
        let f = Fixture::with(&["Sign"]);
        let (alice, lead) = (named(&f, "alice"), named(&f, "lead"));
        alice.put("tasks/1/owner", "alice");
        order.iter().for_each(|message| alice.put("tasks/1/status", message));
        let review = (ItemKind::Review, "See the diff".to_owned());
        assert_eq!(inbox(&f), [(ItemKind::Question, "Hex?".to_owned()), review.clone()]);
        assert!(f.get("tasks/1/status").contains("Hex?"));
        for closer in [&alice, &lead] {
            assert!(closer.remove("tasks/1").unwrap_err().cause.ends_with("its question is unanswered"));
        }
        lead.put("tasks/1/status", "answer: Hex");
        assert_eq!(inbox(&f), [review]);
        lead.remove("tasks/1").unwrap();
        assert!(f.get("archive/1/summary").contains("approved by: lead"));
    }
}

#[test]
fn a_question_outlasts_a_new_reason_and_only_its_asker_withdraws_it() {
    let f = Fixture::with(&["Sign"]);
    let alice = named(&f, "alice");
    alice.put("tasks/1/status", "ask: Hex?");
    alice.put("tasks/1/status", "blocked waiting for the answer");
    assert_eq!(named(&f, "bob").refusal("tasks/1/status", "in_progress"), Kind::Busy);
    assert_eq!(inbox(&f), [(ItemKind::Question, "Hex?".to_owned())]);
    alice.put("tasks/1/status", "in_progress");
    assert_eq!(inbox(&f), []);
}
