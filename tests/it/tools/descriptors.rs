//! Descriptors that are shared, inherited, kept open or orphaned.

use std::fs::{self, File};
use std::io::Write;

use super::Background;
use crate::harness::{Project, eventually};

#[test]
fn an_opener_may_exec_with_a_dirty_close_on_exec_descriptor() {
    let project = Project::mounted();
    let script = |n, before| {
        format!(
            "python3 -c \"import os, threading, time\nfd = os.open('context/k', os.O_WRONLY | os.O_CREAT | os.O_TRUNC)\n\
             os.write(fd, b'{n}')\n{before}\nos.execv('/bin/true', ['true'])\""
        )
    };
    for (n, before) in ["", "threading.Thread(target=time.sleep, args=[9]).start()"].iter().enumerate() {
        project.sh(&script(n, before));
        // Nothing can be learnt of a process in `execve`, so this save waits for the kernel's release.
        eventually("the save", || {
            fs::read_to_string(project.root.join("context/k")).ok() == Some(n.to_string())
        });
    }
}

#[test]
fn threads_of_one_process_append_without_loss() {
    let project = Project::mounted();
    let path = &project.root.join("context/shared");
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                for n in 0..25 {
                    let line = format!("{thread}-{n}\n");
                    File::options()
                        .append(true)
                        .create(true)
                        .open(path)
                        .unwrap()
                        .write_all(line.as_bytes())
                        .unwrap();
                }
            });
        }
    });
    // A sibling test's child may hold a copy of a descriptor between its fork and its exec.
    eventually("all 200 lines", || project.read("context/shared").lines().count() == 200);
    assert_eq!(project.sh("sort -u context/shared | wc -l"), "200\n");
}

#[test]
fn each_threads_append_is_stored_when_its_close_returns() {
    let project = Project::mounted();
    let late = project.sh(r#"python3 - <<'END'
import threading
def work(t):
    for n in range(40):
        with open('context/shared', 'a') as f: f.write(f'<{t}-{n}>\n')
        if f'<{t}-{n}>' not in open('context/shared').read(): print(t, n)
for t in range(8): threading.Thread(target=work, args=[t]).start()
END"#);
    assert_eq!(late, "");
    assert_eq!(project.read("context/shared").lines().count(), 320);
}

#[test]
fn processes_append_without_loss() {
    let project = Project::mounted();
    project.task(1, "Title");
    project.sh("for w in {1..8}; do for n in {1..20}; do echo $w-$n >> tasks/1/notes; done & done; wait");
    assert_eq!(project.sh("wc -l < tasks/1/notes; sort -u tasks/1/notes | wc -l"), "160\n160\n");
}

#[test]
fn an_appender_that_stays_open_commits_only_whole_lines() {
    let project = Project::mounted();
    let _writer = Background::start(&project, "exec 3>> .crumbs/context/k; printf 'one\\ntw' >&3; read");
    eventually("the line", || fs::read(project.root.join("context/k")).is_ok());
    assert_eq!(project.read("context/k"), "one\n");
}

#[test]
fn a_killed_writer_leaves_the_old_value_and_is_named_in_errors() {
    let project = Project::mounted();
    let writers = [
        "bash -c '{ echo half; kill -9 $$; } > progress'",
        "bash -c '{ echo half; kill -TERM $$; } > progress'",
        "{ bash -c 'echo half; kill -9 $$'; } > progress",
        "python3 -c 'import os; f = open(\"progress\", \"w\"); f.write(\"half\"); f.flush(); os.abort()'",
        "node -e 'fs.promises.open(\"progress\", \"w\").then(async f => { await f.write(\"half\"); process.kill(process.pid, 9) })'",
    ];
    for (writer, number) in writers.iter().zip(1..) {
        project.task(number, "Title");
        project.sh(&format!("ulimit -c 0; cd tasks/{number}; echo whole > progress; {writer} || true"));
        eventually(writer, || project.read("errors").contains(&format!("tasks/{number}/progress")));
        assert_eq!(project.read(&format!("tasks/{number}/progress")), "whole\n", "{writer}");
    }
}

#[test]
fn a_background_job_saves_when_it_ends() {
    let project = Project::mounted();
    project.sh("echo old > context/k");
    assert_eq!(project.commits_of("{ { sleep 0.2; echo a; echo b; } & } > context/k; wait"), 1);
    assert_eq!(project.read("context/k"), "a\nb\n");
}
