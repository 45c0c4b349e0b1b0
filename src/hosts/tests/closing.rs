//! What `done-needs` asks, and the record of a closed task.

use std::fs;

use super::{Agent, named};
use crate::commands::files::Remove;
use crate::commands::history::Undo;
use crate::commands::maintenance::Configure;
use crate::commands::verify::VerifyStep;
use crate::git::Contents;
use crate::model::caller::Channel;
use crate::model::task::state::Status;
use crate::model::trail::keeping::{OUTPUT_BYTES, keepable_end};
use crate::model::{Error, Kind, TaskId};
use crate::ops::Force;
use crate::ops::history::undo;
use crate::ops::task::status;
use crate::tree::testing::Fixture;

const TASK: &str =
    "---\nestimate: 1h\nverify: make test\n---\nSign\n\n## Acceptance criteria\n- [ ] signs\n- [x] fast\n";

/// In a real folder, which has the file `code`.
fn needing(needs: &str) -> Fixture {
    let f = Fixture::with(&[TASK]);
    f.runner().run(Configure { setting: Some("done-needs".into()), value: Some(needs.into()) }).unwrap();
    in_new_tree(&f, "main")
}

fn in_new_tree(f: &Fixture, name: &str) -> Fixture {
    let top = f.folder.path().join(name);
    fs::create_dir(&top).unwrap();
    fs::write(top.join("code"), name).unwrap();
    f.in_tree(top.to_str().unwrap())
}

fn verify(f: &Fixture, exit_code: u8, output: &str) {
    let planned = f.runner().run(VerifyStep::Begin { task: "1".into(), typed: vec![] }).unwrap().unwrap();
    let files = Some(Contents::read(&planned.top, &[]).unwrap().hash());
    let record = VerifyStep::Record {
        task: planned.task,
        command: planned.command,
        exit_code,
        files,
        output: keepable_end(output, OUTPUT_BYTES, &Default::default()),
    };
    f.runner().run(record).unwrap();
}

fn remove(f: &Fixture) -> Result<(), Error> {
    f.runner().run(Remove { recursive: true, paths: vec!["tasks/1".into()] })
}

fn tick(f: &Fixture) {
    f.put("tasks/1/task.md", &f.get("tasks/1/task.md").replace("[ ]", "[x]"));
}

#[test]
fn a_refusal_says_exactly_what_is_unmet_and_how_to_meet_it() {
    let f = needing("Review, criteria verify");
    assert_eq!(
        remove(&f).unwrap_err(),
        Kind::Busy.because(
            "task 1 cannot be done yet: criteria not ticked, 1 of 2: 1 \"signs\"; its verify command has not been run; \
             it has not been reviewed",
            "meet them, and tick their boxes in tasks/1/task.md or with `crumbfs edit 1 --tick 1`; then run \
             `crumbfs verify 1`; then ask for a review with `crumbfs review 1`, or write `review: TEXT` to its status"
        )
    );
    f.put("tasks/1/status", "cancelled");
    assert_eq!(f.refusal("tasks/1/status", "done"), Kind::Busy);
}

#[test]
fn a_pass_counts_only_for_the_same_command_on_the_same_files() {
    let (f, cause) = (needing("verify"), |f: &Fixture| remove(f).unwrap_err().cause);
    verify(&f, 2, "");
    assert!(cause(&f).ends_with("its verify command failed"));
    verify(&f, 0, "");
    for (file, content) in [("code", "changed"), ("new", "")] {
        fs::write(f.caller.top.join(file), content).unwrap();
        assert!(cause(&f).ends_with("passed on code that has changed since"));
        verify(&f, 0, "");
    }
    assert!(cause(&in_new_tree(&f, "other")).ends_with("changed since"));
    f.put("tasks/1/task.md", &TASK.replace("make test", "true"));
    assert!(cause(&f).ends_with("has not been run"));
    f.put("tasks/1/task.md", TASK);
    remove(&f).unwrap();
}

#[test]
fn one_save_can_tick_the_last_box_and_close_but_cannot_untick_one_and_close() {
    let (f, closing) = (needing("criteria"), TASK.replacen("---\n", "---\nstatus: done\n", 1));
    tick(&f);
    assert_eq!(f.refusal("tasks/1/task.md", &closing), Kind::Busy);
    f.put("tasks/1/task.md", TASK);
    f.put("tasks/1/task.md", &closing.replace("[ ]", "[x]"));
    assert_eq!(f.get("tasks/1/status"), "done\n");
}

