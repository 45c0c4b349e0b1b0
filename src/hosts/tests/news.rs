//! That news arrives whole, the most important first, and is not lost with its hook.

use super::*;

#[test]
fn an_answer_comes_before_any_number_of_notes_and_a_note_comes_whole() {
    let agent = at_work(Host::Claude);
    let lead = named(&agent.f, "lead");
    agent.save("tasks/1/status", "ask: hex or base64?").unwrap();
    lead.append("tasks/1/notes", "Keep off the live database.\nThanks!\n").unwrap();
    (0..30)
        .for_each(|note| lead.append("tasks/1/notes", &format!("{note} {}\n", "fyi ".repeat(90))).unwrap());
    lead.put("tasks/1/status", "answer: Use hex");
    let told = agent.call();
    assert!(told.starts_with("crumbfs: lead answered on task 1: \"Use hex\"") && told.len() < 9000, "{told}");
    assert_says(&told, &["Keep off the live database.\\nThanks!", "more are in .crumbs/tasks/1/notes."]);
}

#[test]
fn of_notes_that_an_editor_saved_only_the_new_lines_are_told() {
    let agent = at_work(Host::Claude);
    agent.save("tasks/1/notes", "Mine\n").unwrap();
    named(&agent.f, "lead").put("tasks/1/notes", "At the top\nMine\n");
    assert_says(&agent.call(), &["\"At the top\"", "!Mine"]);
}

#[test]
fn a_review_is_told_as_sent_back_or_as_approved_with_its_comment() {
    for releases in [false, true] {
        let agent = at_work(Host::Claude);
        let lead = named(&agent.f, "lead");
        let task = if releases { 2 } else { 1 };
        let status = format!("tasks/{task}/status");
        agent.save(&status, "review: see the branch").unwrap();
        lead.put(&status, "answer: Add a test");
        assert_says(
            &agent.call(),
            &[&format!("did not approve task {task}, and sent it back: \"Add a test\"")],
        );
        if !releases {
            assert_says(
                &agent.shell().get("resume"),
                &["lead did not approve it", "mend what the reviewer asks"],
            );
        }
        agent.save(&status, "review: now with a test").unwrap();
        lead.put(&status, "done Mind the docs next time");
        assert_says(
            &agent.call(),
            &[&format!("approved task {task}, which is now done: \"Mind the docs next time\"")],
        );
    }
}

#[test]
fn news_that_was_never_printed_comes_again_and_no_two_hooks_print_it_at_once() {
    let agent = at_work(Host::Claude);
    agent.f.advance(LAPSE - 1);
    agent.call();
    agent.f.advance(1);
    named(&agent.f, "lead").append("tasks/1/notes", "Use hex\n").unwrap();
    agent.save("tasks/1/estimate", "3 days").unwrap_err();
    agent.save("tasks/2/owner", "\n").unwrap();
    let facts = ["did not save", "Use hex", "you hold «#2»", "No breadcrumb for task 1"];
    assert_says(&agent.hook_that_prints_nothing(HookSource::Project, Hook::Tool, json!({})).message, &facts);
    assert_eq!(agent.call(), "");
    agent.f.machine.dead.lock().push(HOOKS_PID);
    assert_says(&agent.call(), &facts);
    assert_eq!(agent.call(), "");
}
