//! What whoever claims a task is told.

use super::*;

fn project() -> Fixture {
    let f = Fixture::with(&[
        "Choose a key",
        "Platform\n\nNo new dependencies.",
        "---\nparent: 2\n---\nWebhooks\n\nStandard library only.",
        "---\nparent: 3\nneeds: [1]\nverify: make test\n---\nVerify signatures\n\nCompare in constant time.",
    ]);
    f.append("tasks/1/notes", "The key is base64\n").unwrap();
    f.put("tasks/1/status", "done it is in the vault");
    f.append("tasks/4/notes", "Ask before renaming\n").unwrap();
    f
}

const FACTS: [&str; 7] = [
    "Compare in constant time",
    "Standard library only",
    "No new dependencies",
    "done: it is in the vault",
    "The key is base64",
    "Ask before renaming",
    "To finish it: run `crumbfs verify 4`, commit your work, then `rm -r tasks/4`.",
];

#[test]
fn a_claim_is_briefed_once_and_again_in_the_resume() {
    let agent = Agent::start(&project(), &[1]);
    agent.save("tasks/4/owner", "\n").unwrap();
    assert_says(&agent.call(), &FACTS);
    assert_eq!(agent.call(), "");
    assert_says(&agent.shell().get("resume"), &FACTS);

    agent.kill();
    let heir = Agent::start(&agent.f, &[2]);
    heir.save("tasks/4/owner", "\n").unwrap();
    assert_says(&heir.call(), &["Work on it has begun", "constant time"]);
}

#[test]
fn a_project_that_needs_reviews_is_never_told_to_remove_a_task() {
    let f = project();
    f.change(|tx| crate::ops::config::set_done_needs(tx, &[crate::model::proof::Requirement::Review]))
        .unwrap();
    let agent = Agent::start(&f, &[1]);
    agent.save("tasks/4/owner", "\n").unwrap();
    assert_says(&agent.call(), &["commit your work, then write `review: TEXT` to tasks/4/status", "!rm -r"]);
    assert_says(&agent.shell().get("resume"), &["- Complete: commit your work, then write review", "!rm -r"]);
}

#[test]
fn long_briefings_fit_a_hook_and_each_gets_its_turn() {
    let f = Fixture::with(&[format!("Long\n\n{}", "A line of the text.\n".repeat(900)).as_str(); 3]);
    let agent = Agent::start(&f, &[1]);
    (1..=3).for_each(|_| agent.save("next", "\n").unwrap());
    let told = [agent.call(), agent.call(), agent.call()];
    assert!(told.iter().all(|told| told.len() < 9000));
    assert_says(&told.concat(), &["the rest is in tasks/1/task.md", "tasks/2/task.md", "tasks/3/task.md"]);
    assert_eq!(agent.call(), "");
}
