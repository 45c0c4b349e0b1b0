//! Upgrading the stores of earlier releases, on both engines.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::frozen::{assert_whole, releases, with_postgres_store, with_sqlite_store};
use crate::harness::{BINARY, Project, eventually};
use crate::server::Server;

const FORMAT: &str = "SELECT 'format ' || value FROM meta WHERE name = 'format'";
const OLD: &str = "format 1";
const NEW: &str = "format 4";

fn first_release() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen/1")
}

fn query(file: &Path, select: &str) -> String {
    rusqlite::Connection::open(file).unwrap().query_row(select, [], |row| row.get(0)).unwrap()
}

fn execute(p: &Project, statements: &str) {
    rusqlite::Connection::open(p.store()).unwrap().execute_batch(statements).unwrap();
}

/// Every row of the log, of the current values and of the index, as one text.
fn contents(file: &Path) -> String {
    query(
        file,
        "SELECT (SELECT group_concat(id) FROM commits) || (SELECT group_concat(name || hex(value)) FROM changes) ||
                (SELECT group_concat(name || hex(value)) FROM cells) || (SELECT group_concat(card) FROM tasks)",
    )
}

fn backup_of(p: &Project) -> PathBuf {
    p.top.join(".git/crumbfs/store.db.format-1.bak")
}

/// A library that kills a process at the call that `KILL_AT` numbers.
pub fn killer(p: &Project) -> PathBuf {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/kill_at.c");
    p.cli(&format!("cc -Wall -Wextra -Werror -shared -fPIC -o ../kill_at.so {source} -ldl"));
    p.top.with_file_name("kill_at.so")
}

/// Runs an upgrade that is killed at this step. Returns `false` if it has fewer steps, and so finished.
fn kill_upgrade(p: &Project, killer: &Path, step: usize) -> bool {
    let mut upgrade = p.command(BINARY);
    let status = upgrade
        .arg("upgrade")
        .env("LD_PRELOAD", killer)
        .env("KILL_AT", step.to_string())
        .output()
        .unwrap()
        .status;
    assert!(status.success() || status.signal() == Some(9), "{status}");
    !status.success()
}

#[test]
fn the_first_command_backs_a_sqlite_store_up_and_upgrades_it_once() {
    let p = with_sqlite_store(&first_release());
    let before = contents(&p.store());
    let notices = p.cli("for n in 1 2 3 4; do crumbfs roster 2>&1 >/dev/null & done; wait");
    assert!(notices.lines().count() == 1 && notices.contains(backup_of(&p).to_str().unwrap()), "{notices}");
    assert_eq!([query(&p.store(), FORMAT), query(&backup_of(&p), FORMAT)], [NEW, OLD]);
    assert_eq!((contents(&backup_of(&p)), p.cli("stat -c %a .git/crumbfs/*.bak")), (before, "600\n".into()));
    assert_eq!(
        p.json("crumbfs upgrade --json"),
        json!({ "from_format": 4, "to_format": 4, "index_rebuilt": false, "backup": null })
    );
    assert_eq!(p.cli("crumbfs ready --db .git/crumbfs/store.db.format-1.bak"), p.cli("crumbfs ready"));
    p.cli_refuses("crumbfs add New --db .git/crumbfs/store.db.format-1.bak", 2, "can only be read");
    assert_eq!(query(&backup_of(&p), FORMAT), OLD);
    assert!(p.cli("crumbfs write context/s x; crumbfs purge context/s").contains("store.db.format-1.bak"));
}

#[test]
fn an_upgraded_store_has_the_tables_of_a_new_one() {
    let tables = |p: Project| {
        p.cli("crumbfs init");
        query(
            &p.store(),
            "SELECT group_concat(sql, char(10)) FROM (SELECT sql FROM sqlite_schema ORDER BY name)",
        )
    };
    for release in releases() {
        assert_eq!(tables(with_sqlite_store(&release)), tables(Project::empty()));
    }
}

#[test]
fn an_upgrade_keeps_each_lease_its_session_and_what_each_name_claimed_last() {
    let p = with_sqlite_store(&first_release().with_file_name("3"));
    let held = "(SELECT min(task) FROM leases)";
    let holder =
        |key: &str| format!("(SELECT card ->> '$.state.holder.{key}' FROM tasks WHERE number = {held})");
    let (top, since) = (
        p.top.canonicalize().unwrap(),
        format!("CAST(round(1000 * unixepoch({}, 'subsec')) AS INTEGER)", holder("since")),
    );
    execute(
        &p,
        &format!(
            r#"UPDATE leases SET renewed = 1700000000000, uptime = NULL;
               INSERT INTO sessions VALUES ('claude-dead', 'claude:x', 'gone', '', '', 0, '{{"name":"claude-dead","liveness":"gone"}}');
               REPLACE INTO session_claims VALUES ({held}, {since}, 'claude-dead', 1);
               REPLACE INTO claimants VALUES ('carol', '{}', 1)"#,
            top.display()
        ),
    );
    let task = query(&p.store(), &format!("SELECT '' || {held}"));
    let claim = &p.json(&format!("crumbfs show {task} --json"))["claim"];
    assert_eq!((&claim["session"], &claim["gone"]), (&json!("claude-dead"), &json!(true)));
    assert!(claim["lease_expires"].as_str().unwrap().starts_with("2023-11-14T2"), "{claim}");
    assert_eq!(p.json("crumbfs show @carol --json")["id"], 1);
}

