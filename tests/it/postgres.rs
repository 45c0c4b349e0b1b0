//! What only a server can do: go away, freeze, lose a reply, and speak TLS.

mod deployments;
mod hooks;
mod round_trips;
mod tls;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::harness::{Project, eventually};
use crate::server::Server;
use crate::tools::Background;

fn project(url: &str) -> Project {
    let mut p = Project::empty();
    p.db = Some(url.to_owned());
    p.mount();
    p
}

/// Until the result is dropped.
fn hold_write_lock(p: &Project) -> Background {
    let hold = "(echo \"BEGIN; SELECT 'held' FROM crumbfs.meta WHERE name = 'format' FOR UPDATE;\"; read) | psql -XAtq $CRUMBFS_DB";
    let rival = Background::start(p, hold);
    rival.says("held");
    rival
}

/// A relay to the server that can swallow the reply to one commit, or fall silent.
#[derive(Default)]
struct Relay {
    loses_next_commit: AtomicBool,
    is_frozen: AtomicBool,
    /// Connections made before this count rose are closed when their client next speaks, as by a firewall.
    resets: AtomicUsize,
}

impl Relay {
    fn start(server: &Server) -> (Arc<Self>, String) {
        let (listener, relay, port) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Self::default()), server.port());
        let (url, shared) = (
            format!("postgres://tester@{}/postgres?sslmode=disable", listener.local_addr().unwrap()),
            relay.clone(),
        );
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
                for (from, to) in
                    [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    let relay = shared.clone();
                    std::thread::spawn(move || relay.carry(from, to));
                }
            }
        });
        (relay, url)
    }

    fn carry(&self, mut from: TcpStream, mut to: TcpStream) {
        let (mut buffer, _) = ([0; 16384], to.set_nodelay(true));
        let resets = self.resets.load(Ordering::SeqCst);
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if self.resets.load(Ordering::SeqCst) > resets {
                let _ = from.shutdown(Shutdown::Both);
                break;
            }
            let confirms_commit = buffer[..length].starts_with(b"C\0\0\0\x0bCOMMIT")
                || buffer[..length].windows(12).any(|part| part == b"C\0\0\0\x0bCOMMIT\0");
            if confirms_commit && self.loses_next_commit.swap(false, Ordering::SeqCst) {
                break;
            }
            if !self.is_frozen.load(Ordering::SeqCst) && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    }
}

#[test]
fn a_fleet_drains_its_backlog_while_the_server_is_killed_and_restarted() {
    let server = Server::start();
    let tasks = crate::faults::setting("CRUMBFS_TEST_BACKLOG", 100);
    let mut crashes = vec![tasks * 3 / 5, tasks / 5];
    crate::drain::drain(&project(&server.url), tasks, |done| {
        if crashes.pop_if(|at| done >= *at).is_some() {
            server.control("crash");
            server.control("start");
        }
        crashes.is_empty()
    });
    assert!(crashes.is_empty());
}

#[test]
fn an_append_whose_reply_was_lost_is_acknowledged_and_saved_once() {
    let server = Server::start();
    let (relay, url) = Relay::start(&server);
    let p = project(&url);
    relay.loses_next_commit.store(true, Ordering::SeqCst);
    p.sh("cat <<< once >> context/k");
    assert_eq!(
        (p.read("context/k"), relay.loses_next_commit.load(Ordering::SeqCst)),
        ("once\n".into(), false)
    );
}

#[test]
fn a_claim_whose_reply_was_lost_is_acknowledged_and_made_once() {
    let server = Server::start();
    let (relay, url) = Relay::start(&server);
    let p = project(&url);
    p.cli("crumbfs add One; crumbfs add Two");
    relay.loses_next_commit.store(true, Ordering::SeqCst);
    p.sh("echo alice > next");
    assert_eq!(
        (p.read("ready"), relay.loses_next_commit.load(Ordering::SeqCst)),
        ("- «#2» ○ Two\n".into(), false)
    );
}

#[test]
fn a_connection_that_was_reset_just_after_its_last_use_fails_no_read_and_no_save() {
    let server = Server::start();
    let (relay, url) = Relay::start(&server);
    let (p, file) = (project(&url), "context/k");
    for round in 0..10 {
        std::fs::write(p.root.join(file), round.to_string()).unwrap();
        relay.resets.fetch_add(1, Ordering::SeqCst);
        assert_eq!(p.read(file), round.to_string());
        relay.resets.fetch_add(1, Ordering::SeqCst);
    }
}

#[test]
fn a_silent_server_fails_the_save_keeps_it_and_is_reconnected() {
    let server = Server::start();
    let (relay, url) = Relay::start(&server);
    let p = project(&url);
    p.sh("echo old > context/k");
    let mut file = std::fs::File::create(p.root.join("context/k")).unwrap();
    relay.is_frozen.store(true, Ordering::SeqCst);
    assert_eq!(file.write_all(b"precious").unwrap_err().raw_os_error(), Some(libc::EIO));
    drop(file);
    assert!(p.read("errors").contains("cannot reach postgres://"));
    assert_eq!(p.cli("cat .git/crumbfs/unsaved/*"), "precious");
    p.cli_refuses("crumbfs roster", 1, "does not answer");
    relay.is_frozen.store(false, Ordering::SeqCst);
    eventually("the draft reaches the history", || {
        p.run("cat .history/context/k/refused-*").stdout == b"precious"
    });
    assert_eq!(p.sh("cat context/k; echo new > context/k; cat context/k"), "old\nnew\n");
    p.cli("crumbfs purge context/k; test -z \"$(grep -rl -e precious -e context/k .git/crumbfs)\"");
}

