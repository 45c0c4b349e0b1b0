//! Stopping a run, a worker or one task. No agent outlives any of them, and no work is lost.

use super::{assert_has, left_behind, program, project, run_to, start, starts, status};
use crate::harness::{Project, eventually};

/// On its first start it leaves processes that hide in each way, and a mount.
const LINGERING: &str = "touch part$T-$TRY; [ $TRY = 1 ] || exit 0
    crumbfs mount; (setsid sleep 300 &); (trap '' TERM; sleep 300) &
    echo $PPID > ~/worker$T; sleep 300";

fn await_worker(p: &Project, task: u32) {
    eventually("the agent", || !p.cli(&format!("cat ~/worker{task} 2>/dev/null || true")).is_empty());
}

#[test]
fn after_ctrl_c_or_any_kill_no_agent_is_left_and_a_new_run_carries_on() {
    for kill in ["kill -INT -- -$(cat ~/pid)", "kill -KILL -- -$(cat ~/pid)", "kill -HUP $(cat ~/pid)"] {
        let p = project("Sign");
        program(&p, "agent", LINGERING);
        let running = start(&p, "--land --attempts 1");
        await_worker(&p, 1);
        p.cli(kill);
        eventually("the end of all", || left_behind(&p).is_empty());
        assert_eq!(status(&p, 1), "open");
        if kill.contains("INT") {
            running.says("The run was interrupted");
        }
        run_to(0, &p, "--land --attempts 1");
        p.cli("ls part1-1 part1-2");
    }
}

#[test]
fn a_killed_worker_is_cleared_up_by_its_supervisor_or_by_the_next() {
    for victims in ["$(cat ~/worker1)", "$(cat ~/pid ~/worker1)"] {
        let p = project("Sign");
        program(&p, "agent", LINGERING);
        let running = start(&p, "--land");
        await_worker(&p, 1);
        p.cli(&format!("kill -STOP {victims}; kill -KILL {victims}"));
        if victims.contains("pid") {
            run_to(0, &p, "--land --attempts 1");
        } else {
            running.says("Landed 1 task");
        }
        assert_eq!(left_behind(&p), "");
        p.cli("ls part1-1 part1-2");
    }
}

#[test]
fn an_agent_that_ends_leaves_no_process_even_one_that_has_shed_its_environment() {
    let p = project("Sign");
    program(&p, "agent", "(env -i setsid sleep 300 & echo $! > ~/hidden); touch signed");
    run_to(0, &p, "");
    p.cli("test ! -e /proc/$(cat ~/hidden)");
}

#[test]
fn cancelling_reassigning_or_pausing_a_task_stops_its_agent_for_good() {
    let p = project("A B C");
    program(&p, "agent", "touch part$T; echo $PPID > ~/worker$T; sleep 300");
    let running = start(&p, "-j 3 --land");
    (1..=3).for_each(|task| await_worker(&p, task));
    p.cli("crumbfs cancel 1 --force; crumbfs assign 2 bob; cd ~/.local/state/crumbfs/worktrees/*/task-3; crumbfs write tasks/3/status paused");
    running.says("task-1 stays");
    assert_eq!(left_behind(&p), "");
    assert_eq!([1, 2, 3].map(|task| status(&p, task)), ["cancelled", "in_progress", "paused"]);
    assert_eq!(p.cli("crumbfs cat tasks/2/owner; wc -l < ~/starts"), "bob\n3\n");
}

#[test]
fn a_run_that_is_stopped_in_a_test_or_a_landing_needs_no_agent_again() {
    for test in 1..=2 {
        let p = project("Sign");
        p.cli(&format!("crumbfs config verify 'echo >> ~/tests; touch litter; [ $(wc -l < ~/tests) != {test} ] || sleep 300'; touch ~/tests"));
        program(&p, "agent", "touch signed");
        let running = start(&p, "--land");
        eventually("the test", || p.cli("wc -l < ~/tests") == format!("{test}\n"));
        drop(running);
        assert_has(&run_to(0, &p, "--land"), &["Landed 1 task"]);
        assert_eq!(
            (starts(&p), p.cli("ls | xargs; git worktree list | wc -l")),
            ("1".to_owned(), "app.py signed\n1\n".to_owned())
        );
    }
}

#[test]
fn a_worker_that_is_killed_just_after_the_target_has_moved_lands_nothing_twice() {
    let p = project("Sign");
    p.cli("echo '[ $PWD != $TOP ] || kill -KILL $(cat ~/worker)' > .git/hooks/post-merge; chmod +x .git/hooks/post-merge");
    program(&p, "agent", "echo $PPID > ~/worker; echo line >> app.py");
    assert_has(&run_to(0, &p, "--land"), &["its worker was killed", "Landed 1 task"]);
    assert_eq!(
        (starts(&p), p.cli("git rev-list --count main; grep -c line app.py")),
        ("1".to_owned(), "2\n1\n".to_owned())
    );
}
