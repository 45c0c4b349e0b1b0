//! What a session costs: its hooks, and tracing a save to it.

use std::fs::{self, File};

use crate::harness::{BINARY, Project};
use crate::measure::{contender, race, run, table};
use crate::{SIZES, backlog};

/// This process is the session's host, because it runs the hooks.
pub fn hooks() {
    for tasks in [SIZES[0], SIZES[2]] {
        let (p, plain) = (backlog(Project::empty(), tasks, 0), backlog(Project::empty(), SIZES[0], 0));
        let input = p.top.join("input.json");
        fs::write(&input, r#"{"session_id":"s","tool_use_id":"1"}"#).unwrap();
        let hook = |name: &str| {
            run(p.command(BINARY).args(["hook", name, "claude"]).stdin(File::open(&input).unwrap()))
        };
        ["start", "before"].into_iter().for_each(hook);
        let save = |p: &Project| {
            fs::write(p.root.join("tasks/1/progress"), format!("NOW: {}", fastrand::u64(..))).unwrap()
        };
        [&p, &plain].iter().for_each(|p| fs::write(p.root.join("tasks/1/owner"), "alice").unwrap());
        let processes = vec![
            contender("cat", || run(p.command("cat").arg(&input))),
            contender(format!("before a call, {tasks} tasks"), || hook("before")),
            contender(format!("after a call, {tasks} tasks"), || hook("tool")),
        ];
        table(&race(200, 1, processes), 0);
        let saves = vec![
            contender("a save with no session", || save(&plain)),
            contender("in a session", || save(&p)),
        ];
        table(&race(20, 50, saves), 0);
    }
}