#[test]
fn a_server_whose_lock_is_held_refuses_a_builtins_write() {
    let server = Server::start();
    let p = project(&server.url);
    p.sh("echo old > context/k; crumbfs add One; echo alice > next");
    let rival = hold_write_lock(&p);
    p.refuses("echo new > context/k", "timed out");
    assert_eq!(p.read("context/k"), "old\n");
    // A heartbeat takes no lock.
    let renewed = || server.sql("SELECT renewed FROM crumbfs.claims");
    for heartbeat in ["crumbfs heartbeat --as alice", "crumbfs heartbeat 1", "touch tasks/1/owner"] {
        let before = renewed();
        p.sh(heartbeat);
        assert!(renewed() > before, "{heartbeat}");
    }
    drop(rival);
    assert_eq!(p.sh("echo new > context/k; cat context/k"), "new\n");
}

#[test]
fn a_statement_that_fails_after_it_was_sent_fails_its_save_and_no_other() {
    let server = Server::start();
    let p = project(&server.url);
    p.sh("echo old > context/k");
    server.sql("ALTER TABLE crumbfs.changes ADD CHECK (value <> 'poison')");
    p.cli_refuses("printf poison | crumbfs write context/k", 1, "the server refused");
    p.sh("mkdir tasks/1");
    p.refuses("printf poison > tasks/1/type", "Input/output error");
    let acknowledged = p.sh("for n in $(seq 40); do
             { printf poison | cat > context/bad$n 2>/dev/null && echo bad$n; } &
             { printf fine | cat > context/good$n 2>/dev/null && echo good$n; } &
         done; wait");
    let mut expected: Vec<&str> = acknowledged.lines().chain(["k"]).collect();
    expected.sort();
    assert_eq!((acknowledged.matches("good").count(), acknowledged.matches("bad").count()), (40, 0));
    assert_eq!(p.sh("LC_ALL=C ls context").lines().collect::<Vec<_>>(), expected);
    assert_eq!(p.sh("cat context/k; echo new > context/k; cat context/k"), "old\nnew\n");
}

#[test]
fn an_idle_mount_holds_no_snapshot_and_outlives_its_connections() {
    let server = Server::start();
    let p = project(&server.url);
    p.sh("echo one > context/k; cat context/k");
    let others = "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
    eventually("every transaction has ended", || {
        server.sql(&format!("SELECT count(*) {others} AND state <> 'idle'")) == "0"
    });
    for value in ["two", "three"] {
        server.sql(&format!("SELECT pg_terminate_backend(pid, 5000) {others}"));
        assert_eq!(p.sh(&format!("echo {value} > context/k; cat context/k")).trim(), value);
    }
}

#[test]
fn sslmode_is_honoured_and_a_password_is_never_shown() {
    let server = Server::start();
    let p = project(&server.url.replace("tester@", "tester:hunter2@"));
    let certificate = server.dir.path().join("data/server.crt");
    let with = |host: &str, options: &str| {
        format!("crumbfs stats --db 'postgres://tester:hunter2@{host}:{}/postgres?{options}'", server.port())
    };
    let trusting = |mode: &str| format!("sslmode={mode}&sslrootcert={}", certificate.display());
    for works in [
        with("127.0.0.1", "sslmode=require"),
        with("127.0.0.1", &trusting("verify-ca")),
        with("localhost", &trusting("verify-full")),
    ] {
        p.cli(&works);
    }
    for fails in [with("127.0.0.1", &trusting("verify-full")), with("localhost", "sslmode=verify-full")] {
        p.cli_refuses(&fails, 1, "certificate");
    }
    p.cli(&format!(
        "PGHOST=127.0.0.1 PGPORT={} PGUSER=tester PGDATABASE=postgres crumbfs stats --db postgres://",
        server.port()
    ));
    server.control("stop");
    let printed = p.cli("crumbfs doctor 2>&1 || true; crumbfs --help; cat /proc/self/mounts .git/crumbfs/store.log .crumbs/errors");
    assert!(printed.contains("cannot reach") && !printed.contains("hunter2"), "{printed}");
}

#[test]
fn export_and_import_move_a_store_to_a_server_and_back() {
    let (server, p) = (Server::start(), Project::empty());
    p.cli(r"crumbfs init; crumbfs add One --alias one; printf '\xff' | crumbfs write tasks/one/k; crumbfs remember Fact; crumbfs export a.jsonl");
    p.cli(&format!("export CRUMBFS_DB={}; crumbfs init; crumbfs import a.jsonl; crumbfs export b.jsonl; crumbfs purge tasks/1/k", server.url));
    p.cli(
        "export CRUMBFS_DB=back.db; crumbfs init; crumbfs import b.jsonl; crumbfs export - | cmp - a.jsonl",
    );
}

#[test]
fn the_mcp_server_ends_cleanly_with_a_connection_open() {
    let server = Server::start();
    let p = project(&server.url);
    let mut client = crate::mcp_client::McpClient::start(&p);
    client.call("todo_create", serde_json::json!({ "content": "One" })).unwrap();
    assert!(client.ends_cleanly());
}
