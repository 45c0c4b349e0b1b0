//! Poolers, roles and schemas as hosted servers have them.

use std::process::{Child, Command};

use super::project;
use crate::harness::{Project, eventually};
use crate::server::Server;

struct Pooler(Child);

impl Pooler {
    fn start(server: &Server, mode: &str, size: u32) -> (Self, String) {
        let (mut script, dir) =
            (Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/postgres.sh")), server.dir.path());
        let pooler = Self(script.arg("pool").arg(dir).args([mode, &size.to_string()]).spawn().unwrap());
        eventually("the pooler's socket", || dir.join(".s.PGSQL.6432").exists());
        (pooler, format!("postgres://tester@/postgres?host={}&port=6432", dir.display()))
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn projects_behind_a_pooler_stay_apart_and_leave_nothing_in_its_sessions() {
    for (mode, size) in [("transaction", 1), ("transaction", 3), ("session", 60)] {
        let server = Server::start();
        let (_pooler, url) = Pooler::start(&server, mode, size);
        let temporary = format!("psql -X '{url}' -c 'CREATE TEMP TABLE tasks (id int)'");
        Project::empty().cli(&temporary);
        let projects = ["a", "b"].map(|schema| project(&format!("{url}&schema={schema}")));
        std::thread::scope(|scope| {
            for (p, name) in projects.iter().zip(["a", "b"]) {
                scope.spawn(move || {
                    p.sh(&format!(
                        "for writer in 1 2 3; do for n in $(seq 10); do
                            echo {name} >> context/k; crumbfs add T >&2; echo w$writer$n > next; cat roster >&2
                        done & done; wait; echo x > context/secret; crumbfs purge context/secret; crumbfs doctor"
                    ))
                });
            }
        });
        for (p, name) in projects.iter().zip(["a\n", "b\n"]) {
            assert_eq!(
                (p.read("context/k"), p.sh("cat tasks/*/owner | sort -u | wc -l")),
                (name.repeat(30), "30\n".into())
            );
        }
        let left = "SELECT (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'application_name'),
            (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_listening_channels())";
        assert_eq!(projects[0].cli(&format!("psql -XAt '{url}' -c \"{left}\"")), "0|0|0\n");
    }
}

#[test]
fn init_uses_a_schema_that_is_there_and_takes_over_no_table() {
    let (server, p) = (Server::start(), Project::empty());
    server.sql("CREATE ROLE agent LOGIN; CREATE SCHEMA ready AUTHORIZATION agent; CREATE TABLE public.customers (id int);
        CREATE SCHEMA app; CREATE TABLE app.sessions (id int)");
    let store = |role: &str, schema: &str| {
        format!("export CRUMBFS_DB='{}?schema={schema}'", server.url.replace("tester", role))
    };
    for store in [store("agent", "ready"), store("tester", "public")] {
        assert_eq!(p.cli(&format!("{store}; crumbfs init >&2; crumbfs init >&2; crumbfs add One")), "1\n");
    }
    p.cli_refuses(&format!("{}; crumbfs init", store("tester", "app")), 4, "already has sessions");
    p.cli_refuses(&format!("{}; crumbfs init", store("agent", "missing")), 2, "CREATE SCHEMA \"missing\"");
}

#[test]
fn a_purge_by_a_role_that_owns_nothing_says_what_is_left_to_do() {
    let (server, p) = (Server::start(), Project::empty());
    p.cli(&format!("export CRUMBFS_DB={}; crumbfs init; crumbfs context set k hunter2abc", server.url));
    server.sql("CREATE ROLE agent LOGIN; GRANT USAGE ON SCHEMA crumbfs TO agent; GRANT ALL ON ALL TABLES IN SCHEMA crumbfs TO agent");
    let files = || {
        server.sql("CHECKPOINT");
        p.cli(&format!("grep -rl hunter2abc {}/data/base || true", server.dir.path().display()))
    };
    let said = p.cli(&format!(
        "if crumbfs --db {} purge context/k 2>&1; then exit 1; fi",
        server.url.replace("tester", "agent")
    ));
    assert!(said.contains("stays in the server's files") && !files().is_empty(), "{said}");
    p.cli(&format!("CRUMBFS_DB={} {}", server.url, said.split('`').nth(1).unwrap()));
    assert_eq!(files(), "");
}

#[test]
fn a_purge_outwaits_an_older_snapshot_and_drops_the_planners_samples() {
    let server = Server::start();
    let p = project(&server.url);
    p.sh("echo hunter2abc > context/k; echo other > context/other");
    let files = format!(
        "psql -Xqc CHECKPOINT $CRUMBFS_DB; grep -rl hunter2abc {}/data/base || true",
        server.dir.path().display()
    );
    let hold = "psql -XAtq $CRUMBFS_DB -c 'BEGIN ISOLATION LEVEL REPEATABLE READ' -c \"SELECT 'held'\" -c 'SELECT pg_sleep(2)'";
    server.sql("ANALYZE");
    let reader = crate::tools::Background::start(&p, hold);
    reader.says("held");
    assert_eq!(p.cli(&format!("crumbfs purge context/k >&2; {files}")), "");

    // As in a store that an earlier release made.
    let samples = "SELECT count(*) FROM pg_stats WHERE schemaname = 'crumbfs' AND tablename = 'cells' AND attname = 'value'";
    server.sql("ALTER TABLE crumbfs.cells ALTER value SET STATISTICS -1; ANALYZE");
    assert_eq!(server.sql(samples), "1");
    p.cli("crumbfs purge context/other");
    assert_eq!(server.sql(&format!("ANALYZE; {samples}")).lines().last(), Some("0"));
}

#[test]
fn what_is_meant_for_a_server_never_becomes_a_file_and_an_unknown_option_is_named() {
    let p = Project::empty();
    for (db, cause) in [
        ("host=127.0.0.1 port=1 password=hunter2", "connection string"),
        ("Server = db; Password = hunter2", "connection string"),
        ("postgresql+psycopg://al:hunter2@127.0.0.1:1/db", "does not begin with postgres://"),
        ("jdbc:postgresql://127.0.0.1:1/db?password=hunter2", "does not begin with postgres://"),
        ("postgres:/al:hunter2@127.0.0.1:1/db", "does not begin with postgres://"),
        ("al:hunter2@127.0.0.1:1/db", "does not begin with postgres://"),
        ("Data Source=x;Pwd=hunter2", "connection string"),
        (" postgres://al:hunter2@127.0.0.1:1/db", "does not begin with postgres://"),
        ("postgres://al:hunter2@127.0.0.1:1/db?pgbouncer=true", "option pgbouncer is not supported"),
        ("postgres://al:hunter2@127.0.0.1:1/db?sslcrl=list", "option sslcrl is not supported"),
        ("postgres://al:hunter2@127.0.0.1:1/db?target_session_attrs=standby", "target_session_attrs"),
    ] {
        let said = p.cli(&format!(
            "for verb in init mount; do if crumbfs --db '{db}' $verb 2>&1; then exit 1; fi; done; ls -RA"
        ));
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
    p.cli_refuses(
        "PGREQUIREAUTH=md5 crumbfs --db postgres://127.0.0.1:1 init",
        2,
        "PGREQUIREAUTH is not supported",
    );
    p.cli_refuses("crumbfs --db user=al.db init", 2, "./");
    p.cli("crumbfs --db ./user=al.db init; crumbfs --db user=al.db add One");
}

#[test]
fn prepared_statements_are_kept_only_when_the_url_asks() {
    let server = Server::start();
    server.sql("ALTER SYSTEM SET log_statement = 'all'");
    server.sql("SELECT pg_reload_conf()");
    let has_prepared =
        || std::fs::read_to_string(server.dir.path().join("data/log")).unwrap().contains("execute s");
    for (options, prepares) in [("schema=plain", false), ("schema=prepared&prepare=on", true)] {
        let p = super::project(&format!("{}?{options}", server.url));
        p.sh("for n in 1 2 3; do crumbfs add T$n; echo a$n > next; echo step > tasks/$n/progress; rm -r tasks/$n; done");
        assert_eq!((p.json("crumbfs stats --json")["done"].as_u64(), has_prepared()), (Some(3), prepares));
    }
    let p = Project::empty();
    p.cli_refuses(&format!("crumbfs stats --db '{}?prepare=maybe'", server.url), 2, "prepare=on");
}

#[test]
fn a_database_that_is_not_utf8_is_refused() {
    let (server, p) = (Server::start(), Project::empty());
    for encoding in ["LATIN1", "SQL_ASCII"] {
        let name = encoding.to_lowercase();
        server.sql(&format!("CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0 LOCALE 'C'"));
        let url = format!("{}/{name}", server.url.rsplit_once('/').unwrap().0);
        p.cli_refuses(&format!("crumbfs init --db {url}"), 2, &format!("encoding is {encoding}"));
    }
}

#[test]
fn another_machines_lease_runs_out_after_the_servers_clock_is_set_back() {
    let (server, mut p) = (Server::start(), Project::empty());
    p.db = Some(format!("{}?schema=tasks", server.url));
    p.cli("crumbfs init; crumbfs config lease 1s; crumbfs config grace 0s; crumbfs add One; crumbfs claim 1 --as far");
    server.sql("UPDATE tasks.claims SET renewed = renewed + 86400000, uptime = NULL");
    p.mount();
    crate::harness::eventually("the lease runs out", || p.cli("crumbfs show 1").contains("have run out"));
}
