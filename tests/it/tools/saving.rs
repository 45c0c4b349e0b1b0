//! Each way of saving, tried on a breadcrumb, a definition and a status.

use std::fs;

use crate::harness::Project;

struct Case {
    file: &'static str,
    old: &'static str,
    new: &'static str,
    /// `None` for a file that takes any bytes, and is refused by writing it under a rival's name.
    invalid: Option<&'static str>,
}

const CASES: [Case; 3] = [
    Case {
        file: "progress",
        old: "DONE: keys\nNOW: a line longer than all that replaces it\n",
        new: "DONE: body\nNOW: sign\nNEXT: ship\n",
        invalid: None,
    },
    Case {
        file: "task.md",
        old: "---\npriority: 1\nestimate: 2h\n---\nThe old and longer title\n",
        new: "---\npriority: 3\nestimate: 90\n---\nNew title\n",
        invalid: Some("---\npriority: soonish\n---\nNew title\n"),
    },
    Case { file: "status", old: "blocked on a review\n", new: "paused\n", invalid: Some("finishing\n") },
];

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Replaces,
    /// Unlinks and then creates, which for a key is a removal and a save.
    Recreates,
}

/// Puts the case in place, and returns the lines that set `$F` to its file and `$NEW` to a file of `value`.
fn prepare(project: &Project, number: u64, case: &Case, value: &str) -> String {
    project.task(number, "Title");
    project.sh(&format!("echo alice > tasks/{number}/owner"));
    fs::write(project.root.join(format!("tasks/{number}/{}", case.file)), case.old).unwrap();
    fs::write(project.top.join("new"), value).unwrap();
    format!("export F={} NEW=$TOP/new HOME=$TOP; unset XDG_STATE_HOME XDG_CONFIG_HOME", case.file)
}

/// `script` must save `$NEW` as `$F` in one commit, and fail visibly when that is refused.
fn check(script: &str, way: Way) {
    let project = Project::mounted();
    for (case, number) in CASES.iter().zip(1..) {
        let path = format!("tasks/{number}/{}", case.file);
        let setup = prepare(&project, number, case, case.new);
        let list = format!("ls -A tasks/{number} | grep -vx owner");
        let names = project.sh(&list);
        let commits = project.commits_of(&format!("{setup}; cd tasks/{number}\n{script}"));
        assert_eq!(project.read(&path), case.new, "{path}");
        let removals = i64::from(way == Way::Recreates && case.file == "progress");
        assert_eq!(commits, 1 + removals, "{path}\n{}", project.read("log"));
        assert_eq!(project.sh(&list), names, "{path}: something was left behind");
    }
    assert!(!project.read("errors").contains("tasks/"), "{}", project.read("errors"));
    for (case, number) in CASES.iter().zip(11..) {
        let path = format!("tasks/{number}/{}", case.file);
        let setup = prepare(&project, number, case, case.invalid.unwrap_or(case.new));
        let (rival, head) = (if case.invalid.is_none() { "@bob" } else { "" }, project.head());
        let output = project.run(&format!("set -e; {setup}; cd tasks/{number}{rival}\n{script}"));
        let code = output.status.code();
        assert!(
            code.is_some_and(|code| code != 0 && code != 137),
            "{path}: the refusal was unseen: {output:?}"
        );
        assert_eq!(project.read(&path), case.old, "{path}");
        assert_eq!(project.head(), head, "{path}\n{}", project.read("log"));
    }
}

