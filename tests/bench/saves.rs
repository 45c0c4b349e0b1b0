//! What a durable save costs: alone, with concurrent writers, and as an append.

use std::fs::{self, File};
use std::io::{IsTerminal, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::harness::Project;
use crate::measure::{Contender, Timing, chart, contender, millis, race, run, table};

/// Different each time, so that nothing can skip the write.
pub fn breadcrumb() -> String {
    format!("NOW: {:0194}\n", fastrand::u64(..))
}

pub fn through_mount<'a>(name: &str, p: &Project) -> Contender<'a> {
    let path = p.root.join("tasks/1/progress");
    contender(name, move || fs::write(&path, breadcrumb()).unwrap())
}

/// The system calls that each program makes, without the program.
pub fn ways_of_saving<'a>(p: &Project) -> [Contender<'a>; 3] {
    let path = p.root.join("tasks/1/progress");
    let (python_path, bare) = (path.clone(), through_mount("crumbfs, bare", p));
    let python = contender("crumbfs, as Python's write_text", move || {
        let mut file = File::create(&python_path).unwrap();
        assert!(file.metadata().unwrap().is_file() && !file.is_terminal());
        file.stream_position().and_then(|_| file.write_all(breadcrumb().as_bytes())).unwrap();
    });
    let claude = contender("crumbfs, as Claude Code", move || {
        let temporary = path.with_extension(format!("tmp.{}.{}", std::process::id(), fastrand::u64(..)));
        let mut file = File::create(&temporary).unwrap();
        file.write_all(breadcrumb().as_bytes()).and_then(|()| file.sync_all()).unwrap();
        drop(file);
        fs::rename(&temporary, &path).unwrap();
    });
    [bare, python, claude]
}

pub fn safe_save<'a>(dir: &'a Path) -> Contender<'a> {
    contender("safe save of a plain file", move || {
        let mut draft = File::create(dir.join("plain.tmp")).unwrap();
        draft.write_all(breadcrumb().as_bytes()).and_then(|()| draft.sync_all()).unwrap();
        drop(draft);
        fs::rename(dir.join("plain.tmp"), dir.join("plain"))
            .and_then(|()| File::open(dir)?.sync_all())
            .unwrap();
    })
}

/// What no save can do without: the requests for `open`, `write` and `close`, answered from memory, and a commit with a
/// value, its line in the log and that line's indexes.
fn floor<'a>(p: &'a Project) -> Contender<'a> {
    let db = rusqlite::Connection::open(p.top.join("floor.db")).unwrap();
    db.execute_batch(
        "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE cells (k INTEGER PRIMARY KEY, v);
         CREATE TABLE changes (v UNIQUE); CREATE TABLE commits (v UNIQUE)",
    )
    .unwrap();
    let (mut seq, unstored) = (0, p.root.join(".format"));
    contender("the floor: three requests and a bare commit", move || {
        (0..3).for_each(|_| assert!(unstored.exists()));
        let run = |sql: &str| db.prepare_cached(sql).unwrap().raw_execute().unwrap();
        seq += 1;
        run("BEGIN IMMEDIATE");
        db.prepare_cached("REPLACE INTO cells VALUES (1, ?1)").unwrap().execute([breadcrumb()]).unwrap();
        for insert in ["INSERT INTO changes VALUES (?1)", "INSERT INTO commits VALUES (?1)"] {
            db.prepare_cached(insert).unwrap().execute([seq]).unwrap();
        }
        run("COMMIT");
    })
}

pub fn saves(stores: &[Project; 3]) {
    let (dir, aged) = (&stores[0].top, crate::aged());
    let file = File::create(dir.join("limit")).unwrap();
    let db = rusqlite::Connection::open(dir.join("bare.db")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (k TEXT PRIMARY KEY, v BLOB)",
    )
    .unwrap();
    let upsert = "INSERT INTO t VALUES ('k', ?1) ON CONFLICT DO UPDATE SET v = ?1";
    let mut contenders = vec![
        contender("pwrite and fdatasync", || {
            file.write_all_at(breadcrumb().as_bytes(), 0).and_then(|()| file.sync_data()).unwrap()
        }),
        contender("bare SQLite upsert", || {
            assert_eq!(db.prepare_cached(upsert).unwrap().execute([breadcrumb()]).unwrap(), 1)
        }),
        safe_save(dir),
        floor(&stores[0]),
    ];
    contenders.extend(ways_of_saving(&stores[0]));
    contenders.push(through_mount("crumbfs, bare, 100000 tasks", &stores[2]));
    contenders.push(through_mount("crumbfs, bare, after 1000000 changes", &aged));
    let timings = race(60, 50, contenders);
    table(&timings, 2);
    fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/performance.svg"), chart(&timings)).unwrap();

    let cat = |name: &'static str, path: &'static str| {
        contender(name, move || run(stores[0].command("/bin/cat").arg(path)))
    };
    table(
        &race(
            1000,
            1,
            vec![cat("cat of a plain file", "plain"), cat("cat progress", ".crumbs/tasks/1/progress")],
        ),
        0,
    );
    table(
        &race(
            20,
            1,
            vec![
                crate::scale::after_change("roster", &stores[0], "1000 tasks"),
                crate::scale::after_change("roster", &aged, "and 1000000 commits"),
            ],
        ),
        0,
    );
}