#[test]
fn an_agent_cannot_approve_its_own_review_by_any_name_or_after_a_crash() {
    let f = needing("review");
    let bob = Agent::start(&f, &[101]).claim(1, "bob");
    bob.save("tasks/1/status", "review").unwrap();
    let force =
        |f: &Fixture| f.change(|tx| status::set(tx, TaskId::new(1).unwrap(), Status::Done, None, Force::Yes));
    let child = Agent::start_as(&f, crate::hosts::Host::Codex, "child", &[202, 101]);
    for own in [bob.shell(), named(&bob.shell(), "lead"), child.shell(), named(&f, "bob")] {
        assert_eq!(remove(&own).unwrap_err().kind, Kind::Busy);
    }
    assert!(force(&bob.shell()).unwrap_err().cause.contains("cannot approve"));
    bob.kill();
    child.kill();
    assert!(remove(&Agent::start(&f, &[103]).shell()).unwrap_err().cause.contains("cannot approve"));
    remove(&f).unwrap();
    assert!(f.get("archive/1/summary").contains("approved by: tester\n"));
}

#[test]
fn with_no_sessions_a_reviewer_is_told_from_the_requester_by_name_or_by_work_tree() {
    for reviewer in [|f: &Fixture| named(f, "lead"), |f: &Fixture| f.in_tree("/lead")] {
        let f = needing("review");
        f.put("tasks/1/owner", "bob");
        f.put("tasks/1/status", "review");
        assert!(remove(&f).unwrap_err().fix.contains("`crumbfs done 1 --as NAME`"));
        remove(&reviewer(&f)).unwrap();
    }
}

#[test]
fn a_reviewer_judges_the_files_where_they_passed() {
    let lead = needing("criteria,verify,review");
    let bob = named(&in_new_tree(&lead, "bob"), "bob");
    bob.put("tasks/1/owner", "bob");
    bob.put("tasks/1/status", "review");
    assert!(lead.get("errors").contains("cannot be approved yet: criteria not ticked"));
    tick(&bob);
    verify(&bob, 0, "");
    assert!(
        lead.get("inbox").contains("\n  criteria 2 of 2 ticked · verify passed at its last run, by bob\n")
    );
    fs::write(bob.caller.top.join("code"), "changed").unwrap();
    assert!(remove(&lead).unwrap_err().cause.ends_with("changed since"));
    verify(&bob, 0, "");
    remove(&lead).unwrap();
}

#[test]
fn with_the_setting_off_the_record_says_what_was_not_met() {
    let f = needing("off");
    let bob = named(&f, "bob");
    bob.put("tasks/1/owner", "bob");
    f.advance(3000);
    bob.put("tasks/1/status", "ask: hex?");
    f.advance(7200);
    f.put("tasks/1/status", "answer: yes");
    bob.put("tasks/1/progress", "DONE: signing");
    verify(&bob, 0, "");
    fs::write(f.caller.top.join("code"), "changed").unwrap();
    f.advance(1200);
    bob.put("tasks/1/status", "review");
    bob.runner().run(Remove { recursive: false, paths: vec!["tasks/1/summary/x".into()] }).unwrap_err();
    remove(&bob).unwrap();
    let summary = f.get("archive/1/summary");
    let expected = "\
worked on by: bob
closed: 2027-01-15 11:10:00 by bob
took: 1h 10m, against an estimate of 1h
branch: main
criteria: 1 of 2 ticked
verify: make test
verify result: passed on code that has changed since (exit code 0, run by bob at 2027-01-15 10:50:00)
not met: criteria, verify, review
";
    assert!(
        summary.contains(expected) && summary.contains("last breadcrumb:\n  | DONE: signing\n"),
        "{summary}"
    );
    f.restore("1").unwrap();
    assert!(f.get("inbox").starts_with("Review requested by bob"));
}

#[test]
fn a_closed_task_shows_no_last_error() {
    let f = needing("criteria");
    remove(&f).unwrap_err();
    assert!(f.get("tasks/1/summary").contains("last error"));
    tick(&f);
    remove(&f).unwrap();
    assert!(!f.get("archive/1/summary").contains("last error"));
}

#[test]
fn resume_has_the_masked_end_of_a_failure_and_nothing_else_does() {
    let f = needing("review");
    f.put("tasks/1/progress", "DONE: all of it");
    verify(
        &f,
        3,
        &format!("{}API_KEY=hunter2abc\nassertion failed: left != right\n", "compiling\n".repeat(900)),
    );
    let resume = f.get("resume");
    assert!(resume.contains("  | API_KEY=***\n  | assertion failed: left != right\nRecovery: continue: make `crumbfs verify 1` pass"), "{resume}");
    f.look(|reader| {
        reader.each_logged_value(|_, bytes| assert!(!String::from_utf8_lossy(bytes).contains("assertion")))
    });
    f.store.side_files().trail().turn(false).unwrap();
    assert!(f.get("resume").contains("with exit code 3.\n"));
    verify(&f, 0, "");
    let resume = f.get("resume");
    assert!(
        resume.contains("tick its remaining criteria")
            && resume.contains("then write `review: TEXT` to tasks/1/status."),
        "{resume}"
    );
}