macro_rules! ways {
    ($way:ident: $($name:ident => $script:expr;)*) => {
        $(#[test] fn $name() { check($script, Way::$way); })*
    };
}

ways! { Replaces:
    bash_saves_once => r#"printf '%s\n' "$(<"$NEW")" > $F"#;
    dash_saves_once => r#"dash -c 'echo "$(cat "$NEW")" > $F'"#;
    zsh_saves_once => r#"zsh -fc 'print -r -- "$(<$NEW)" > $F'"#;
    busybox_saves_once => r#"busybox sh -c 'echo "$(cat "$NEW")" > $F'"#;
    a_group_of_children_saves_once => r#"(set -e; while read -r line; do /bin/echo "$line"; x=$(date); done < "$NEW") > $F"#;
    cat_saves_once => r#"cat "$NEW" > $F"#;
    tee_saves_once => r#"tee $F < "$NEW""#;
    dd_saves_once => r#"dd if="$NEW" of=$F conv=fsync"#;
    cp_saves_once => r#"cp "$NEW" $F"#;
    cp_with_attributes_saves_once => r#"cp -p "$NEW" $F"#;
    mv_of_a_temporary_file_saves_once => r#"cat "$NEW" > $F.tmp; mv $F.tmp $F"#;
    sed_in_place_saves_once => r#"sed -i -n "1r $NEW" $F"#;
    perl_in_place_saves_once => r#"perl -0777 -i -pe '$_ = `cat $ENV{NEW}`' $F"#;
    rsync_saves_once => r#"rsync -a "$NEW" $F"#;
    rsync_in_place_saves_once => r#"rsync --inplace "$NEW" $F"#;
    patch_saves_once => r#"diff -u $F "$NEW" > "$TOP/diff" || patch $F "$TOP/diff""#;
    vim_saves_once => r#"vim -N -u NONE -i NONE -es -c 'set backupskip= writebackup' -c '%!cat $NEW' -c 'try | wq | catch | cq | endtry' $F"#;
    vim_that_renames_its_backup_saves_once => r#"vim -N -u NONE -i NONE -es -c 'set backupskip= writebackup backupcopy=no' -c '%!cat $NEW' -c 'try | wq | catch | cq | endtry' $F"#;
    nvim_saves_once => r#"nvim --clean --headless -c 'set backupskip=' -c '%!cat $NEW' -c 'try | wq | catch | cq | endtry' $F"#;
    emacs_saves_once => r#"emacs -Q --batch $F --eval '(progn (erase-buffer) (insert-file-contents (getenv "NEW")) (save-buffer))'"#;
    emacs_that_keeps_a_backup_saves_once => r#"emacs -Q --batch --eval '(setq backup-enable-predicate (lambda (_) t) make-backup-files t)' $F --eval '(progn (erase-buffer) (insert-file-contents (getenv "NEW")) (let (noninteractive) (save-buffer)))'; rm $F~"#;
    nano_saves_once => r#"
        t() { tmux -S "$TOP/tmux-$$" -f /dev/null "$@"; }
        shows() { until t capture-pane -p | grep -qE "$1"; do sleep 0.05; done; }
        trap 't kill-server || true' EXIT
        t new -d -x 200 "nano --ignorercfiles $F"
        shows 'Read [0-9]+ line'
        t send M-t C-r "$NEW" Enter C-s
        shows 'Wrote|Error'
        screen=$(t capture-pane -p)
        t send C-x n
        while t has-session; do sleep 0.05; done
        grep -q Wrote <<< "$screen""#;
    python_saves_once => r#"python3 -c 'import os, pathlib as p; p.Path(os.environ["F"]).write_text(p.Path(os.environ["NEW"]).read_text())'"#;
    node_saves_once => r#"node -e 'fs.writeFileSync(process.env.F, fs.readFileSync(process.env.NEW))'"#;
    node_on_its_thread_pool_saves_once => r#"node -e 'fs.promises.writeFile(process.env.F, fs.readFileSync(process.env.NEW))'"#;
    the_calls_of_claude_code_save_once => &calls("
temporary = f + '.tmp.%d.9f3a1c' % getpid()
fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL); write(fd, new); fsync(fd); close(fd)
chmod(temporary, 0o644)
before = stat(f).st_mtime_ns
try: rename(temporary, f)
except OSError:
    unlink(temporary)
    fd = open(f, O_WRONLY | O_CREAT | O_TRUNC); write(fd, new); close(fd)
assert stat(f).st_size == len(new) and stat(f).st_mtime_ns >= before + 10**6");
    the_calls_of_vs_code_save_once => &calls("fd = open(f, O_RDWR); ftruncate(fd, 0); write(fd, new); fdatasync(fd); close(fd)");
    // Bun ignores the result of `close`.
    the_calls_of_bun_save_once => &calls("fd = open(f, O_WRONLY | O_CREAT); write(fd, new); ftruncate(fd, len(new)); closerange(fd, fd + 1)");
    the_calls_of_gio_save_once => &calls("
close(open(f, O_RDWR | O_CREAT))
fd = open('.goutputstream-AB12CD', O_WRONLY | O_CREAT | O_EXCL)
fchmod(fd, 0o644); write(fd, new); rename('.goutputstream-AB12CD', f); close(fd)");
}

ways! { Recreates:
    mv_from_another_filesystem_saves => r#"mv "$NEW" $F"#;
    install_saves => r#"install -m 644 "$NEW" $F"#;
    git_apply_saves => r#"diff -u --label a/$F --label b/$F $F "$NEW" > "$TOP/diff" || git apply "$TOP/diff""#;
}

/// A script that makes these system calls, with `f` the file and `new` its next value.
fn calls(python: &str) -> String {
    format!(
        "python3 - <<'END'\nfrom os import *\nf, new = environ['F'], read(open(environ['NEW'], 0), 999)\n{python}\nEND"
    )
}

#[test]
fn a_save_with_a_relative_date_passes_the_size_check_of_claude_code_and_reads_back_whole() {
    let project = Project::mounted();
    project.task(1, "One");
    let read_back = project.sh(r#"cd tasks/1; node -e '
        const text = "---\ndue: +3d\n---\nThe end\n";
        fs.writeFileSync("task.md.tmp.1.a", text); fs.renameSync("task.md.tmp.1.a", "task.md");
        assert.equal(fs.statSync("task.md").size, text.length);
        process.stdout.write(fs.readFileSync("task.md"))'"#);
    assert!(read_back.starts_with("---\ndue: 2") && read_back.ends_with("---\nThe end\n"), "{read_back}");
}

#[test]
fn touch_and_chmod_change_nothing() {
    let project = Project::mounted();
    for (case, number) in CASES.iter().zip(1..) {
        let setup = prepare(&project, number, case, "");
        let script = "was=$(stat -c %y $F); touch $F; chmod 600 $F; test \"$was\" = \"$(stat -c %y $F)\"";
        assert_eq!(project.commits_of(&format!("{setup}; cd tasks/{number}; {script}")), 0);
        assert_eq!(project.read(&format!("tasks/{number}/{}", case.file)), case.old);
    }
}

#[test]
fn truncate_shortens_a_value_but_never_empties_a_breadcrumb() {
    let project = Project::mounted();
    project.task(1, "Title");
    project.sh("echo 'NOW: sign it' > tasks/1/progress");
    assert_eq!(project.commits_of("truncate -s 9 tasks/1/progress"), 1);
    assert_eq!(project.commits_of("cd tasks/1; truncate -s 0 progress task.md status"), 0);
    assert_eq!(project.commits_of("false > tasks/1/progress || true"), 0);
    assert_eq!(project.read("tasks/1/progress"), "NOW: sign");
    assert!(project.read("errors").contains("tasks/1/progress"));
}
