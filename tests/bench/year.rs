//! A store after a year's work, against one with a tenth of it.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs::{self, File};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{BINARY, Project, succeeded};
use crate::measure::{contender, millis, peak_megabytes, race, run, table};

const CALL: &str =
    r#"{"session_id":"ID","tool_use_id":"1","tool_name":"Read","tool_input":{"file_path":"a"}}"#;

/// The thirteen commits of task 1, from its making to its archiving.
fn one_life() -> Vec<String> {
    let p = Project::empty();
    p.cli(
        "crumbfs init; export CRUMBFS_AGENT=alice; crumbfs add 'Add request signing to an endpoint'; crumbfs claim 1
        for n in $(seq 9); do crumbfs write tasks/1/progress \"NOW: $(printf %0200d $n)\"; done
        crumbfs append tasks/1/notes 'A decision, and the reason for it'; crumbfs rm -r tasks/1; crumbfs export life.jsonl",
    );
    let lines = fs::read_to_string(p.top.join("life.jsonl")).unwrap();
    lines.lines().filter(|line| line.contains("\"changes\"")).map(str::to_owned).collect()
}

/// An export in which that life is repeated for each task, at the pace of 20,000 a year, up to now.
fn history(life: &[String], tasks: i64) -> String {
    let mut file = String::from("{\"crumbfs\":1,\"origin\":\"old\",\"host\":\"old\"}\n");
    let mut seq = 0;
    for task in 1..=tasks {
        let at = Timestamp::now() - SignedDuration::from_mins(26 * (tasks - task + 1));
        let mut ids = HashMap::new();
        for line in life {
            let line = line
                .replace("task/1", &format!("task/{task}"))
                .replace("task_#1_", &format!("task_#{task}_"));
            let mut commit: Value = serde_json::from_str(&line).unwrap();
            seq += 1;
            ids.insert(commit["id"].to_string(), json!(format!("{seq:032x}")));
            commit["id"] = ids[&commit["id"].to_string()].clone();
            (commit["seq"], commit["at"]) = (json!(seq), json!(format!("{at:.0}")));
            for change in commit["changes"].as_array_mut().unwrap() {
                if change["name"] == "uid" {
                    change["text"] = json!(format!("{task:016x}"));
                }
                for seen in change.get_mut("seen").and_then(Value::as_array_mut).into_iter().flatten() {
                    *seen = ids[&seen.to_string()].clone();
                }
            }
            writeln!(file, "{commit}").unwrap();
        }
    }
    format!("{file}{{\"commits\":{seq}}}\n")
}

/// Each session has a process of its own. The first few claim a task in a worktree, and end without finishing it.
fn add_sessions(p: &Project, sessions: i64, abandoned: i64) {
    let script = format!(
        r#"set -e; git commit -q --allow-empty -m start; crumbfs config snapshots off
        for n in $(seq {sessions}); do
            tree=. work=true
            if [ $n -le {abandoned} ]; then
                tree=../w$n; git worktree add -q $tree
                work='task=$(crumbfs add Abandoned); crumbfs claim $task; crumbfs write tasks/$task/progress "NOW: sign"'
            fi
            (cd $tree; sed s/ID/s$n/ <<<'{CALL}' > $TOP/../call
            bash -ec "hook() {{ crumbfs hook \$1 claude < $TOP/../call; }}; hook before; hook tool; $work; hook end; true"
            [ $tree = . ] || crumbfs unmount)
        done
        crumbfs unmount
        touch -d yesterday .git/worktrees"#
    );
    succeeded(&script, p.command("bash").args(["-c", &script]).output().unwrap());
    let ago = Timestamp::now() - SignedDuration::from_hours(72);
    let age = format!(
        "UPDATE sessions SET seen = {0}, details = json_set(details, '$.seen', '{ago:.0}') WHERE rowid <= {sessions} - 90;
         UPDATE claims SET renewed = {0}, uptime = NULL",
        ago.as_millisecond()
    );
    rusqlite::Connection::open(p.store()).unwrap().execute_batch(&age).unwrap();
}

fn store(life: &[String], tenths: i64) -> Project {
    let mut p = Project::empty();
    let file = p.top.join("../history.jsonl");
    fs::write(&file, history(life, 2000 * tenths)).unwrap();
    p.cli("crumbfs init");
    let megabytes = fs::metadata(file).unwrap().len() / 1_000_000;
    println!(
        "Importing an export of {megabytes} MB peaks at {} MB.",
        peak_megabytes(&p, "import ../history.jsonl")
    );
    add_sessions(&p, 130 * tenths, 30 * tenths);
    fs::write(p.top.join("../call"), CALL).unwrap();
    p.mount();
    p
}

pub fn year() {
    let life = one_life();
    let stores = [(store(&life, 1), "a tenth"), (store(&life, 10), "a year")];
    for words in ["list --since 1d", "agents", "inbox", "resume", "hook tool claude"] {
        let each = stores.iter().map(|(p, age)| {
            contender(format!("`{words}`, {age}"), move || {
                run(p
                    .command(BINARY)
                    .args(words.split(' '))
                    .stdin(File::open(p.top.join("../call")).unwrap()))
            })
        });
        table(&race(21, 1, each.collect()), 0);
    }
    for (p, age) in &stores {
        p.cli("git init -q --bare ../remote.git; git remote add origin ../remote.git");
        let mut peak = 0;
        let took = millis(|| peak = peak_megabytes(p, "push"));
        println!(
            "{age}: `agents` prints {} bytes. The first push takes {took:.0} ms and {peak} MB.",
            p.cli("crumbfs agents").len()
        );
    }
}