/// Runs `work` on this many threads for a while, and returns the calls a second.
pub fn throughput(threads: usize, work: impl Fn(usize) + Sync) -> f64 {
    let (calls, began) = (AtomicU64::new(0), Instant::now());
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let (calls, work) = (&calls, &work);
            scope.spawn(move || {
                while began.elapsed() < Duration::from_millis(1500) {
                    work(thread);
                    calls.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
    });
    calls.into_inner() as f64 / began.elapsed().as_secs_f64()
}

pub fn writers(p: &Project) {
    let save = |thread: usize| {
        fs::write(p.root.join(format!("tasks/{}/progress", thread * 10 + 1)), breadcrumb()).unwrap()
    };
    let rates: Vec<[f64; 2]> = (0..3).map(|_| [1, 16].map(|threads| throughput(threads, save))).collect();
    let [one, many] =
        [0, 1].map(|column| Timing::of("", rates.iter().map(|pair| pair[column]).collect()).median);
    println!("1 writer: {one:.0} saves a second; 16 writers: {many:.0}, or {:.2} ×", many / one);

    let (reads, wal) = (std::sync::Mutex::new(Vec::new()), AtomicU64::new(0));
    for _ in 0..4 {
        throughput(18, |thread| match thread {
            16 => reads.lock().unwrap().push(millis(|| drop(p.read("tasks/1/progress")))),
            17 => drop((
                p.read("roster"),
                wal.fetch_max(
                    fs::metadata(p.store().with_extension("db-wal")).unwrap().len(),
                    Ordering::Relaxed,
                ),
            )),
            _ => save(thread),
        });
    }
    let Timing { median, p99, .. } = Timing::of("", reads.into_inner().unwrap());
    println!(
        "A read among them: median {median:.3} ms, p99 {p99:.3} ms. The write-ahead log peaked at {} MB.",
        wal.into_inner() >> 20
    );
}

/// Another process has the write lock, and the writers wait for it.
pub fn locked(p: &Project) {
    let reads = |name: &str| {
        let read = |_| {
            std::thread::sleep(Duration::from_millis(10));
            millis(|| drop(p.read("tasks/1/task.md")))
        };
        Timing::of(name, (0..150).map(read).collect())
    };
    let alone = reads("a read");
    let db = rusqlite::Connection::open(p.store()).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    let crowded = std::thread::scope(|scope| {
        for writer in 0..30 {
            scope.spawn(move || fs::write(p.root.join(format!("context/k{writer}")), "v"));
        }
        std::thread::sleep(Duration::from_millis(300));
        let timing = reads("while 30 writers wait");
        db.execute_batch("ROLLBACK").unwrap();
        timing
    });
    table(&[alone, crowded], 0);
}

pub fn appends(p: &Project) {
    let append = |task: u64| {
        let mut notes = File::options()
            .append(true)
            .create(true)
            .open(p.root.join(format!("tasks/{task}/notes")))
            .unwrap();
        notes.write_all(b"A decision, and the reason for it, on one line of ordinary length.\n").unwrap();
    };
    (0..10_000).for_each(|_| append(2));
    table(
        &race(
            100,
            1,
            vec![contender("the first appends", || append(3)), contender("after 10000", || append(2))],
        ),
        0,
    );
}

/// Four writers each add lines to one `task.md` and labels to its task.
pub fn crowd() {
    for lines in [500, 2000] {
        let p = Project::mounted();
        p.task(1, "Title");
        let write = |writer: usize| {
            let script = format!(
                "for n in range({}):
    text = open('tasks/1/task.md').read()
    with open('tasks/1/labels', 'a') as f: f.write(f'l{writer}-{{n}}\\n')
    with open('tasks/1/task.md', 'w') as f: f.write(text + f'line {writer} {{n}}\\n')",
                lines / 4
            );
            run(p.command("python3").args(["-c", &script]).current_dir(&p.root));
        };
        let took = millis(|| {
            std::thread::scope(|scope| (0..4).for_each(|writer| drop(scope.spawn(move || write(writer)))))
        });
        println!("{lines} lines: {:.1} s", took / 1000.0);
    }
}
