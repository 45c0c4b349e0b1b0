//! The command line.

use std::path::Path;

use crate::project::{BINARY, Project, assert_has, succeeded};

#[test]
fn a_resume_with_no_mount_names_commands_that_work() {
    let p = Project::with_tasks(&["Add request signing"]);
    p.run(&["claim", "1", "--as", "al"]);
    let advice = || p.run(&["resume"]).lines().find(|line| line.starts_with("Recovery")).unwrap().to_owned();
    let start = "Recovery: start: read `crumbfs cat tasks/1/task.md`, plan, run `crumbfs write tasks/1/progress TEXT`.";
    assert_eq!(advice(), start);
    p.run(&["write", Path::new("tasks").join("1").join("progress").to_str().unwrap(), "DONE: all of it"]);
    assert_has(&advice(), &["Recovery: finish", "then `crumbfs done 1`."]);
    assert!(!p.run(&["resume"]).contains(".crumbs") && !p.run(&["cat", "README.md"]).contains(".crumbs"));
    assert_has(&p.run(&["done", "1"]), &["Add request signing"]);
}

#[test]
fn text_and_bytes_come_back_as_they_went_in() {
    let p = Project::with_tasks(&["Größe ✓ 日本語 \"quoted\" 100%"]);
    assert_has(&p.run(&["roster"]), &["«#1» ○ Größe ✓ 日本語 \"quoted\" 100%"]);
    let bytes = b"a\r\nb\n\x1a\xff\0";
    succeeded(p.pipe(bytes, &["write", "context/Key"]));
    p.run(&["write", "context/key", "other"]);
    assert_eq!(p.pipe(&[], &["cat", "context/Key"]).stdout, bytes);
    succeeded(p.pipe("\u{feff}1h 30m\r\n".as_bytes(), &["write", "tasks/1/estimate"]));
    assert_has(&p.run(&["roster"]), &["est 1h 30m"]);
}

#[test]
fn a_work_tree_is_the_same_however_its_path_is_spelled() {
    let p = Project::with_tasks(&["One"]);
    p.write("src/a.rs", "");
    p.run(&["claim", "1", "--as", "al"]);
    let top = p.top.to_str().unwrap();
    let spellings = [format!("{top}/src/.."), top.replace('\\', "/"), top.replace("My Café", "my café")];
    for spelling in spellings.iter().filter(|spelling| Path::new(spelling).exists()) {
        p.run(&["-C", spelling, "write", "tasks/1/progress", "NOW: here"]);
    }
    p.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
    p.git(&["worktree", "add", "-q", "../other"]);
    p.refuses(&["-C", "../other", "write", "tasks/1/progress", "NOW: there"], 4, "held by al");
}

#[test]
fn of_processes_that_race_one_makes_the_store_and_each_task_is_claimed_once() {
    let p = Project::empty();
    let at_once = |arguments: &dyn Fn(usize) -> String| {
        let started =
            [0, 1, 2, 3, 4, 5].map(|n| p.command(BINARY).args(arguments(n).split(' ')).spawn().unwrap());
        let mut printed = started.map(|child| succeeded(child.wait_with_output().unwrap()));
        printed.sort();
        printed
    };
    assert_eq!(at_once(&|_| "init".into()).iter().filter(|printed| printed.starts_with("Made")).count(), 1);
    let numbers = ["1\n", "2\n", "3\n", "4\n", "5\n", "6\n"];
    assert_eq!(at_once(&|n| format!("add Task {n}")), numbers);
    assert_eq!(at_once(&|n| format!("claim --next --as w{n}")), numbers);
}

#[test]
fn verify_hold_and_edit_run_other_programs() {
    let p = Project::with_tasks(&["One"]);
    p.write("src/a.rs", "one");
    p.run(&["config", "done-needs", "verify"]);
    p.run(&["claim", "1", "--as", "al"]);
    p.run(&["edit", "1", "--verify", "exit 3"]);
    p.refuses(&["verify", "1"], 3, "failed with exit code 3");
    p.run(&["edit", "1", "--verify", "crumbfs roster && echo fine"]);
    assert_has(&p.run(&["verify", "1"]), &["One", "fine"]);
    p.write("src/a.rs", "two");
    p.refuses(&["done", "1"], 4, "crumbfs verify 1");
    p.refuses(&["hold", "1", "--", "crumbfs", "show", "9"], 3, "9");
    succeeded(p.command(BINARY).args(["edit", "1"]).env("VISUAL", "echo Edited>>").output().unwrap());
    assert_has(&p.run(&["cat", "tasks/1/task.md"]), &["One", "Edited"]);
}
