//! A purge finishes beside busy agents, and says so only when it has.

use crate::harness::Project;

const ON_DISK: &str = "grep -rl Zebra9 .git/crumbfs || true";

fn on_sqlite() -> Project {
    let mut p = Project::empty();
    p.mount();
    p
}

#[test]
fn every_purge_succeeds_beside_busy_writers_and_readers() {
    let p = on_sqlite();
    p.task(1, "One");
    let left = p.cli(&format!(
        "trap 'touch ../stop; wait' EXIT
        for n in 1 2 3 4; do
            (until test -e ../stop; do /bin/echo $RANDOM > .crumbs/context/busy$n || touch ../refused; done) &
        done
        (until test -e ../stop; do cat .crumbs/log .crumbs/roster > /dev/null; done) &
        for n in $(seq 12); do echo Zebra9 > .crumbs/context/key; crumbfs purge context/key >&2; {ON_DISK}; done
        test ! -e ../refused"
    ));
    assert_eq!(left, "");
}

#[test]
fn a_purge_that_a_reader_held_up_says_so_and_is_finished_by_the_same_command() {
    let p = on_sqlite();
    p.sh("echo Zebra9 > context/key");
    let reader = rusqlite::Connection::open(p.store()).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM commits").unwrap();
    p.cli_refuses("crumbfs purge context/key", 1, "still in the store's files");
    assert!(p.cli("crumbfs doctor || echo failed").contains("FAIL  purge"));
    drop(reader);
    assert_ne!(p.cli(ON_DISK), "");
    assert!(p.cli("crumbfs purge context/key").contains("now has"));
    assert_eq!(p.cli(&format!("crumbfs doctor > /dev/null; {ON_DISK}")), "");
    p.cli_refuses("crumbfs purge context/key", 3, "there is no");
}
