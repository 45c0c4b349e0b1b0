//! Names that only might be a tool's.

use super::*;

const NAMES: [&str; 7] =
    ["test.result1", "design.rev2024", "task.roadmap", "tmp_results", "sedentary", "plan.bak", "4913"];

#[test]
fn a_file_that_stays_becomes_a_key_or_a_memory() {
    for dir in ["tasks/1", "context", "memory"] {
        let rig = Rig::new();
        for path in NAMES.map(|name| format!("{dir}/{name}")) {
            let head = rig.f.head();
            rig.echo(1, ">", &path, "a").unwrap();
            assert_eq!((rig.f.get(&path), rig.f.head()), ("a".into(), head));
            let appender = rig.open(2, ">>", &path);
            rig.wait(2);
            rig.write(appender, 0, "b").unwrap();
            rig.finish(appender);
            assert_eq!((rig.f.get(&path), rig.f.ls(&format!(".history/{path}")).len()), ("ab".into(), 2));
        }
        assert_eq!(rig.f.look(|reader| reader.scratch_files()), []);
    }
}

#[test]
fn a_file_that_is_promptly_renamed_or_removed_leaves_no_trace() {
    let rig = Rig::new();
    let (dir, head) = (rig.dir("tasks/1"), rig.f.head());
    ["sedAb12Cd", "4913"]
        .iter()
        .for_each(|name| rig.echo(1, "x", &format!("tasks/1/{name}"), "new").unwrap());
    rig.wait(1);
    rig.vfs.rename(Thread(1), (&dir, "sedAb12Cd"), (&dir, "progress"), true).unwrap();
    rig.unlink(1, "4913").unwrap();
    rig.wait(5);
    assert_eq!((rig.f.head(), rig.f.get(PROGRESS)), (head + 1, "new".into()));
}

#[test]
fn a_rename_to_such_a_name_is_a_move_unless_it_names_a_backup() {
    let rig = Rig::new();
    let dir = rig.dir("tasks/1");
    for _ in 0..2 {
        rig.vfs.rename(Thread(1), (&dir, "progress"), (&dir, "progress.bak"), true).unwrap();
        rig.wait(3);
    }
    rig.vfs.rename(Thread(1), (&dir, "progress"), (&dir, "sedentary"), true).unwrap();
    assert_eq!(rig.f.ls("context"), ["task_#1_progress.bak", "task_#1_sedentary"]);
}

#[test]
fn such_files_survive_a_removal_at_any_moment_and_a_wipe() {
    for (pid, seconds) in [(1, 0), (0, 0), (1, 3)] {
        let rig = Rig::new();
        NAMES.iter().for_each(|name| rig.echo(5, ">", &format!("tasks/1/{name}"), name).unwrap());
        rig.wait(seconds);
        let (dir, names) = rig.list(pid, "tasks/1");
        names.iter().for_each(|name| rig.unlink(pid, name).unwrap());
        rig.vfs.close_dir(dir);
        rig.rmdir(pid).unwrap();
        assert_eq!(rig.f.ls(".history/tasks/1/sedentary").len(), 1);
        rig.f.restore("1").unwrap();
        assert_eq!(NAMES.map(|name| rig.f.get(&format!("tasks/1/{name}"))), NAMES);
        rig.list(9, "tasks");
        assert_eq!(rig.unlink(9, "sedentary").unwrap_err().kind, Kind::Forbidden);
    }
}

#[test]
fn one_that_an_earlier_release_kept_as_scratch_becomes_a_key_once_its_task_is_open() {
    let rig = Rig::new();
    rig.f.put("tasks/1/status", "done");
    for name in ["test.result1", "progress~"] {
        rig.f.change(|tx| tx.put_scratch("tasks/1", name, b"kept")).unwrap();
    }
    rig.wait(5);
    assert_eq!((rig.f.ls("context").len(), rig.f.get("tasks/1/test.result1")), (0, "kept".into()));
    rig.f.put("tasks/1/status", "open");
    rig.wait(1);
    assert_eq!(rig.f.ls("context"), ["task_#1_test.result1"]);
}

#[test]
fn a_slow_tools_temporary_file_still_edits_a_task_that_another_agent_holds() {
    let rig = Rig::new();
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    let (dir, path) = (rig.dir("tasks/1"), "tasks/1/tmp.Ab12Cd34Ef");
    rig.echo(1, "x", path, "").unwrap();
    rig.wait(3);
    rig.echo(1, ">", path, "New").unwrap();
    rig.vfs.rename(Thread(1), (&dir, "tmp.Ab12Cd34Ef"), (&dir, "task.md"), true).unwrap();
    assert_eq!((rig.f.get("tasks/1/task.md"), rig.f.bytes(path)), ("New".into(), None));
}

#[test]
fn one_whose_task_closes_at_once_is_in_the_history() {
    let rig = Rig::new();
    rig.echo(1, ">", "tasks/1/test.result1", "data").unwrap();
    rig.f.put("tasks/1/status", "done");
    assert_eq!(rig.f.get(&format!(".history/tasks/1/test.result1/{}", rig.f.head())), "data");
}
