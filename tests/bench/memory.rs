//! The peak memory of jobs that are large.

use std::fs::{self, File};

use crate::harness::Project;
use crate::measure::{contender, daemon_megabytes, peak_megabytes, race, run, table};
use crate::{SIZES, backlog};

pub fn memory() {
    println!("| job | peak, MB |\n|---|--:|");
    let p = Project::mounted();
    fs::write(p.top.join("large"), vec![b'x'; 16 << 20]).unwrap();
    p.cli("crumbfs write context/large < large");
    let open = Vec::from_iter((0..40).map(|_| File::open(p.root.join("context/large")).unwrap()));
    println!("| {} opens of one 16 MiB file | {} |", open.len(), daemon_megabytes(&p, "VmHWM:"));

    for version in 0..200 {
        fs::write(p.root.join("context/k"), vec![version; 1 << 20]).unwrap();
    }
    println!("| `undo --dry-run` over 200 versions of 1 MiB | {} |", peak_megabytes(&p, "undo --dry-run"));

    let p = backlog(Project::empty(), SIZES[2], 0);
    std::thread::scope(|scope| {
        for reader in 0..8 {
            let p = &p;
            scope.spawn(move || {
                for _ in 0..3 {
                    fs::write(p.root.join("tasks/1/priority"), (reader % 5).to_string()).unwrap();
                    p.read("roster");
                }
            });
        }
    });
    println!("| 8 readers of a changing `roster`, 100000 tasks | {} |", daemon_megabytes(&p, "VmHWM:"));
    println!("| `export`, 100000 tasks | {} |", peak_megabytes(&p, "export all.jsonl"));
    for (file, store) in [("all.jsonl", "one.db"), ("issues.jsonl", "other.db")] {
        p.cli(&format!("crumbfs init --db {store}"));
        println!("| `import {file}` | {} |", peak_megabytes(&p, &format!("import {file} --db {store}")));
    }
    println!();
}

pub fn history() {
    let p = Project::mounted();
    let listings = [1_000, 10_000].map(|count| {
        p.task(count, "A task");
        p.sh(&format!("for n in $(seq {count}); do echo A decision and its reason, number $n >> tasks/{count}/notes; done"));
        let (p, folder) = (&p, p.root.join(format!(".history/tasks/{count}/notes")));
        contender(format!("`ls -l` of {count} versions"), move || run(p.command("ls").arg("-l").arg(&folder)))
    });
    table(&race(3, 1, listings.into()), 0);
}
