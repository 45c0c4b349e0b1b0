//! A full disk, a locked store and the limits: a clear refusal, the old value kept, and no restart needed.

use super::disk::Disk;
use crate::harness::{Project, eventually};
use crate::life::on_sqlite;

#[test]
#[ignore = "needs root"]
fn a_full_disk_refuses_saves_until_there_is_room() {
    let mut disk = Disk::new(16);
    disk.project.mount();
    let project = &disk.project;
    project.task(1, "Title");
    project.sh("echo old > tasks/1/progress; cat /dev/zero > $TOP/disk/filler || sync -f $TOP/disk; cat /dev/zero >> $TOP/disk/filler || true");
    project.refuses("seq 20000 > tasks/1/progress", "No space left");
    // A builtin ignores the result of `close`, so its `write` must fail.
    project.refuses("echo \"$(seq 20000)\" > tasks/1/progress", "No space left");
    project.refuses("seq 20000 | crumbfs write tasks/1/progress", "disk is full");
    assert_eq!(project.read("tasks/1/progress"), "old\n");
    assert!(project.read("errors").contains("disk is full"));
    project.cli_refuses("crumbfs doctor >&2", 1, "FAIL  saving");
    assert_eq!(
        project
            .sh("rm $TOP/disk/filler; sync -f $TOP/disk; echo new > tasks/1/progress; cat tasks/1/progress"),
        "new\n"
    );
    project.cli("crumbfs doctor >&2");
}

#[test]
fn a_locked_store_is_read_and_refuses_saves_until_it_is_free() {
    let project = on_sqlite();
    project.task(1, "Title");
    project.sh("echo old > tasks/1/progress");
    let rival = rusqlite::Connection::open(project.store()).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| project.refuses("/bin/echo new > tasks/1/progress", "timed out"));
        scope.spawn(|| project.refuses("echo new > tasks/1/progress", "timed out"));
        scope.spawn(|| project.refuses("echo paused > tasks/1/status", "timed out"));
        scope.spawn(|| project.refuses("crumbfs add More", "locked"));
        scope.spawn(|| project.cli_refuses("crumbfs doctor >&2", 1, "FAIL  saving"));
        assert_eq!(project.read("tasks/1/progress"), "old\n");
    });
    assert!(project.read("errors").contains("locked"));
    assert_eq!(project.read("tasks/1/progress"), "old\n");
    drop(rival);
    assert_eq!(project.sh("echo new > tasks/1/progress; cat tasks/1/progress"), "new\n");
}

/// A mount that dies if it takes more than 1 GiB for its data, thread stacks and buffers included.
fn under_a_memory_cap() -> Project {
    let project = Project::empty();
    project.cli("ulimit -d 1048576; crumbfs mount");
    project.task(1, "Title");
    project.sh("echo old > context/k");
    project
}

#[test]
fn a_file_takes_16_mib_and_not_a_byte_more() {
    let project = under_a_memory_cap();
    for script in [
        "cat /dev/zero > context/k",
        "head -c 16777213 /dev/zero >> context/k",
        "truncate -s 1T context/k",
        "echo x | dd of=context/k bs=1 seek=1T conv=notrunc",
        "yes > tasks/1/task.md",
    ] {
        project.refuses(script, "File too large");
    }
    project.refuses("ulimit -d 262144; crumbfs write context/k < /dev/zero", "16 MiB");
    assert_eq!(project.read("context/k"), "old\n");
    assert!(project.read("errors").contains("16 MiB"));
    assert_eq!(project.sh("head -c 16M /dev/zero > context/k; stat -c %s context/k"), "16777216\n");
}

#[test]
fn endless_front_matter_and_endless_fields_are_refused() {
    let project = under_a_memory_cap();
    project.refuses("{ echo ---; yes 'priority: 1'; } > tasks/1/task.md", "yes: ");
    for lines in [7_000, 50_000] {
        // A shell builtin, which notices only a refused `write`.
        project.refuses(
            &format!(
                "printf -- '---\\n%s\\n---\\nTitle\\n' \"$(seq -f 'k%g: value' {lines})\" > tasks/1/task.md"
            ),
            "printf: ",
        );
    }
    assert!(project.read("errors").contains("64 KiB"), "{}", project.read("errors"));
    for file in ["status", "owner", "estimate", "needs"] {
        project.refuses(&format!("yes > tasks/1/{file}"), "yes: ");
    }
    assert_eq!(project.sh("cat tasks/1/task.md tasks/1/status"), "Title\nopen\n");
}

#[test]
fn a_name_takes_255_bytes_and_not_one_more() {
    let project = under_a_memory_cap();
    let name = "n".repeat(255);
    assert_eq!(project.sh(&format!("echo v > context/{name}; cat context/{name}")), "v\n");
    for script in [
        format!("echo v > context/{name}n"),
        format!("echo v > memory/{name}n"),
        format!("mkdir tasks/{name}n"),
        format!("echo v > tasks/1/{name}"),
    ] {
        project.refuses(&script, "File name too long");
    }
}

#[test]
fn open_drafts_take_256_mib_in_all_and_give_it_back() {
    let project = under_a_memory_cap();
    let hog = "python3 -c \"import os
for n in range(40):
    try: os.write(os.open(f'context/big{n}', os.O_WRONLY | os.O_CREAT), bytes(15 << 20)) == 15 << 20 or 1 / 0
    except (OSError, ZeroDivisionError): print(n, flush=True); os.kill(os.getpid(), 9)\" || true";
    assert_eq!(project.sh(hog), "17\n");
    eventually("room", || project.run("head -c 16M /dev/zero > context/k").status.success());
    assert_eq!(project.sh("ls context"), "k\n");
    assert!(project.read("errors").contains("256 MiB"));
}

/// If the readers had to wait for a thread, the lock would be held until the writers had given up.
#[test]
fn any_number_of_writers_that_wait_for_the_lock_hold_up_no_reader() {
    let project = crate::life::on_sqlite();
    project.sh("echo old > context/k");
    let rival = rusqlite::Connection::open(project.store()).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    let files = Vec::from_iter(
        (0..60).map(|n| std::fs::File::create(project.root.join(format!("context/k{n}"))).unwrap()),
    );
    std::thread::scope(|scope| {
        for mut file in files {
            scope.spawn(move || std::io::Write::write_all(&mut file, b"new").unwrap());
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
        assert_eq!(std::fs::read(project.root.join("context/k")).unwrap(), b"old\n");
        rival.execute_batch("ROLLBACK").unwrap();
    });
    assert_eq!(project.sh("grep -l new context/* | wc -l"), "60\n");
}
