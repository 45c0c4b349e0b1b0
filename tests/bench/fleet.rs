//! A shared PostgreSQL server: the cost of a save, and how far its one write lock goes.

use std::time::Instant;

use crate::harness::Project;
use crate::measure::{contender, race, table};
use crate::saves::{breadcrumb, through_mount};

pub fn postgres() {
    let server = std::env::var("CRUMBFS_BENCH_POSTGRES").expect("run this through tests/bench.sh");
    let store = |schema: &str| {
        let mut p = Project::empty();
        p.db = Some(format!("{server}?sslmode=disable&schema={schema}"));
        crate::backlog(p, 1000, 0)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (client, connection) =
        runtime.block_on(tokio_postgres::connect(&server, tokio_postgres::NoTls)).unwrap();
    runtime.spawn(connection);
    runtime.block_on(client.batch_execute("CREATE TABLE t (k TEXT PRIMARY KEY, v TEXT)")).unwrap();
    let upsert = runtime
        .block_on(client.prepare("INSERT INTO t VALUES ('k', $1) ON CONFLICT (k) DO UPDATE SET v = $1"))
        .unwrap();
    let p = store("saves");
    let bare = contender("bare PostgreSQL upsert", || {
        assert_eq!(runtime.block_on(client.execute(&upsert, &[&breadcrumb()])).unwrap(), 1)
    });
    table(&race(20, 50, vec![bare, through_mount("crumbfs on PostgreSQL", &p)]), 0);

    println!("| mounts | claims a second |\n|--:|--:|");
    for count in [1, 4, 16] {
        let p = store(&format!("claims{count}"));
        let mounts: Vec<Project> = (0..count).map(|index| p.sibling(&format!("m{index}"))).collect();
        let began = Instant::now();
        std::thread::scope(|scope| {
            for mount in &mounts {
                scope.spawn(|| {
                    (0..96 / count).for_each(|_| std::fs::write(mount.root.join("next"), "alice").unwrap())
                });
            }
        });
        println!("| {count} | {:.0} |", 96.0 / began.elapsed().as_secs_f64());
    }
}
