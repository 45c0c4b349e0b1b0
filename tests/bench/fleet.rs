//! A shared PostgreSQL server: the cost of a save, and how claims scale over a network.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::harness::Project;
use crate::measure::{contender, millis, race, table};
use crate::saves::{breadcrumb, through_mount};

const ROUND_TRIP: Duration = Duration::from_millis(4);
const CLAIMS: usize = 800;
/// Untimed, by each mount. A new connection's first statements are many times slower.
const WARM_UP: usize = 5;

pub fn postgres() {
    let server = std::env::var("CRUMBFS_BENCH_POSTGRES").expect("run this through tests/bench.sh");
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
    let distant = behind_delay(&server);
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

/// The server's URL through a relay on loopback that adds the round trip.
fn behind_delay(server: &str) -> String {
    let address = server.split(['@', '/']).find(|part| part.starts_with("127.0.0.1:")).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = server.replace(&address, &listener.local_addr().unwrap().to_string());
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(&address).unwrap();
            carry(near.try_clone().unwrap(), far.try_clone().unwrap());
            carry(far, near);
        }
    });
    url
}

fn carry(mut from: TcpStream, mut to: TcpStream) {
    let (send, receive) = mpsc::channel::<(Instant, Vec<u8>)>();
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer) {
            let _ = send.send((Instant::now() + ROUND_TRIP / 2, buffer[..size].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in receive {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
