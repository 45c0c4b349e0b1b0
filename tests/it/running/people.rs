//! What a run leaves to a person, and what its agents may not decide.

use super::{assert_has, fill, program, project, run, run_to, start, starts, status};
use crate::harness::{Project, eventually};
use crate::server::Server;

#[test]
fn a_question_waits_for_its_answer_while_other_tasks_go_on() {
    let p = project("Sign Retry");
    program(&p, "agent", "touch part$T-$TRY; [ $T$TRY != 11 ] || crumbfs ask 1 'Hex or base64?'");
    let running = start(&p, "--land --watch --attempts 1 --max-tasks 2 --notify 'cat >> ~/told'");
    running.says("#2 landed");
    eventually("the notice", || p.cli("touch ~/told; cat ~/told").contains("Hex or base64?"));
    p.cli("crumbfs answer 1 'Use base64'");
    running.says("Landed 2 tasks");
    assert_has(&p.cli("ls part1-1 part1-2; cat ~/prompt-1-2"), &["Use base64"]);
    assert_eq!(p.cli("wc -l < ~/told"), "1\n");
}

#[test]
fn an_answer_that_comes_before_the_agent_has_ended_starts_it_again() {
    let p = project("Sign");
    program(
        &p,
        "agent",
        "touch part$TRY; [ $TRY = 2 ] || { crumbfs ask 1 'Hex?'; until [ -e ~/answered ]; do sleep 0.05; done; }",
    );
    let running = start(&p, "--land --attempts 1");
    eventually("the question", || status(&p, 1).contains("Hex?"));
    assert_has(&p.cli("crumbfs agents"), &["a run's worker, with agent", "«#1»"]);
    p.cli("crumbfs answer 1 Yes; touch ~/answered");
    running.says("Landed 1 task");
    assert_eq!(starts(&p), "1 1");
}

#[test]
fn work_that_was_sent_back_goes_to_its_reviewer_again() {
    let p = project("Sign");
    assert_has(
        &run(&p, "--land", "[ $TRY = 2 ] || touch part$TRY; [ $TRY != 1 ] || crumbfs review 1 'Is it safe?'"),
        &["Left for review"],
    );
    assert_has(&p.cli("crumbfs inbox"), &["Is it safe?"]);
    p.cli("crumbfs answer 1 'Add a test'; git commit -q --allow-empty -m Other");
    assert_has(&run_to(0, &p, "--land"), &["ended with no new work", "Left for review: #1"]);
    assert_eq!(p.cli("crumbfs land 1 >/dev/null; ls part* | xargs"), "part1 part3\n");
}

#[test]
fn closing_under_a_runs_claim_releases_no_dependant() {
    let p = project("A B C D");
    p.cli("crumbfs add Later --needs 1,2,3,4; crumbfs config verify false");
    program(
        &p,
        "agent",
        "touch part$T; case $T in
        1) crumbfs done 1 --force;;
        2) crumbfs mount; rm -r .crumbs/tasks/2; test -e .crumbs/tasks/2/task.md;;
        3) cd $TOP; env -i PATH=$PATH HOME=$HOME CRUMBFS_DB=$CRUMBFS_DB crumbfs archive 3;;
        4) crumbfs cancel 4 --reason 'It is a duplicate';;
        esac; crumbfs cat tasks/$T/status > ~/status$T",
    );
    assert_has(&run_to(1, &p, "-j 4 --land --attempts 1"), &["Nothing has landed"]);
    assert_eq!(p.cli("sort -u ~/status?; ls ~/status? | wc -l"), "in_progress\n4\n");
    assert_has(&p.cli("crumbfs inbox"), &["Its agent would cancel it", "It is a duplicate"]);
    assert_has(&starts(&p), &["!5"]);
}

#[test]
fn an_agent_may_decide_nothing_about_other_tasks() {
    let p = project("Sign Retry Log");
    p.cli("crumbfs ask 3 'Hex?'; crumbfs edit 2 --verify 'test -e retried'");
    let script = "git commit -q --allow-empty -m Work; crumbfs claim 1 --as other
        for words in 'done 2' 'cancel 2' 'claim 2' 'claim --next' 'assign 2 bob' 'edit 2 --verify true' 'answer 3 Yes' 'land 1' \
            'config done-needs off' 'config prepare true' 'run -- true'; do
            crumbfs $words 2>&1 | grep -q 'may not' || echo $words >> ~/allowed
        done; touch signed";
    p.cli("touch ~/allowed");
    run(&p, "--max-tasks 1", script);
    assert_eq!((p.cli("cat ~/allowed"), status(&p, 2)), (String::new(), "open".to_owned()));
}

#[test]
fn added_tasks_and_untrusted_tests_go_to_the_inbox_until_a_person_accepts_them() {
    let p = project("Sign");
    p.cli(
        "printf '%s\\n' --- 'verify: touch ~/tested' --- Imported > ../task.md
        other() { CRUMBFS_DB=../other.db crumbfs \"$@\"; }
        other init; other add Imported; other write tasks/1/task.md < ../task.md; other export ../other.jsonl
        crumbfs import --renumber ../other.jsonl",
    );
    run(&p, "--land", "touch part$T; [ $T != 1 ] || { crumbfs add Found; crumbfs add Later --needs 3; }");
    assert_has(
        &p.cli("crumbfs inbox; test ! -e ~/tested"),
        &["was not written in this store", "has added this task", "«#4»"],
    );
    p.cli("crumbfs answer 2 Go; crumbfs answer 3 Go");
    run_to(0, &p, "--land");
    assert_eq!(starts(&p), "1 3");
    p.cli("test ! -e ~/tested; crumbfs verify 2 -- 'touch ~/tested'; crumbfs answer 2 Go");
    assert_has(&run_to(0, &p, "--land"), &["Landed 1 task: #2"]);
}

#[test]
fn an_agent_that_frees_its_task_each_time_is_not_started_for_ever() {
    let p = project("Sign");
    program(&p, "agent", "crumbfs release 1");
    assert_has(&run_to(1, &p, "--attempts 2"), &["it was freed while its agent worked", "Given up: #1"]);
}

#[test]
fn on_postgres_a_run_in_another_clone_leaves_unfinished_work_where_it_is() {
    let server = Server::start();
    let mut p = Project::empty();
    p.db = Some(server.url.clone());
    p.cli("crumbfs init");
    fill(&p, "Sign Retry");
    p.cli("git clone -q . ../other");
    let other = Project::inside(p.scratch.clone(), "other", p.db.clone());
    program(&p, "agent", "touch part$T; [ $T$TRY != 11 ]");
    run_to(1, &p, "--attempts 1 --max-tasks 1");
    p.cli("crumbfs answer 1 'Go on'");
    assert_has(&run_to(0, &other, ""), &["#1 has unfinished work in", "Left for review: #2"]);
    assert_has(&run_to(0, &other, "--adopt"), &["Left for review: #1"]);
    assert_eq!(other.cli("git branch --format='%(refname:short)' | xargs"), "main task-1 task-2\n");
}
