//! What a snapshot adds to a hook, and to the disk.

use std::cell::Cell;
use std::fs::{self, File};

use crate::harness::{BINARY, Project};
use crate::measure::{Timing, millis, run, table};

const SHELL: &str =
    r#"{"session_id":"s","tool_use_id":"1","tool_name":"Bash","tool_input":{"command":"make"}}"#;
const READ: &str =
    r#"{"session_id":"s","tool_use_id":"1","tool_name":"Read","tool_input":{"file_path":"a"}}"#;

/// A repository of small files with a remote, and a session in it.
pub fn repository(files: usize) -> Project {
    let mut p = Project::empty();
    for n in 0..files {
        let folder = p.top.join(format!("src/{}", n / 100));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{n}.rs")), format!("// {n}\n")).unwrap();
    }
    p.cli("git config gc.auto 0; git add -A; git commit -qm start; git update-ref refs/remotes/origin/main HEAD");
    p.cli("sleep 2; git status; crumbfs init");
    p.mount();
    p
}

fn hook(p: &Project, name: &str, call: &str) {
    run(p
        .command(BINARY)
        .args(["hook", name, "claude"])
        .stdin(File::open(p.scratch.path().join(call)).unwrap()));
}

fn in_session(p: Project) -> Project {
    for (name, call) in [("shell", SHELL), ("read", READ)] {
        fs::write(p.scratch.path().join(name), call).unwrap();
    }
    hook(&p, "start", "shell");
    p
}

/// Rewrites one of ten files of 20 kB.
fn edit(p: &Project, round: usize) {
    let line = || String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(49)) + "\n";
    fs::write(p.top.join(format!("edited-{}.rs", round % 10)), String::from_iter((0..400).map(|_| line())))
        .unwrap();
}

pub fn snapshots() {
    for files in [1_000, 50_000] {
        println!("{files} files:\n");
        time_hooks(&in_session(repository(files)));
    }
    let p = in_session(repository(1_000));
    for round in 0..1000 {
        hook(&p, "before", "shell");
        edit(&p, round);
        hook(&p, "tool", "shell");
    }
    let kept = p.cli("ls .crumbs/.snapshots | wc -l; du -sb .git/crumbfs/snapshots | cut -f1");
    let [count, bytes] = Vec::from_iter(kept.lines().map(|number| number.parse::<f64>().unwrap()))[..] else {
        panic!()
    };
    println!(
        "A thousand calls that each rewrite one of ten 20 kB files: {count} snapshots in {:.1} MB.",
        bytes / 1e6
    );
}

/// A name, what happens first, and what is timed.
type Case<'c> = (&'c str, &'c dyn Fn(), &'c dyn Fn());

/// What a call does is not timed, so these take turns here and not in a race.
fn time_hooks(p: &Project) {
    let round = Cell::new(0);
    let edit = || edit(p, round.replace(round.get() + 1));
    let snapshot = || hook(p, "tool", "shell");
    let commit = || drop(p.cli("git add -A; git commit -qm step"));
    let lose = || {
        fs::write(p.top.join("lost.rs"), round.get().to_string()).unwrap();
        snapshot();
        fs::remove_file(p.top.join("lost.rs")).unwrap();
    };
    let cases: [Case; 6] = [
        ("git status", &|| (), &|| run(p.command("git").args(["--no-optional-locks", "status"]))),
        ("a hook that takes no snapshot", &|| (), &|| hook(p, "tool", "read")),
        ("a hook, when nothing has changed", &|| (), &snapshot),
        ("a hook, after an edit", &edit, &snapshot),
        ("a hook, after a loss", &lose, &snapshot),
        ("a hook, after a commit", &commit, &snapshot),
    ];
    let mut samples = vec![Vec::new(); cases.len()];
    for _ in 0..60 {
        for ((_, prepare, timed), samples) in cases.iter().zip(&mut samples) {
            prepare();
            samples.push(millis(timed));
        }
    }
    table(
        &Vec::from_iter(cases.iter().zip(samples).map(|((name, ..), samples)| Timing::of(name, samples))),
        0,
    );
}
