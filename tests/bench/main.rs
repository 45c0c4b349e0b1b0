//! The benchmark; run it with `tests/bench.sh`. Contenders take turns on one disk, so only ratios from one
//! run mean anything.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../it/harness.rs"]
mod harness;

mod board;
mod fleet;
mod hooks;
mod link;
mod measure;
mod memory;
mod peers;
mod postgres;
mod queue;
mod saves;
mod scale;
mod snapshots;
mod year;

use std::fmt::Write;

use harness::Project;

pub const SIZES: [u64; 3] = [1_000, 10_000, 100_000];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let stores = std::cell::LazyCell::new(|| SIZES.map(|tasks| backlog(Project::empty(), tasks, 0)));
    let sections: [(&str, &dyn Fn()); 24] = [
        ("saves", &|| saves::saves(&stores)),
        ("locked", &|| saves::locked(&backlog(Project::empty(), SIZES[0], 0))),
        ("flat", &queue::flat),
        ("shapes", &queue::shapes),
        ("memory", &memory::memory),
        ("history", &memory::history),
        ("writers", &|| saves::writers(&stores[0])),
        ("peers", &peers::peers),
        ("hooks", &hooks::hooks),
        ("resume", &hooks::resume),
        ("snapshots", &snapshots::snapshots),
        ("views", &|| scale::views(&stores)),
        ("walks", &|| scale::walks(&stores)),
        ("appends", &|| saves::appends(&stores[0])),
        ("mounts", &|| scale::mounts(&stores[2])),
        ("exchange", &scale::exchange),
        ("upgrade", &scale::upgrade),
        ("board", &board::board),
        ("search", &scale::search),
        ("year", &year::year),
        ("postgres", &postgres::postgres),
        ("distant", &postgres::distant),
        ("fleet", &fleet::fleet),
        ("crowd", &saves::crowd),
    ];
    for (name, run) in
        sections.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n## {name}\n");
        run();
    }
}

/// Beads' JSONL for tasks in chains of ten, and then some closed ones.
pub fn issues(tasks: u64, archived: u64) -> String {
    (1..=tasks + archived).fold(String::new(), |mut file, n| {
        let need = if n % 10 == 1 { String::new() } else { format!(r#"{{"depends_on_id":"t-{}","type":"blocks"}}"#, n - 1) };
        let status = if n > tasks { "closed" } else { "open" };
        let closed = if n > tasks { format!(r#""closed_at":"2026-01-01T00:00:{:02}Z","#, n % 60) } else { String::new() };
        let title = format!("Add request signing to endpoint {n}");
        writeln!(file, r#"{{"id":"t-{n}","title":"{title}","status":"{status}","estimated_minutes":45,{closed}"dependencies":[{need}]}}"#).unwrap();
        file
    })
}

/// Fills a project's store, and mounts it.
pub fn backlog(mut p: Project, tasks: u64, archived: u64) -> Project {
    std::fs::write(p.top.join("issues.jsonl"), issues(tasks, archived)).unwrap();
    p.cli("crumbfs init; crumbfs import issues.jsonl");
    p.mount();
    p
}

/// A store of 1,000 tasks whose log has a million more commits, imported since saving them takes too long.
pub fn aged() -> Project {
    const COMMITS: u64 = 1_000_000;
    let p = backlog(Project::empty(), 1000, 0);
    let mut file = String::from("{\"crumbfs\":1,\"origin\":\"old\",\"host\":\"old\"}\n");
    for n in 1..=COMMITS {
        let seen = if n > 100 { format!("\"{:032x}\"", n - 100) } else { String::new() };
        let (task, text) = (n % 100 * 10 + 1, "x".repeat(200));
        let commit = format!(
            r#""seq":{n},"id":"{n:032x}","origin":"old","at":"2020-01-01T00:00:00Z","actor":"a","host":"h","tree":"/t""#
        );
        let change = format!(
            r#""scope":"context","name":"task_#{task}_progress","edit":"set","text":"{text}","seen":[{seen}]"#
        );
        writeln!(file, r#"{{{commit},"verb":"saved","subject":"tasks/{task}/progress","undoes":[],"changes":[{{{change}}}]}}"#).unwrap();
    }
    std::fs::write(p.top.join("old.jsonl"), format!("{file}{{\"commits\":{COMMITS}}}\n")).unwrap();
    assert!(p.command(harness::BINARY).args(["import", "old.jsonl"]).output().unwrap().status.success());
    p
}
