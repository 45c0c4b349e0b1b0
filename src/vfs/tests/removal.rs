//! Removing a task, and refusing a wipe.

use super::*;

#[test]
fn a_recursive_removal_is_one_commit_and_a_refused_one_is_none() {
    for pids in [[1, 2], [0, 0]] {
        check_recursive_removal(pids);
    }
}

fn check_recursive_removal(pids: [u32; 2]) {
    let rig = Rig::new();
    rig.f.put("tasks/1/notes", "n");
    rig.f.mkdir("tasks/2").unwrap();
    rig.f.put("tasks/2/parent", "1");
    for (pid, succeeds) in pids.into_iter().zip([false, true]) {
        let head = rig.f.head();
        rig.list(pid, "tasks/1").1.iter().for_each(|name| rig.unlink(pid, name).unwrap());
        assert_eq!((rig.list(pid, "tasks/1").1.len(), rig.f.get(PROGRESS)), (0, "old".into()));
        assert_eq!(rig.rmdir(pid).is_ok(), succeeds);
        rig.wait(3);
        assert_eq!(rig.f.head(), head + i64::from(succeeds));
        let _ = rig.f.remove("tasks/2");
    }
    assert_eq!(rig.f.get("archive/1/notes"), "n");
}

#[test]
fn a_removal_that_closes_the_directory_first_loses_nothing() {
    let rig = Rig::on(Fixture::with(&["---\nestimate: 1h\n---\nOne", "---\nparent: 1\n---\nTwo"]));
    ["notes", "progress", "k"].iter().for_each(|name| rig.f.put(&format!("tasks/1/{name}"), name));
    let before = rig.f.dump(&["tasks/1"]);
    for (pid, succeeds) in [(1, false), (0, false), (2, true)] {
        if succeeds {
            rig.f.remove("tasks/2").unwrap();
        }
        let (dir, names) = rig.list(pid, "tasks/1");
        rig.vfs.close_dir(dir);
        names.iter().for_each(|name| rig.unlink(pid, name).unwrap());
        assert_eq!(rig.rmdir(pid).is_ok(), succeeds);
        if succeeds {
            rig.f.restore("1").unwrap();
        }
        assert_eq!(rig.f.dump(&["tasks/1"]), before);
    }
}

#[test]
fn with_no_rmdir_only_the_unlinked_versions_of_keys_are_deleted() {
    let rig = Rig::new();
    rig.f.put("tasks/1/notes", "n");
    rig.f.put("tasks/1/k", "v");
    rig.list(1, "tasks/1").1.iter().for_each(|name| rig.unlink(1, name).unwrap());
    rig.f.put("tasks/1/k", "v");
    rig.wait(2);
    assert_eq!(rig.f.ls("tasks/1"), ["task.md", "status", "notes", "summary", "k"]);
    assert!(rig.f.get("errors").contains("crumbfs rm tasks/1/notes"));
}

#[test]
fn a_wipe_is_refused_until_two_seconds_after_its_last_attempt() {
    let rig = Rig::new();
    ["", "tasks"].into_iter().for_each(|dir| rig.vfs.close_dir(rig.list(1, dir).0));
    for _ in 0..3 {
        rig.wait(1);
        assert_eq!(
            (rig.unlink(1, "progress").unwrap_err().kind, rig.rmdir(1).is_err()),
            (Kind::Forbidden, true)
        );
    }
    rig.wait(2);
    rig.unlink(1, "progress").unwrap();
    assert_eq!(rig.rmdir(1).unwrap_err().kind, Kind::NotEmpty);
}