#[test]
fn a_sqlite_upgrade_that_is_killed_at_any_step_leaves_the_old_store_or_the_new_one() {
    let mut finished = with_sqlite_store(&first_release());
    let (killer, old) = (killer(&finished), contents(&finished.store()));
    finished.cli("crumbfs upgrade");
    let (new, mut outcomes) = (contents(&finished.store()), Vec::new());
    for step in 1.. {
        let p = with_sqlite_store(&first_release());
        if !kill_upgrade(&p, &killer, step) {
            break;
        }
        // A copy is examined, so that the next command meets the files just as the kill left them.
        p.cli("cp -r .git/crumbfs left");
        let left = p.top.join("left/store.db");
        let versions = query(&left, FORMAT);
        assert!(
            [(OLD, &old), (NEW, &new)].contains(&(&versions, &contents(&left))),
            "step {step}: {versions}"
        );
        assert!(versions == OLD || backup_of(&p).exists(), "step {step}");
        p.cli("crumbfs doctor");
        assert_eq!(
            [query(&p.store(), FORMAT), contents(&p.store()), contents(&backup_of(&p))],
            [NEW, &new, &old]
        );
        assert_eq!(p.cli("ls -A .git/crumbfs"), "store.db\nstore.db.format-1.bak\n", "step {step}");
        outcomes.push(versions);
    }
    println!("{} kills", outcomes.len());
    assert!(
        outcomes.len() > 50 && outcomes.contains(&OLD.into()) && outcomes.contains(&NEW.into()),
        "{outcomes:?}"
    );
    assert_whole(&mut finished, &first_release().join("tree.txt"));
}

#[test]
fn a_postgres_upgrade_that_is_killed_at_any_step_leaves_the_old_store_or_the_new_one() {
    let server = Server::start();
    let mut p = with_postgres_store(&first_release(), &server);
    p.db = Some(format!("{}?sslmode=disable", server.url));
    // Taking the write lock first waits for the killed transaction to end.
    let snapshot = || {
        server.sql(&format!(
            "SET search_path = crumbfs; BEGIN; SELECT FROM meta FOR UPDATE; {FORMAT}; TABLE commits ORDER BY 1;
             TABLE changes ORDER BY 1; TABLE cells ORDER BY 1, 2, 3; TABLE tasks ORDER BY 1; TABLE links ORDER BY 1, 2, 3; END"
        ))
    };
    let (killer, old) = (killer(&p), snapshot());
    let mut kills = 0;
    while kill_upgrade(&p, &killer, kills + 1) && snapshot() == old {
        kills += 1;
    }
    println!("{kills} kills");
    let new = snapshot();
    assert!(kills > 50 && old.contains(OLD) && new.contains(NEW), "{kills}");
    with_postgres_store(&first_release(), &server).cli("crumbfs upgrade");
    assert_eq!(snapshot(), new);
    assert_whole(&mut p, &first_release().join("postgres.txt"));
}

#[test]
fn a_postgres_store_is_refused_until_the_upgrade_command() {
    let server = Server::start();
    let p = with_postgres_store(&first_release(), &server);
    for command in ["crumbfs list", "crumbfs add New", "crumbfs mount"] {
        p.cli_refuses(command, 1, "run `crumbfs upgrade`");
    }
    assert!(p.cli("echo {} | crumbfs hook start claude").contains("run `crumbfs upgrade`"));
    assert_eq!(server.sql(&FORMAT.replace("meta", "crumbfs.meta")), OLD);

    assert_eq!(p.json("crumbfs upgrade --json")["from_format"], 1);
    assert_eq!(p.json("crumbfs show dated --json")["due"], "2099-01-31");
    assert_eq!(p.json("crumbfs show signing --json")["claim"]["name"], "Zoë");
    let findings = p.cli("crumbfs mount > /dev/null; echo v > .crumbs/context/k; crumbfs doctor");
    assert!(findings.lines().all(|line| line.starts_with("ok")), "{findings}");
}