/// Bob has passed in his own work tree, and asked for a review.
fn lead_and_bob() -> (Fixture, Fixture) {
    let lead = needing("verify,review");
    let bob = named(&in_new_tree(&lead, "bob"), "bob");
    bob.put("tasks/1/owner", "bob");
    verify(&bob, 0, "");
    bob.put("tasks/1/status", "review");
    (lead, bob)
}

#[test]
fn a_reviewers_failure_hides_the_workers_pass_only_if_it_was_on_the_same_files() {
    let (lead, bob) = lead_and_bob();
    verify(&lead, 1, "");
    assert!(!bob.get("resume").contains("failed"));
    remove(&lead).unwrap();
    assert!(lead.get("archive/1/summary").contains("passed (exit code 0, run by bob"));

    let (lead, bob) = lead_and_bob();
    fs::write(lead.caller.top.join("code"), "bob").unwrap();
    verify(&lead, 1, "");
    assert!(remove(&lead).unwrap_err().cause.ends_with("its verify command failed"));
    assert!(bob.get("resume").contains(&format!("failed for tester in {}", lead.caller.top.display())));
}

#[test]
fn a_reviewer_can_check_out_the_work_of_a_worker_that_has_moved_on() {
    let (lead, bob) = lead_and_bob();
    fs::write(bob.caller.top.join("code"), "the next task").unwrap();
    let cause = format!("{} its verify command passed on code that has changed", bob.caller.top.display());
    assert!(remove(&lead).unwrap_err().cause.contains(&cause));
    fs::write(lead.caller.top.join("code"), "bob").unwrap();
    remove(&lead).unwrap();
}

#[test]
fn one_mcp_client_cannot_approve_its_own_review_under_another_name() {
    let f = needing("review");
    let client = |connection: &str, name: &str| {
        let mut client = named(&f, name);
        client.caller.channel = Channel::Mcp(connection.into());
        client
    };
    client("a", "bob").put("tasks/1/status", "review");
    assert!(remove(&client("a", "lead")).unwrap_err().cause.contains("cannot approve"));
    remove(&client("b", "lead")).unwrap();
}

#[test]
fn a_parent_that_nobody_claimed_needs_no_review_of_its_own() {
    let f = needing("review");
    f.put("tasks/1/status", "review");
    f.mkdir("tasks/2").unwrap();
    f.put("tasks/1/parent", "2");
    remove(&named(&f, "lead")).unwrap();
    f.put("tasks/2/status", "done");
    assert!(!f.get("tasks/2/summary").contains("not met"));
}

#[test]
fn a_reply_below_the_question_counts_and_an_undone_answer_is_no_answer() {
    let f = needing("off");
    let bob = Agent::start(&f, &[101]).claim(1, "bob");
    bob.save("tasks/1/status", "ask: hex?\n").unwrap();
    f.put("tasks/1/status", "ask: hex?\r\nanswer: yes\r\n");
    assert!(bob.call().contains("answered on task 1: \"yes\""));
    f.change(|tx| undo::undo(tx, &undo::Selection::Last(1))).unwrap();
    assert!(bob.call().contains("took back a note or an answer on task 1, which is now blocked (\"hex?\")."));
    assert!(!bob.shell().get("resume").contains("answered"));
}

#[test]
fn resume_does_not_report_a_workers_own_ticks() {
    let f = named(&needing("off"), "bob");
    f.put("tasks/1/priority", "1");
    f.put("tasks/1/owner", "bob");
    tick(&f);
    assert!(!f.get("resume").contains("| + "), "{}", f.get("resume"));
}

#[test]
fn a_failed_test_keeps_a_task_from_being_done_with_no_setting() {
    let f = needing("off");
    verify(&f, 1, "");
    let id = TaskId::new(1).unwrap();
    let forced = |f: &Fixture| f.change(|tx| status::set(tx, id, Status::Done, None, Force::Yes));
    let refusal = remove(&f).unwrap_err();
    assert!(refusal.cause.ends_with("its verify command failed") && refusal.fix.contains("crumbfs cancel 1"));
    assert_eq!(f.refusal("tasks/1/status", "done"), Kind::Busy);
    assert_eq!(forced(&Agent::start(&f, &[1]).shell()).unwrap_err().kind, Kind::Busy);
    assert!(
        f.runner()
            .through(Channel::Relay)
            .run(Remove { recursive: true, paths: vec!["tasks/1".into()] })
            .is_err()
    );
    forced(&f).unwrap();

    f.put("tasks/1/status", "open");
    f.put("tasks/1/status", "cancelled");
    f.put("tasks/1/status", "open");
    verify(&f, 0, "");
    remove(&f).unwrap();
}

