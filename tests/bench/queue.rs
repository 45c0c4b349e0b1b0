//! Whether finding work costs the same in any store, and in a graph of any shape.

use std::fs;

use crate::harness::{BINARY, Project};
use crate::measure::{Contender, contender, millis, race, run, table};

fn with_plans(plans: impl IntoIterator<Item = String>) -> Project {
    let mut p = Project::empty();
    p.cli("crumbfs init");
    for plan in plans {
        fs::write(p.top.join("plan.md"), plan).unwrap();
        run(p.command(BINARY).args(["add", "--from", "plan.md"]));
    }
    p.mount();
    p
}

/// In chains of ten.
fn with_tasks(tasks: u64) -> Project {
    let line = |n: u64| {
        let need = if n % 10 == 1 { String::new() } else { format!("; needs: t{}", n - 1) };
        format!("- Add request signing to endpoint {n} (est: 45m; alias: t{n}{need})\n")
    };
    with_plans(
        (1..=tasks).step_by(10_000).map(|first| (first..=tasks.min(first + 9_999)).map(line).collect()),
    )
}

fn command<'a>(label: &str, p: &'a Project, words: &'static str) -> Contender<'a> {
    contender(format!("`{words}`, {label}"), move || run(p.command(BINARY).args(words.split(' '))))
}

pub fn flat() {
    let largest = std::env::var("CRUMBFS_BENCH_TASKS").map_or(1_000_000, |tasks| tasks.parse().unwrap());
    let stores = [1_000, 100_000, largest].map(|tasks| (with_tasks(tasks), format!("{tasks} tasks")));
    let claims = stores.iter().map(|(p, label)| {
        contender(format!("`next`, then `resume`, {label}"), || {
            fs::write(p.root.join("next"), "alice").and_then(|()| fs::read(p.root.join("resume"))).unwrap();
        })
    });
    table(&race(41, 1, claims.collect()), 0);
    for words in ["stats", "ready -n 10"] {
        table(&race(41, 1, stores.iter().map(|(p, label)| command(label, p, words)).collect()), 0);
    }
}

/// An epic with this many needs, and as many children.
fn with_epic(size: u64) -> Project {
    let needs = Vec::from_iter((1..=size).map(|n| n.to_string())).join(", ");
    let lines = |line: &str| line.repeat(size as usize);
    with_plans([
        lines("- A need\n"),
        format!("- Epic (type: epic; needs: {needs})\n{}", lines("  - A child\n")),
    ])
}

/// Task 1 is at the top, and each other task is the child of the one before.
fn with_chain(depth: u64) -> Project {
    let links = (2..=depth).map(|n| format!("- A level (alias: t{n}; parent: t{})\n", n - 1));
    with_plans([format!("- The top (alias: t1)\n{}- Outside (alias: out)\n", String::from_iter(links))])
}

pub fn shapes() {
    let epics = [150, 1500, 3000].map(|size| (with_epic(size), format!("{size} needs and children")));
    for words in ["ready", "roster", "claim --next --as alice"] {
        table(&race(21, 1, epics.iter().map(|(p, label)| command(label, p, words)).collect()), 0);
    }
    let chains = [400, 4000].map(|depth| (with_chain(depth), depth));
    let edits = chains.iter().map(|(p, depth)| {
        contender(format!("`edit --needs` and back, {depth} deep"), move || {
            for needs in ["out", ""] {
                run(p.command(BINARY).args(["edit", &format!("t{}", depth / 2), "--needs", needs]));
            }
        })
    });
    table(&race(11, 1, edits.collect()), 0);
    for (p, depth) in &chains {
        let ids = (1..=*depth).rev().map(|id| id.to_string());
        println!(
            "Closing that whole chain, {depth} deep: {:.0} ms",
            millis(|| run(p.command(BINARY).arg("done").args(ids)))
        );
    }
}
