//! A shared PostgreSQL server: the cost of a save, and how claims scale over a network.

use std::thread;
use std::time::Duration;

use crate::harness::{BINARY, Project};
use crate::link;
use crate::measure::{contender, millis, race, run, table};
use crate::saves::{breadcrumb, through_mount};

const ROUND_TRIP: Duration = Duration::from_millis(4);
const CLAIMS: usize = 480;
/// Untimed, by each mount. A new connection's first statements are many times slower.
const WARM_UP: usize = 5;

pub fn postgres() {
    let server = link::server();
    let url = |server: &str, schema: &str| Some(format!("{server}?sslmode=disable&schema={schema}"));
    let store = |schema: &str, tasks: u64| {
        let mut p = Project::empty();
        p.db = url(&server, schema);
        crate::backlog(p, tasks, 0)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (client, connection) =
        runtime.block_on(tokio_postgres::connect(&server, tokio_postgres::NoTls)).unwrap();
    runtime.spawn(connection);
    runtime.block_on(client.batch_execute("CREATE TABLE t (k TEXT PRIMARY KEY, v TEXT)")).unwrap();
    let upsert = runtime
        .block_on(client.prepare("INSERT INTO t VALUES ('k', $1) ON CONFLICT (k) DO UPDATE SET v = $1"))
        .unwrap();
    let (p, prepared) = (store("saves", 1000), store("prepared&prepare=on", 1000));
    let bare = contender("bare PostgreSQL upsert", || {
        assert_eq!(runtime.block_on(client.execute(&upsert, &[&breadcrumb()])).unwrap(), 1)
    });
    runtime.block_on(client.batch_execute("CREATE TABLE log (seq BIGSERIAL PRIMARY KEY, v TEXT)")).unwrap();
    let floor = contender("the floor: three requests, and a bare commit in one round trip", || {
        let value = breadcrumb();
        let commit = format!(
            "BEGIN; SET LOCAL lock_timeout = 3500; SELECT 1 FROM t WHERE k = 'k' FOR UPDATE;
             INSERT INTO t VALUES ('k', '{value}') ON CONFLICT (k) DO UPDATE SET v = '{value}';
             INSERT INTO log (v) VALUES ('{value}'); INSERT INTO log (v) VALUES ('saved'); COMMIT"
        );
        (0..3).for_each(|_| assert!(p.root.join(".format").exists()));
        runtime.block_on(client.batch_execute(&commit)).unwrap()
    });
    let saves = [through_mount("crumbfs on PostgreSQL", &p), through_mount("with prepare=on", &prepared)];
    table(&race(20, 50, [bare, floor].into_iter().chain(saves).collect()), 0);

    println!("| mounts | claims a second, over a round trip of {ROUND_TRIP:?} |\n|--:|--:|");
    let distant = link::behind_delay(&server, ROUND_TRIP);
    for (count, prepare) in [(1, "off"), (4, "off"), (16, "off"), (1, "on"), (16, "on")] {
        let schema = format!("claims{count}{prepare}&prepare={prepare}");
        let mut p = store(&schema, 10_000);
        p.cli("crumbfs unmount");
        p.db = url(&distant, &schema);
        let mounts: Vec<Project> = (0..count).map(|index| p.sibling(&format!("m{index}"))).collect();
        let each_claims = |times: usize| {
            thread::scope(|scope| {
                for mount in &mounts {
                    scope.spawn(|| {
                        (0..times).for_each(|_| std::fs::write(mount.root.join("next"), "alice").unwrap())
                    });
                }
            })
        };
        each_claims(WARM_UP);
        println!(
            "| {count}, prepare={prepare} | {:.0} |",
            CLAIMS as f64 * 1000.0 / millis(|| each_claims(CLAIMS / count))
        );
        assert_eq!(p.json("crumbfs stats --json")["in_progress"], CLAIMS + WARM_UP * count);
    }
}

/// Views over a slow link, with few claims and with many.
pub fn distant() {
    let server = link::server();
    let distant = link::behind_delay(&server, Duration::from_millis(20));
    let stores = [1, 30].map(|claims| {
        let mut p = Project::empty();
        let options = format!("?sslmode=disable&schema=distant{claims}");
        p.db = Some(format!("{server}{options}"));
        std::fs::write(p.top.join("issues.jsonl"), crate::issues(1000, 0)).unwrap();
        p.cli(&format!(
            "crumbfs init; crumbfs import issues.jsonl
            for n in $(seq {claims}); do crumbfs write tasks/$(crumbfs claim --next --as w$n)/progress 'NOW: sign' --as w$n; done"
        ));
        p.db = Some(format!("{distant}{options}"));
        (p, claims)
    });
    for view in ["resume", "agents", "inbox", "roster"] {
        let each = stores.iter().map(|(p, claims)| {
            contender(format!("`{view}` at 20 ms, {claims} claims"), move || run(p.command(BINARY).arg(view)))
        });
        table(&race(3, 1, each.collect()), 0);
    }
}
