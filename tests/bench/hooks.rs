//! What a session costs: its hooks, its trail, tracing a save to it, and git's part of its resume.

use std::fs::{self, File};

use crate::harness::{BINARY, Project};
use crate::measure::{contender, race, run, table};
use crate::saves::{safe_save, ways_of_saving};
use crate::{SIZES, backlog};

const CALL: &str = r#"{"session_id":"s","tool_use_id":"1","tool_name":"Bash","tool_input":{"command":"TOKEN=x cargo test --lib keys::"}}"#;

/// This process is the session's host, because it runs the hooks.
fn hook(p: &Project, name: &str) {
    let input = File::open(p.scratch.path().join("call.json")).unwrap();
    run(p.command(BINARY).args(["hook", name, "claude"]).stdin(input));
}

fn in_session(p: Project) -> Project {
    fs::write(p.scratch.path().join("call.json"), CALL).unwrap();
    ["start", "before"].into_iter().for_each(|name| hook(&p, name));
    fs::write(p.root.join("tasks/1/owner"), "alice").unwrap();
    p
}

pub fn hooks() {
    let [small, large, no_trail] =
        [SIZES[0], SIZES[2], SIZES[0]].map(|tasks| in_session(backlog(Project::empty(), tasks, 0)));
    no_trail.cli("crumbfs config trail off");
    // Those have a section of their own.
    for p in [&small, &large, &no_trail] {
        p.cli("crumbfs config snapshots off");
    }
    let processes = vec![
        contender("cat of a plain file", || run(small.command("/bin/cat").arg("../call.json"))),
        contender("the floor: crumbfs, doing nothing", || run(small.command(BINARY).arg("hook"))),
        contender("crumbfs show", || run(small.command(BINARY).args(["show", "501"]))),
        contender("before a call", || hook(&small, "before")),
        contender("after a call", || hook(&small, "tool")),
        contender("after a call, 100000 tasks", || hook(&large, "tool")),
        contender("after a call, no trail", || hook(&no_trail, "tool")),
    ];
    table(&race(200, 1, processes), 0);
    // A save is traced to its session, and each tool call has a hook before it and one after.
    let [_, _, (_, mut save)] = ways_of_saving(&small);
    let call = contender("a whole call: the hooks and that save", || {
        hook(&small, "before");
        save();
        hook(&small, "tool");
    });
    let outside = backlog(Project::empty(), SIZES[0], 0);
    fs::write(outside.root.join("tasks/1/owner"), "alice").unwrap();
    let mut saves = vec![safe_save(&small.top)];
    for (inside, (name, save)) in ways_of_saving(&small).into_iter().zip(ways_of_saving(&outside)) {
        saves.extend([inside, (format!("{name}, with no session"), save)]);
    }
    saves.push(call);
    table(&race(60, 20, saves), 0);
}

/// A task with a commit and changed files since its claim, among 50,000 files.
pub fn resume() {
    let p = Project::empty();
    for n in 0..50_000 {
        let folder = p.top.join(format!("src/{}", n / 100));
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(format!("{n}.rs")), format!("// {n}\n")))
            .unwrap();
    }
    p.cli("git config gc.auto 0; git add -A; git commit -qm start");
    let p = in_session(backlog(p, SIZES[0], 0));
    p.cli("echo x > src/1/100.rs; git commit -qam step; echo y > src/2/200.rs; touch new.rs; sleep 2; git status");
    assert!(p.cli("crumbfs resume").contains("uncommitted: M src/2/200.rs"));
    let contenders = vec![
        contender("git status", || run(p.command("git").arg("status"))),
        contender("crumbfs resume", || run(p.command(BINARY).arg("resume"))),
        contender("the start hook", || hook(&p, "start")),
    ];
    table(&race(40, 1, contenders), 0);
}
