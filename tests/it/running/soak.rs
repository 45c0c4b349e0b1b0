//! A queue of dependent tasks, with every fault at once. `tests/faults.sh queue` runs it at full size.

use std::time::{Duration, Instant};

use super::hosts::{CLAUDE_DONE, CODEX_DONE, claude_limit};
use super::{fill, left_behind, line, program};
use crate::faults::setting;
use crate::harness::{Project, eventually};
use crate::server::Server;
use crate::tools::Background;

const TEST: &str = "if ls bad-* || grep -q '^[<=>]\\{7\\}' shared; then false; fi";
const FLAGS: &str = "--land --stall 3s --attempts 20 --agent claude --agent codex";

/// Each start leaves a token, first in its work and then in a ledger. The seed picks a fault for each of the first two.
fn agent(seed: u64, done: &str, limit: &str) -> String {
    format!(
        r#"for need in $(cat ~/needs-$T); do [ -e parts/$need ] || echo "$T began before $need" >> ~/violations; done
        if [ $(git log --format=%s main | grep -c "(task $T)$") != 0 ]; then echo "$T began after it had landed" >> ~/violations; fi
        mkdir -p parts; echo "$T-$TRY" >> parts/$T; echo "$T-$TRY" >> ~/ledger
        rm -f bad-$T; sed -i '/^[<=>]\{{7\}}/d' shared
        if [ $((T % 4)) = 0 ] && [ $(grep -cx $T shared) = 0 ]; then echo $T >> shared; fi
        sleep 0.$((T % 3))
        [ $TRY -gt 2 ] || case $(($(echo {seed} $T $TRY | cksum | cut -d' ' -f1) % 10)) in
            0) (setsid sleep 300 &); kill -KILL $$;;
            1) sleep 300;;
            2) {limit};;
            3) touch bad-$T;;
            4) git add -A; git commit -qm "Part $T (task $T)";;
            5) crumbfs done $T;;
        esac
        {done}"#
    )
}

fn soak(p: &Project, supervisors: usize) {
    let (tasks, kills) = (setting("CRUMBFS_TEST_QUEUE", 12), setting("CRUMBFS_TEST_QUEUE_KILLS", 4));
    let seed = setting("CRUMBFS_TEST_SEED", 1);
    let mut random = fastrand::Rng::with_seed(seed);
    p.cli("touch shared ~/violations; crumbfs init");
    fill(p, "");
    p.cli(&format!("crumbfs config verify {}", shlex::try_quote(TEST).unwrap()));
    for task in 1..=tasks {
        let needs = Vec::from_iter(
            (0..2).filter(|_| task > 4).map(|_| random.u64(task.saturating_sub(12).max(1)..task).to_string()),
        );
        p.cli(&format!(
            "crumbfs add Part --needs '{}'; echo {} > ~/needs-{task}",
            needs.join(","),
            needs.join(" ")
        ));
    }
    program(p, "claude", &agent(seed, CLAUDE_DONE, &claude_limit(2)));
    program(p, "codex", &agent(seed, CODEX_DONE, "exit 1"));

    let start = |place: usize| {
        Background::start(
            p,
            &format!("echo $$ > ~/pid{place}; {}", line(&format!("-j {} {FLAGS}", 4 / supervisors))),
        )
    };
    let mut running = Vec::from_iter((0..supervisors).map(start));
    let landed = || p.cli("git ls-tree --name-only main parts/ | wc -l").trim().parse::<u64>().unwrap();
    let mut printed = String::new();
    let deadline = Instant::now() + Duration::from_secs(120 + 6 * tasks);
    let wait_for = |what: &str, printed: &str, is_over: &dyn Fn() -> bool| {
        while !is_over() {
            assert!(
                Instant::now() < deadline,
                "never happened: {what}\n{printed}\n{}",
                p.cli("cat ~/output-*; crumbfs inbox")
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    for kill in 0..kills {
        wait_for("progress", &printed, &|| landed() >= kill * tasks * 3 / 4 / kills);
        std::thread::sleep(Duration::from_millis(random.u64(200..900)));
        let place = random.usize(..supervisors);
        // Every other time its workers die with it.
        let workers = if kill % 2 == 1 { "$(cat /proc/$pid/task/*/children)" } else { "" };
        p.cli(&format!("pid=$(cat ~/pid{place}); kill -STOP $pid; kill -KILL {workers} -$pid || true"));
        printed += &running[place].output();
        running[place] = start(place);
    }
    wait_for("the end", &printed, &|| {
        running.iter().all(|run| run.output().contains("\nLanded") || run.output().contains("\nNothing"))
    });
    printed.extend(running.iter().map(Background::output));
    check(p, tasks, &printed);
    let count = |words: &str| printed.matches(words).count();
    println!(
        "{tasks} tasks, {kills} kills: {} starts, {} crashes, {} stalls, {} limits, {} conflicts, {} failed tests",
        p.cli("wc -l < ~/starts").trim(),
        count("ended with exit code"),
        count("was silent"),
        count("usage limit"),
        count("conflicts with"),
        count("test failed"),
    );
}

fn check(p: &Project, tasks: u64, printed: &str) {
    let is_empty = |script: &str| assert_eq!(p.cli(script), "", "{script}\n{printed}");
    is_empty("crumbfs list; cat ~/violations; git status --short");
    is_empty("comm -23 <(sort ~/ledger) <(sort parts/*)");
    is_empty(
        "sort parts/* | uniq -d; git log --no-merges --format=%s | grep -o 'task [0-9]*' | sort | uniq -d",
    );
    is_empty(&format!("seq 4 4 {tasks} | grep -vxFf shared || true"));
    is_empty(&format!(
        "git clone -q . ../each; cd ../each
        for commit in $(git rev-list main); do git checkout -q $commit; ({TEST}) >/dev/null 2>&1 || echo $commit; done"
    ));
    eventually("the end of every process", || left_behind(p).is_empty());
    is_empty(
        "git worktree list | tail -n +2; git branch | grep -v main || true; find ~/.local/state/crumbfs/worktrees -mindepth 2",
    );
    p.cli("git fsck --no-dangling");
}

#[test]
fn a_queue_drains_through_every_fault() {
    soak(&Project::empty(), 1);
}

#[test]
fn two_supervisors_drain_a_queue_on_postgres() {
    let server = Server::start();
    let mut p = Project::empty();
    p.db = Some(server.url.clone());
    soak(&p, 2);
}
