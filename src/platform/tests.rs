//! What every system's part must do.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::*;
use crate::model::session::machine::Process;

fn eventually(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    condition()
}

#[test]
fn a_child_is_below_this_process_and_is_dead_once_its_group_is_killed() {
    let mut command = programs::named(if cfg!(windows) { "cmd" } else { "sh" });
    programs::in_own_group(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "echo running").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let line = processes::ancestors(child.id(), &[]);
    assert_eq!((line[0].pid, &line[1]), (child.id(), &processes::ancestors(std::process::id(), &[])[0]));
    assert_eq!(processes::above_this_one(), line[2..]);
    assert_eq!(processes::ancestors(child.id(), &[&line[1]]).len(), 2);

    assert!(ThisMachine.id().shares_processes_with(ThisMachine.id()) && !ThisMachine.has_died(&line[0]));
    assert!(
        ThisMachine.has_died(&Process { started: line[0].started - 1, ..line[0].clone() }),
        "its id was reused"
    );
    programs::kill_group(child.id());
    assert!(eventually(|| ThisMachine.has_died(&line[0])), "before it is waited for");
    assert_ne!(programs::exit_code(child.wait().unwrap()), 0);
    drop(child);
    assert!(ThisMachine.has_died(&line[0]) && !ThisMachine.has_died(&line[1]));
}

#[test]
fn the_machine_has_a_name_and_booted_in_the_past() {
    let since = jiff::Timestamp::now().as_millisecond() - ThisMachine.booted_at().0;
    assert!(!host_name().is_empty() && ThisMachine.id().name.starts_with(&host_name()));
    assert!(since > 0 && uptime().is_none_or(|awake| (1..since + 2000).contains(&awake.millis)), "{since}");
}

#[test]
fn only_a_folder_of_this_system_can_have_vanished() {
    let folder = tempfile::tempdir().unwrap();
    let has_vanished = |path: &Path| ThisMachine.has_vanished(path.to_str().unwrap());
    assert!(!has_vanished(folder.path()) && has_vanished(&folder.path().join("gone")));
    assert!(!has_vanished(Path::new(if cfg!(windows) { "/home/al/gone" } else { r"C:\Users\al\gone" })));
}

#[test]
fn a_lock_excludes_another_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file.txt");
    std::fs::write(&file, "text").unwrap();
    for path in [folder.path(), &file] {
        let is_held = AtomicBool::new(false);
        let take_turns = || {
            for _ in 0..20 {
                let _lock = files::Lock::wait_for(path).unwrap();
                assert!(!is_held.swap(true, Ordering::SeqCst));
                assert_eq!(std::fs::read(&file).unwrap(), b"text");
                is_held.store(false, Ordering::SeqCst);
            }
        };
        std::thread::scope(|scope| [(); 3].map(|()| drop(scope.spawn(take_turns))));
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_file_keeps_its_identity_until_it_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (file, moved) = (folder.path().join("file"), folder.path().join("moved"));
    let write =
        |path, existing| write_whole(path, existing, |_| Ok(())).map(|()| file_identity(path).unwrap());
    let first = write(&file, Existing::Refuse).unwrap();
    std::fs::rename(&file, &moved).unwrap();
    assert_eq!(file_identity(&moved).unwrap(), first);
    assert!(write(&moved, Existing::Refuse).is_err());
    assert_ne!(write(&moved, Existing::Replace).unwrap(), first);
    assert_eq!(shared_filesystem(&file), None);
}

#[test]
fn a_script_ends_at_its_first_line_that_fails() {
    let run = |script| programs::shell(script).output().unwrap();
    let (passed, failed) = (run("echo one\necho two"), run("exit 3\necho two"));
    assert!(
        passed.status.success()
            && String::from_utf8_lossy(&passed.stdout).split_whitespace().eq(["one", "two"])
    );
    assert_eq!((programs::exit_code(failed.status), failed.stdout.len()), (3, 0));
}

#[test]
fn a_path_has_one_spelling() {
    let folder = tempfile::tempdir().unwrap();
    let top = paths::canonical(folder.path()).unwrap().join("Top");
    std::fs::create_dir(&top).unwrap();
    let resolved = |path: &str| paths::resolve(&folder.path().join(path)).into_os_string();
    assert_eq!(resolved("Top/missing/../.crumbs/x"), top.join(".crumbs").join("x").into_os_string());
    assert_eq!(resolved("TOP") == top.as_os_str(), folder.path().join("TOP").exists());
    assert_eq!(paths::with_slashes(&Path::new("src").join("a.rs")), "src/a.rs");
    assert_eq!(paths::from_host("/c:/app"), Path::new(if cfg!(windows) { r"C:\app" } else { "/c:/app" }));
    assert_eq!(paths::from_host("/home/app"), Path::new("/home/app"));
}