#[test]
fn doctor_finds_a_wrong_queue_and_rebuilds_it() {
    for damage in ["DELETE FROM queue", "UPDATE queue SET ready_from = 0", "UPDATE queue_totals SET open = 9"]
    {
        let p = Project::empty();
        let before =
            p.cli("crumbfs init; crumbfs add One; crumbfs add Two --needs 1; crumbfs stats; crumbfs ready");
        execute(&p, damage);
        assert!(p.cli("crumbfs doctor || true").contains("doctor --rebuild"), "{damage}");
        assert!(
            before.ends_with(&p.cli("crumbfs doctor --rebuild > /dev/null; crumbfs stats; crumbfs ready"))
        );
    }
}

#[test]
fn a_format_that_is_too_old_is_not_called_damaged() {
    let p = with_sqlite_store(&first_release());
    execute(&p, "UPDATE meta SET value = '0' WHERE name = 'format'");
    p.cli_refuses("crumbfs roster", 1, "older than format 1");
}

#[test]
fn an_old_store_that_cannot_be_upgraded_is_read_through_a_copy() {
    let mut p = with_sqlite_store(&first_release());
    let sandboxed = p.cli("unshare -rm sh -c 'mount -o bind,ro .git .git && crumbfs roster' 2>&1");
    p.cli("crumbfs setup --dry-run");
    p.mount_with(&["--read-only"]);
    assert_eq!((p.read("roster"), query(&p.store(), FORMAT)), (sandboxed.clone(), OLD.into()));
    // Something is in the backup's way.
    p.cli("crumbfs unmount; mkdir .git/crumbfs/store.db.format-1.bak");
    assert_eq!(p.cli("crumbfs roster"), sandboxed);
    for command in ["crumbfs add New", "crumbfs upgrade"] {
        p.cli_refuses(command, 1, "store.db.format-1.bak");
    }
    assert_eq!(query(&p.store(), FORMAT), OLD);
}

#[test]
fn a_store_in_which_the_first_release_ran_out_of_ids_works_again() {
    let p = with_sqlite_store(&first_release());
    execute(
        &p,
        "UPDATE commits SET id = '80000000000000000123456789abcdef' WHERE seq = (SELECT max(seq) FROM commits)",
    );
    p.cli(
        "crumbfs add New; crumbfs resume; crumbfs doctor; crumbfs export all.jsonl; crumbfs init --db new.db",
    );
    p.cli_refuses("crumbfs import all.jsonl --db new.db", 2, "--renumber");
    assert!(
        p.cli("export CRUMBFS_DB=new.db; crumbfs import all.jsonl --renumber; crumbfs roster")
            .contains("○ New")
    );
}

/// Imitates a mount of the first release: it answers, and has no `.format`.
struct OldMount;

impl fuser::Filesystem for OldMount {
    fn lookup(&self, _: &fuser::Request, _: fuser::INodeNo, _: &OsStr, reply: fuser::ReplyEntry) {
        reply.error(fuser::Errno::ENOENT);
    }
}

#[test]
fn whatever_upgrades_the_store_replaces_a_mount_of_the_first_release_and_so_do_the_hooks() {
    // As if another machine had upgraded it.
    const UPGRADED: &str = "crumbfs init --db new.db; mv new.db .git/crumbfs/store.db";
    for replace in [
        "crumbfs mount",
        "crumbfs list",
        "crumbfs upgrade",
        "echo {} | crumbfs hook start claude",
        &format!("{UPGRADED}; crumbfs mount"),
        &format!("{UPGRADED}; echo {{}} | crumbfs hook tool claude"),
    ] {
        let p = with_sqlite_store(&first_release());
        std::fs::create_dir(&p.root).unwrap();
        let mut config = fuser::Config::default();
        let source = fuser::MountOption::FSName(p.store().display().to_string());
        config.mount_options = vec![source, fuser::MountOption::CUSTOM("subtype=crumbfs".into())];
        let old = fuser::Session::new(OldMount, &p.root, &config).unwrap();
        let old = std::thread::spawn(|| old.run());
        p.cli(replace);
        eventually(replace, || {
            old.is_finished() && p.run_in(&p.top, "echo v > .crumbs/context/k").status.success()
        });
        assert_eq!((p.read(".format"), p.read("context/k")), ("4\n".into(), "v\n".into()));
    }
}

#[test]
fn a_mount_refuses_writes_once_its_store_is_newer_and_still_says_which_format_it_has() {
    let p = crate::life::on_sqlite();
    execute(&p, "UPDATE meta SET value = '99' WHERE name = 'format'");
    p.refuses("echo v > context/k", "Input/output error");
    assert!(
        p.read("errors").contains("upgrade crumbfs") && p.read(".format") == "4\n",
        "{}",
        p.read("errors")
    );
}
