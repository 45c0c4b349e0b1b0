//! Which commits are a task's, and what follows from them.

use serde_json::json;

use super::*;
use crate::mcp_client::McpClient;

fn subjects(p: &Project, task: u32) -> Vec<String> {
    let shown = p.json(&format!("crumbfs show {task} --json"));
    shown["record"]["commits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line.as_str().unwrap()[8..].to_owned())
        .collect()
}

#[test]
fn a_rebase_adds_none_and_an_amend_replaces_one() {
    let p = project();
    in_worktree(
        &p,
        1,
        "crumbfs claim 1; touch a; commit Keys; touch b; commit Sing; git commit -q --amend -m Sign",
    );
    p.cli("for n in 1 2 3; do touch theirs$n; git add -A; git commit -qm \"Theirs $n (#1)\"; done");
    in_worktree(&p, 1, "crumbfs review 1; git rebase -q main");
    p.cli("crumbfs done 1");
    assert_eq!(subjects(&p, 1), ["Keys", "Sign"]);
    assert_has(&p.cli("crumbfs show 1"), &[p.cli("git rev-parse --short=7 w1").trim()]);
}

#[test]
fn a_hook_stores_them_at_once_so_that_they_outlast_a_squash_and_a_prune() {
    let p = project();
    let mut agent = session_in(&p, "w1");
    agent.call("crumbfs claim 1; crumbfs note 1 'The vendor takes only HMAC'").unwrap();
    agent.call("echo keys > keys.py; git add -A; git commit -qm 'Load keys'").unwrap();
    agent.call("echo hmac > sign.py; git add -A; git commit -qm 'Sign, with password=hunter22'").unwrap();
    assert_has(&agent.call("crumbfs undo --dry-run").unwrap(), &["!committed"]);
    agent.kill();
    p.cli(
        "(cd ../w1; crumbfs unmount || true); git merge -q --squash w1; git commit -qm 'Signing (#2)'; git worktree remove --force ../w1
        git branch -qD w1; git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    assert_eq!(p.cli("crumbfs done 1 --force 2>&1 >/dev/null; crumbfs done 2 >/dev/null"), "");
    assert_eq!(subjects(&p, 1), ["Load keys", "Sign, with password=***"]);
    assert!(subjects(&p, 2).is_empty());
    assert_has(
        &p.cli("mkdir sub; cd sub; crumbfs why ../sign.py:1:4"),
        &["is a squash of the work for «#1»", "only HMAC", "!«#2»"],
    );
    assert_has(&p.cli("crumbfs list --since 3d --long"), &["Load keys", "| The vendor takes only HMAC"]);
    assert_has(
        &McpClient::start(&p).call("why", json!({ "place": "keys.py:1" })).unwrap().concat(),
        &["«#1»"],
    );
}

#[test]
fn two_agents_on_one_branch_each_get_their_own() {
    let p = project();
    let mut agents = [1, 2].map(|_| Agent::start(&p, "claude", &p.top));
    agents[0].call("crumbfs claim 1").unwrap();
    agents[1].call("crumbfs claim 2").unwrap();
    let slow = agents[0].request("Bash", json!({ "command": "make test" }));
    agents[1].call("git commit -q --allow-empty -m Retry").unwrap();
    p.cli("git commit -q --allow-empty -m 'By a person'");
    agents[0].hook_with("tool", slow);
    agents[1].call("echo half > retry.py").unwrap();
    let closed = agents[0].call("git commit -q --allow-empty -m Sign; crumbfs done 1").unwrap();
    assert_has(&closed, &["!is done, but"]);
    assert_has(&agents[1].call("crumbfs done 2").unwrap(), &["its work in retry.py is not committed"]);
    assert_eq!([subjects(&p, 1), subjects(&p, 2)], [["Sign"], ["Retry"]]);
}

#[test]
fn tasks_that_follow_each_other_within_a_second_do_not_share_any() {
    let p = project();
    p.cli("for n in 1 2 3; do git commit -q --allow-empty -m Before$n; crumbfs start $n; git commit -q --allow-empty -m For$n; crumbfs done $n; done");
    assert_eq!([1, 2, 3].map(|task| subjects(&p, task)), [["For1"], ["For2"], ["For3"]]);
}

#[test]
fn a_worker_that_has_switched_back_to_main_has_not_landed() {
    let p = project();
    p.cli("crumbfs start 1; git switch -qc signing; touch one.py; git add -A; git commit -qm One; git switch -q main");
    assert_has(&p.cli("crumbfs done 1 2>&1"), &["its commits are on signing, and not on main"]);
    p.cli("git merge -q signing");
    assert_has(&p.cli("crumbfs show 1"), &["landed: on main, after it was closed"]);
}

#[test]
fn whoever_builds_on_a_task_is_told_where_its_code_is() {
    let p = project();
    p.cli("crumbfs edit 2 --needs 1; crumbfs edit 3 --needs 1; git worktree add -q ../stale");
    work(&p, 1, "touch one.py");
    p.cli("crumbfs done 1");
    let mut agent = session_in(&p, "w2");
    assert_has(
        &agent.call("crumbfs claim 2").unwrap(),
        &["The code of task 1 is not in your checkout. It is on w1"],
    );
    assert_has(&agent.call("crumbfs resume").unwrap(), &["`git merge w1`"]);
    assert_has(&agent.call("git merge -q w1; crumbfs resume").unwrap(), &["!not in your checkout"]);
    land(&p, "1");
    assert_has(
        &session_in(&p, "stale").call("crumbfs claim 3").unwrap(),
        &["not in your checkout. It is on main"],
    );
}

#[test]
fn an_agent_hears_once_that_another_has_changed_the_same_file() {
    let p = project();
    let [mut first, mut second, mut third] = ["w1", "w2", "w3"].map(|name| session_in(&p, name));
    first.call("crumbfs claim 1").unwrap();
    second.call("crumbfs claim 2").unwrap();
    third.call("crumbfs claim 3").unwrap();
    assert_eq!(first.call("echo 21 >> app.py; git commit -qam More; echo a > sign.py").unwrap(), "");
    assert_eq!(second.call("echo b > retry.py").unwrap(), "");
    assert_has(&second.call("sed -i 1d app.py").unwrap(), &["has also changed app.py, for task 1 in", "w1"]);
    assert_eq!(second.call("sed -i 1d app.py").unwrap(), "");
    first.kill();
    assert_eq!(third.call("echo c > sign.py").unwrap(), "");
}

#[test]
fn why_says_what_it_cannot_find() {
    let p = project();
    assert_has(&p.cli("crumbfs why HEAD"), &["Start", "No task is known"]);
    p.cli("crumbfs start 1; echo 21 >> app.py");
    p.cli_refuses("crumbfs why app.py:21", 3, "not committed yet");
    for place in ["app.py:99", "app.py:0", "missing.py:1"] {
        p.cli_refuses(&format!("crumbfs why {place}"), 3, "git has no line");
    }
    p.cli_refuses("crumbfs why -- --all", 3, "neither a commit nor FILE:LINE");
    assert_has(
        &p.cli("git commit -qam 'More, as #2 needs'; crumbfs why app.py:21"),
        &["was made for «#1»", "names «#2»"],
    );
}