#[test]
fn a_command_that_an_agent_wrote_runs_for_agents_and_for_a_person_who_types_it() {
    let f = in_new_tree(&Fixture::with(&["Sign"]), "main");
    let agent = Agent::start(&f, &[1]);
    let begin = |f: &Fixture, typed: &[&str]| {
        let typed = typed.iter().map(|word| word.to_string()).collect();
        f.runner().run(VerifyStep::Begin { task: "1".into(), typed }).map(drop).map_err(|error| error.cause)
    };
    let by_mcp =
        Fixture { caller: f.runner().through(Channel::Mcp("client".into())).caller().clone(), ..f.clone() };
    let by_relay = Fixture { caller: f.runner().through(Channel::Relay).caller().clone(), ..f.clone() };
    for (writer, command) in [(agent.shell(), "one"), (by_mcp, "two"), (by_relay, "three")] {
        writer.put("tasks/1/task.md", &format!("---\nverify: {command}\n---\nSign\n"));
        assert_eq!(begin(&agent.shell(), &[command]), Ok(()));
        f.append("tasks/1/task.md", "A person's edit.\n").unwrap();
        f.put(
            &format!("tasks/{}/task.md", f.mkdir(&format!("tasks/{command}")).unwrap()),
            &f.get("tasks/1/task.md"),
        );
        assert_eq!(begin(&f, &[]), Err("the verify command of task 1 was written by an agent".into()));
        assert_eq!(begin(&agent.shell(), &[]), Ok(()));
        assert_eq!(begin(&f, &[command]), Ok(()));
        assert_eq!(begin(&agent.shell(), &[command]), Ok(()));
        assert_eq!(begin(&f, &[]), Ok(()));
    }
}

#[test]
fn in_an_older_store_the_log_says_who_wrote_a_command() {
    let f = in_new_tree(&Fixture::with(&["Sign"]), "main");
    for (writer, command, may_run) in
        [(f.clone(), "one", true), (Agent::start(&f, &[1]).shell(), "two", false)]
    {
        writer.put("tasks/1/task.md", &format!("---\nverify: {command}\n---\nSign\n"));
        let name = format!("verify {}", crate::model::proof::verify::digest(command));
        f.change(|tx| tx.set_meta(&name, "typed here")).unwrap();
        assert_eq!(f.runner().run(VerifyStep::Begin { task: "1".into(), typed: vec![] }).is_ok(), may_run);
    }
}

#[test]
fn a_sandbox_cannot_undo_a_setting() {
    let f = needing("review");
    let undo_last = |runner: crate::commands::Runner| {
        runner
            .run(crate::commands::history::Undo { seq: None, last: None, since: None, dry_run: false })
            .map(drop)
    };
    assert_eq!(undo_last(f.runner().through(Channel::Relay)).unwrap_err().kind, Kind::Forbidden);
    assert_eq!(remove(&f).unwrap_err().kind, Kind::Busy);
    undo_last(f.runner()).unwrap();
    remove(&f).unwrap();
}

#[test]
fn undoing_a_reopening_leaves_the_record_as_it_was() {
    let f = Fixture::with(&["Sign"]);
    let record = || f.get("tasks/1/summary");
    named(&f, "alice").put("tasks/1/owner", "alice");
    f.advance(600);
    named(&f, "alice").put("tasks/1/status", "done");
    let finished = record();
    f.advance(86_400);
    f.put("tasks/1/status", "open");
    f.advance(86_400);
    f.runner().run(Undo { seq: None, last: None, since: None, dry_run: false }).unwrap();
    assert_eq!(record(), finished);
    assert!(finished.contains("closed: 2027-01-15 08:10:00 by alice\ntook: 10m"), "{finished}");
}

#[test]
fn a_task_is_credited_to_whoever_finished_it() {
    let f = Fixture::with(&["Sign", "Retry"]);
    for id in [1, 2] {
        named(&f, "alice").put(&format!("tasks/{id}/owner"), "alice");
        named(&f, "alice").put(&format!("tasks/{id}/status"), "open");
    }
    named(&f, "bob").put("tasks/2/owner", "bob");
    for id in [1, 2] {
        named(&f, "bob").put(&format!("tasks/{id}/status"), "done");
        let record = f.get(&format!("tasks/{id}/summary"));
        assert!(record.contains("worked on by: alice") && record.contains("finished by: bob"), "{record}");
    }
}
