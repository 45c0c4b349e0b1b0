//! Upgrading the stores of the first release, on both engines.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::frozen::{assert_whole, with_postgres_store, with_sqlite_store};
use crate::harness::{BINARY, Project, eventually};
use crate::server::Server;

const VERSIONS: &str = "SELECT (SELECT value FROM meta WHERE name = 'format') || '/' || \
                        coalesce((SELECT value FROM meta WHERE name = 'index'), 'none')";
const OLD: &str = "1/none";
const NEW: &str = "3/3";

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
fn killer(p: &Project) -> PathBuf {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/upgrades/kill_at.c");
    p.cli(&format!("cc -Wall -Wextra -Werror -shared -fPIC -o kill_at.so {source} -ldl"));
    p.top.join("kill_at.so")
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
    assert_eq!([query(&p.store(), VERSIONS), query(&backup_of(&p), VERSIONS)], [NEW, OLD]);
    assert_eq!((contents(&backup_of(&p)), p.cli("stat -c %a .git/crumbfs/*.bak")), (before, "600\n".into()));
    assert_eq!(
        p.json("crumbfs upgrade --json"),
        json!({ "from_format": 3, "to_format": 3, "index_rebuilt": false, "backup": null })
    );
    p.cli("crumbfs roster --db .git/crumbfs/store.db.format-1.bak");
    assert_eq!(query(&backup_of(&p), VERSIONS), OLD);
    assert!(p.cli("crumbfs write context/s x; crumbfs purge context/s").contains("store.db.format-1.bak"));
}

#[test]
fn an_upgraded_store_has_the_tables_of_a_new_one() {
    let (upgraded, new) = (with_sqlite_store(&first_release()), Project::empty());
    let tables = [upgraded, new].map(|p| {
        p.cli("crumbfs init");
        query(
            &p.store(),
            "SELECT group_concat(sql, char(10)) FROM (SELECT sql FROM sqlite_schema ORDER BY name)",
        )
    });
    assert_eq!(tables[0], tables[1]);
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
        let versions = query(&left, VERSIONS);
        assert!(
            [(OLD, &old), (NEW, &new)].contains(&(&versions, &contents(&left))),
            "step {step}: {versions}"
        );
        assert!(versions == OLD || backup_of(&p).exists(), "step {step}");
        p.cli("crumbfs doctor");
        assert_eq!(
            [query(&p.store(), VERSIONS), contents(&p.store()), contents(&backup_of(&p))],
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
            "SET search_path = crumbfs; BEGIN; SELECT FROM meta FOR UPDATE; {VERSIONS}; TABLE commits ORDER BY 1;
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
fn a_postgres_store_is_used_in_its_old_format_until_the_upgrade_command() {
    let server = Server::start();
    let p = with_postgres_store(&first_release(), &server);
    let versions = || server.sql(&VERSIONS.replace("meta", "crumbfs.meta"));
    let due = |id: usize| {
        p.json("crumbfs list --json").as_array().unwrap().iter().find(|task| task["id"] == id).unwrap()["due"]
            .clone()
    };
    assert!(p.cli("crumbfs mount; crumbfs add New; crumbfs doctor").contains("fix: run `crumbfs upgrade`"));
    assert!(p.cli("crumbfs edit signing --due 2099-02-01 2>&1").contains("fix: run `crumbfs upgrade`"));
    p.cli(r"printf -- '---\ndue: soon\n---\nVague\n' | crumbfs write tasks/vague/task.md");
    assert_eq!(p.cli("crumbfs errors | grep -c task.md"), "1\n");
    assert!(p.cli("crumbfs show dated").contains("\ndue: 2099-01-31\n"));
    // The first release could not read any other outcome.
    assert_eq!(
        (versions(), server.sql("SELECT DISTINCT outcome FROM crumbfs.problems")),
        (OLD.into(), "refused".into())
    );

    assert_eq!(p.json("crumbfs upgrade --json")["from_format"], 1);
    assert_eq!(
        (versions(), due(2), due(4), due(5)),
        (NEW.into(), json!("2099-02-01"), json!("2099-01-31"), json!(null))
    );
    assert_eq!(p.sh("echo v > context/k; cat context/k; crumbfs doctor | grep -cv ^ok || true"), "v\n0\n");
    assert_eq!(p.json("crumbfs show signing --json")["claim"]["name"], "Zoë");
}

#[test]
fn an_older_index_is_rebuilt_from_the_log_with_no_change_of_format() {
    let p = Project::empty();
    p.cli("crumbfs init; crumbfs add One --due 2099-01-31; crumbfs add Two --needs 1");
    let before = p.cli("crumbfs list --json");
    execute(&p, "UPDATE meta SET value = '1' WHERE name = 'index'; DELETE FROM tasks; DELETE FROM links");
    assert_eq!((p.cli("crumbfs list --json"), p.cli("ls .git/crumbfs")), (before, "store.db\n".into()));
    execute(&p, "UPDATE meta SET value = '99' WHERE name = 'index'");
    p.cli("crumbfs add Three");
    assert_eq!(query(&p.store(), VERSIONS), "3/99");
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
fn an_old_store_that_cannot_be_upgraded_is_read_as_it_is() {
    let mut p = with_sqlite_store(&first_release());
    let sandboxed = p.cli("unshare -rm sh -c 'mount -o bind,ro .git .git && crumbfs roster' 2>&1");
    p.mount_with(&["--read-only"]);
    assert_eq!((p.read("roster"), query(&p.store(), VERSIONS)), (sandboxed, OLD.into()));
    // Something is in the backup's way.
    assert!(
        p.cli("mkdir .git/crumbfs/store.db.format-1.bak; crumbfs add New 2>&1").contains("was not upgraded")
    );
    assert_eq!(query(&p.store(), VERSIONS), OLD);
    p.cli_refuses("crumbfs upgrade", 1, "store.db.format-1.bak");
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
        assert_eq!((p.read(".format"), p.read("context/k")), ("3\n".into(), "v\n".into()));
    }
}

#[test]
fn a_mount_refuses_writes_once_its_store_is_newer_and_still_says_which_format_it_has() {
    let p = crate::life::on_sqlite();
    execute(&p, "UPDATE meta SET value = '99' WHERE name = 'format'");
    p.refuses("echo v > context/k", "Input/output error");
    assert!(
        p.read("errors").contains("upgrade crumbfs") && p.read(".format") == "3\n",
        "{}",
        p.read("errors")
    );
}
