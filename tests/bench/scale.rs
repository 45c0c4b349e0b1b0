//! How views, walks, mounting, import and sync grow with the store.

use std::fs;
use std::time::Duration;

use crate::harness::{BINARY, Project};
use crate::measure::{
    Contender, Timing, contender, daemon_megabytes, millis, peak_megabytes, race, run, table,
};
use crate::{SIZES, backlog, issues};

/// A change of a task, and then the view.
pub fn after_change<'a>(view: &'a str, p: &'a Project, label: &str) -> Contender<'a> {
    let mut turn = 0;
    contender(format!("{view}, {label}"), move || {
        turn += 1;
        fs::write(p.root.join("tasks/2/estimate"), format!("{turn}m"))
            .and_then(|()| fs::read(p.root.join(view)))
            .unwrap();
    })
}

pub fn views(stores: &[Project; 3]) {
    let archive = backlog(Project::empty(), 1000, 100_000);
    let sized = stores.iter().zip(SIZES).map(|(p, tasks)| (p, format!("{tasks} tasks")));
    let all = Vec::from_iter(sized.chain([(&archive, "1000 tasks and 100000 archived".to_owned())]));
    for view in ["roster", "ready"] {
        table(
            &Vec::from_iter(
                all.iter().flat_map(|(p, label)| race(41, 1, vec![after_change(view, p, label)])),
            ),
            0,
        );
    }
    let stats = all.iter().map(|(p, label)| {
        contender(format!("a breadcrumb, then `stat roster`, {label}"), || {
            fs::write(p.root.join("tasks/1/progress"), crate::saves::breadcrumb()).unwrap();
            fs::metadata(p.root.join("roster")).unwrap();
        })
    });
    table(&race(41, 1, stats.collect()), 0);
}

fn daemon(p: &Project, file: &str) -> String {
    format!("/proc/{}/{file}", p.daemon.as_ref().unwrap().id())
}

pub fn walks(stores: &[Project; 3]) {
    println!("| tasks | ls -l, µs a task | grep -r, µs a task | memory afterwards, MB |\n|--:|--:|--:|--:|");
    for (p, tasks) in stores.iter().zip(SIZES) {
        let each =
            |words: &[&str]| millis(|| run(p.command(words[0]).args(&words[1..]))) * 1000.0 / tasks as f64;
        let (ls, grep) =
            (each(&["ls", "-l", ".crumbs/tasks"]), each(&["grep", "-r", "signing", ".crumbs/tasks"]));
        // A remount makes the kernel forget this one filesystem's unused names.
        p.cli("$([ $(id -u) = 0 ] || echo sudo) mount -i -o remount .crumbs; sleep 4");
        println!("| {tasks} | {ls:.0} | {grep:.0} | {} |", daemon_megabytes(p, "VmRSS:"));
    }
}

pub fn mounts(largest: &Project) {
    let mut p = largest.sibling("again");
    let remount = |_| {
        p.cli("crumbfs unmount");
        p.kill();
        millis(|| p.mount())
    };
    println!("Mounting 100000 tasks: {:.0} ms", Timing::of("", (0..9).map(remount).collect()).median);
    let busy = || -> u64 {
        let threads = fs::read_dir(daemon(&p, "task")).unwrap().flatten();
        threads
            .map(|thread| {
                fs::read_to_string(thread.path().join("schedstat"))
                    .unwrap()
                    .split(' ')
                    .next()
                    .unwrap()
                    .parse::<u64>()
                    .unwrap()
            })
            .sum()
    };
    std::thread::sleep(Duration::from_secs(1));
    let before = busy();
    std::thread::sleep(Duration::from_secs(10));
    println!("An idle mount: {:.3}% of a core", (busy() - before) as f64 / 1e8);
}

pub fn exchange() {
    println!("| issues | import, µs an issue | peak memory, MB |\n|--:|--:|--:|");
    for tasks in SIZES {
        let p = Project::empty();
        fs::write(p.top.join("issues.jsonl"), issues(tasks, 0)).unwrap();
        p.cli("crumbfs init");
        let mut peak = 0;
        let each = millis(|| peak = peak_megabytes(&p, "import issues.jsonl")) * 1000.0 / tasks as f64;
        println!("| {tasks} | {each:.0} | {peak} |");
    }
    println!();
    let synced = [100, 10_000].map(|tasks| {
        let p = backlog(Project::empty(), tasks, 0);
        p.cli("git init -q --bare ../remote.git; git remote add origin ../remote.git; crumbfs sync");
        (p, tasks)
    });
    let sync = |(p, tasks): &'_ (Project, u64)| {
        let (path, mut command) = (p.root.join("tasks/1/progress"), p.command(BINARY));
        command.arg("sync");
        contender(format!("sync one change, {tasks} tasks"), move || {
            fs::write(&path, crate::saves::breadcrumb()).unwrap();
            run(&mut command);
        })
    };
    table(&race(20, 1, synced.iter().map(sync).collect()), 0);
}

/// A new store that is put back to format 3 takes the whole upgrade.
pub fn upgrade() {
    println!("| tasks | upgrade, s |\n|--:|--:|");
    for tasks in SIZES {
        let p = Project::empty();
        fs::write(p.top.join("issues.jsonl"), issues(tasks, 0)).unwrap();
        p.cli("crumbfs init; crumbfs import issues.jsonl");
        let mark_as_old = "UPDATE meta SET value = '3' WHERE name = 'format'; DROP TABLE claims;
             DROP TABLE holdings; DROP TABLE marks; DROP TABLE closings; DROP TABLE search_texts; DROP TABLE search_grams;
             CREATE TABLE leases (task, renewed, uptime); CREATE TABLE claimants (name, place, task);
             CREATE TABLE session_claims (task, since, session, owns)";
        rusqlite::Connection::open(p.store()).unwrap().execute_batch(mark_as_old).unwrap();
        println!("| {tasks} | {:.1} |", millis(|| run(p.command(BINARY).arg("upgrade"))) / 1000.0);
    }
}

pub fn search() {
    let stores = [1_000, 30_000].map(|tasks| {
        let p = backlog(Project::empty(), tasks, 0);
        p.cli("crumbfs append tasks/7/notes 'It needs a quorum'");
        let first = millis(|| run(p.command(BINARY).args(["search", "quorum"])));
        println!("The first search of {tasks} tasks, which makes the index: {first:.0} ms\n");
        (p, tasks)
    });
    let searches = stores.iter().map(|(p, tasks)| {
        contender(format!("a rare word, {tasks} tasks"), || run(p.command(BINARY).args(["search", "quorum"])))
    });
    table(&race(41, 1, searches.collect()), 0);
}
