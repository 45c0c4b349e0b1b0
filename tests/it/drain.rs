//! Many workers on several mounts drain a linked backlog while some of them are killed.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::harness::Project;

/// Notes each append that it tries, and each that was acknowledged.
/// `cat` reports an error from `close`, which `echo` would not.
const WORKER: &str = r#"
while :; do
    echo "$1" > next || { sleep 0.1; continue; }
    read -r id < "tasks/@$1/id" || continue
    echo "$id $1" >> "$3"
    cat <<< "$1" >> "tasks/$id@$1/notes" && echo "$id $1" >> "$2"
    echo "NOW: $1" > "tasks/$id@$1/progress" && echo done > "tasks/$id@$1/status"
done"#;

struct Workers(Vec<Child>);

impl Drop for Workers {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(kill);
    }
}

fn kill(worker: &mut Child) {
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(worker),
        rustix::process::Signal::KILL,
    );
    worker.wait().unwrap();
}

/// Runs 16 workers on 4 mounts until all is done, calling `inject_fault` with the number of tasks done so
/// far. The last ten tasks are added once that returns `true`, so the work cannot end before the faults do.
pub fn drain(p: &Project, tasks: u64, mut inject_fault: impl FnMut(u64) -> bool) {
    let add = |numbers: RangeInclusive<u64>| {
        let plan = numbers
            .map(|n| if n % 10 == 1 { format!("- T{n}\n") } else { format!("- T{n} (needs: {})\n", n - 1) });
        std::fs::write(p.top.join("plan.md"), plan.collect::<String>()).unwrap();
        p.cli("crumbfs add --from plan.md");
    };
    add(1..=tasks - 10);
    let mut held_back = Some(tasks - 9..=tasks);
    p.cli("crumbfs config lease 1s; crumbfs config grace 0s");
    let mounts = ["a", "b", "c", "d"].map(|name| p.sibling(name));
    let (acknowledged, tried) = (p.top.join("acknowledged"), p.top.join("tried"));
    let mut hired = 0;
    let mut hire = || {
        hired += 1;
        let mount = &mounts[hired % 4];
        let mut worker = mount.command("bash");
        worker.args(["-c", WORKER, "worker", &format!("w{hired}")]).args([&acknowledged, &tried]);
        worker.current_dir(&mount.root).process_group(0).stderr(Stdio::null()).spawn().unwrap()
    };
    let mut workers = Workers((0..16).map(|_| hire()).collect());
    let (mut random, deadline) = (fastrand::Rng::with_seed(4), Instant::now() + Duration::from_secs(900));
    loop {
        let stats: serde_json::Value =
            serde_json::from_slice(&p.run_in(&p.top, "crumbfs stats --json").stdout).unwrap_or_default();
        match stats["done"].as_u64().unwrap_or(0) {
            done if done == tasks => break,
            done => held_back.take_if(|_| inject_fault(done)).into_iter().for_each(add),
        }
        assert!(Instant::now() < deadline, "the backlog was never drained: {stats}");
        std::thread::sleep(Duration::from_millis(random.u64(50..400)));
        let victim = &mut workers.0[random.usize(..16)];
        kill(victim);
        *victim = hire();
    }
    drop(workers);
    audit(
        p,
        tasks,
        &std::fs::read_to_string(acknowledged).unwrap(),
        &std::fs::read_to_string(tried).unwrap(),
    );
}

/// Replays the log, and checks it against the rules.
fn audit(p: &Project, tasks: u64, acknowledged: &str, tried: &str) {
    let (mut holders, mut done, mut notes) = (HashMap::<u64, String>::new(), HashSet::new(), Vec::new());
    let mut reclaims = 0;
    for commit in p.json("crumbfs log -n 1000000 --json").as_array().unwrap() {
        let [actor, verb, subject] = ["actor", "verb", "subject"].map(|key| commit[key].as_str().unwrap());
        let task =
            subject.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap_or(0);
        match verb {
            "claimed" | "reclaimed" => {
                let previous = holders.insert(task, actor.to_owned());
                assert_eq!(previous.is_some(), verb == "reclaimed", "two holders at once: {commit}");
                assert!(
                    !done.contains(&task) && (task % 10 == 1 || done.contains(&(task - 1))),
                    "started out of turn: {commit}"
                );
                reclaims += usize::from(previous.is_some());
            }
            "saved" | "finished" if !done.contains(&task) => {
                assert_eq!(holders[&task], actor, "not the holder: {commit}");
                done.extend((verb == "finished").then_some(task));
            }
            "appended" => notes.push(format!("{task} {actor}")),
            _ => {}
        }
    }
    // A worker that outlives its lease may be given the same task again, and rightly append twice.
    let landed = notes.join("\n");
    for note in acknowledged.lines().chain(landed.lines()) {
        let times = |among: &str| among.lines().filter(|line| *line == note).count();
        assert!(times(&landed) >= times(acknowledged), "an acknowledged save was lost: {note}");
        assert!(times(&landed) <= times(tried), "landed twice: {note}");
    }
    assert!(done.len() as u64 == tasks && reclaims > 0, "{} done, {reclaims} reclaimed", done.len());
}

#[test]
fn sixteen_workers_on_four_mounts_drain_a_thousand_linked_tasks_while_being_killed() {
    drain(&Project::unmounted(), 1000, |_| true);
}
