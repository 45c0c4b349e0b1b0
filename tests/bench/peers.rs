//! Three everyday commands at 1,000 tasks, as whole processes, beside other trackers.

use std::fs;

use serde_json::json;

use crate::harness::{BINARY, Project};
use crate::measure::{contender, race, run, table};

const TASKS: u64 = 1000;

pub fn peers() {
    let p = crate::backlog(Project::empty(), TASKS, 0);
    let uuid = |n: u64| format!("00000000-0000-4000-8000-{n:012}");
    let mut export = Vec::new();
    fs::create_dir_all(p.top.join("backlog/tasks")).unwrap();
    fs::write(
        p.top.join("backlog/config.yml"),
        "project_name: bench\nremote_operations: false\ncheck_active_branches: false\nauto_commit: false\n",
    )
    .unwrap();
    for n in 1..=TASKS {
        let (title, need) = (format!("Add request signing to endpoint {n}"), (n % 10 != 1).then(|| n - 1));
        export.push(json!({ "uuid": uuid(n), "description": title, "status": "pending", "depends": Vec::from_iter(need.map(uuid)) }));
        let need = need.map_or(String::new(), |need| format!("task-{need}"));
        let source = format!(
            "---\nid: task-{n}\ntitle: {title}\nstatus: To Do\ncreated_date: '2026-01-01'\ndependencies: [{need}]\n---\n"
        );
        fs::write(p.top.join(format!("backlog/tasks/task-{n} - Signing.md")), source).unwrap();
    }
    fs::write(p.top.join("tasks.json"), json!(export).to_string()).unwrap();
    p.cli("echo data.location=$TOP/taskwarrior > taskrc; mkdir taskwarrior; TASKRC=taskrc task import tasks.json");

    let mut trackers: Vec<(&str, [Vec<&str>; 3])> = vec![
        (
            "Taskwarrior",
            [vec!["task", "501", "annotate", "note"], vec!["task", "501", "info"], vec!["task", "ready"]],
        ),
        (
            "Backlog.md",
            ["edit 501 --append-notes note", "501 --plain", "list --plain"]
                .map(|rest| ["backlog", "task"].into_iter().chain(rest.split(' ')).collect()),
        ),
        (
            "crumbfs mount",
            [
                vec!["/bin/sh", "-c", "echo note >> .crumbs/tasks/501/notes"],
                vec!["/bin/cat", ".crumbs/tasks/501/summary"],
                vec!["/bin/cat", ".crumbs/ready"],
            ],
        ),
        (
            "crumbfs CLI",
            [
                vec![BINARY, "append", "tasks/501/notes", "note"],
                vec![BINARY, "show", "501"],
                vec![BINARY, "ready"],
            ],
        ),
    ];
    // The least that any command can cost.
    fs::write(p.top.join("plain"), "note\n").unwrap();
    trackers.push(("cat of a plain file", std::array::from_fn(|_| vec!["/bin/cat", "plain"])));
    if p.run_in(&p.top, "bd init --quiet --prefix t && bd import -i issues.jsonl").status.success() {
        trackers.push((
            "Beads",
            [
                vec!["bd", "update", "t-501", "--notes", "note"],
                vec!["bd", "show", "t-501"],
                vec!["bd", "ready"],
            ],
        ));
    } else {
        println!("No working bd is on PATH, so Beads is left out.\n");
    }
    for (index, job) in ["update a note", "show a task", "list ready"].iter().enumerate() {
        let entrants = trackers.iter().map(|(name, commands)| {
            let mut command = p.command(commands[index][0]);
            command.args(&commands[index][1..]).env("TASKRC", p.top.join("taskrc"));
            contender(format!("{job}: {name}"), move || run(&mut command))
        });
        table(&race(5, 7, entrants.collect()), 0);
    }
}
