//! `verify` reports what its command did, and never waits for a terminal.

use crate::harness::{BINARY, Project, eventually, succeeded};

/// Its exit code, and the verdict that the task then has.
fn verify(p: &Project, command: &str) -> (i32, String) {
    let id = succeeded(command, p.command(BINARY).args(["add", "T", "--verify", command]).output().unwrap());
    let code = p.run_in(&p.top, &format!("crumbfs verify {id}")).status.code().unwrap();
    let shown = p.cli(&format!("crumbfs show {id}"));
    let result = shown.lines().find_map(|line| line.strip_prefix("verify result: ")).unwrap_or_default();
    (code, result.split(" (").next().unwrap().to_owned())
}

#[test]
fn a_failure_before_a_pipe_counts_and_a_sigpipe_counts_only_as_far_as_it_proves_anything() {
    let p = Project::unmounted();
    let passes = [
        "true | tail",
        "yes | grep -q y",
        "yes 2>&1 | cat | LC_ALL=C grep -Fq y && yes | grep --quiet y",
        "while :; do echo y; done | grep -m1 y",
        "{ echo a; yes; } |& grep -q y",
        "if yes | grep -q y; then true; else false; fi",
        "f() { yes | grep -q y; }; x=$(yes | grep -m1 y); f; test $x = y",
        "yes |\n  grep -q y # it's fine\n(cd . && yes) | grep -q y",
        "true && eval 'yes | grep -q y'",
        "! echo a | grep -q b",
        "test 'a | grep -q b' = \"a | grep -q b\"",
        "echo a | head -1",
        "python3 -uc 'import time; print(1); time.sleep(0.2); print(2)' | grep -q 1",
        "(echo a; exit 3) | grep -q b || true",
        "n=$(diff <(echo a) <(echo b) | grep -c '^>' || true); test $n = 1",
        "(echo a; exit 3) | grep -v b ||:; true",
        "echo up > .git/log; tail -f .git/log | grep -q up",
        "case a in b|grep) false;; (a) yes | grep -q y;; esac | cat",
        "(yes | grep -q \"$(echo y)\" 2> /dev/null) && cat <<< é | grep é",
        "cat <<END | grep -q 'a | grep -q b'\na | grep -q b\nEND",
    ];
    for command in passes {
        assert_eq!(verify(&p, command), (0, "passed".into()), "{command}");
    }
    let failures = [
        ("false | tail -5", 1),
        ("true && eval 'false | tail'", 1),
        ("(echo ok; exit 3) | grep -q ok", 3),
        ("(exit 3) | echo y | grep -q y", 3),
        ("(echo ok; sleep 0.2; echo more; exit 3) | grep -q ok", 3),
        ("! (echo FAILED; exit 3) | grep -q FAILED", 3),
        ("if (echo error; exit 3) | grep error; then false; fi", 3),
        ("(! (echo FAILED; exit 3) | grep -q FAILED) || true", 1),
        ("cat <<'END'\nit's\nEND\n! (echo FAILED; exit 3) | grep -q FAILED", 3),
        ("(echo a; exit 3) | grep -q a || true-enough", 3),
        ("echo a | grep -q b", 1),
        ("! yes | grep -q y", 1),
        ("yes | grep -q y && false", 1),
        ("(echo a; exit 3) | head -1", 3),
    ];
    for (command, code) in failures {
        assert_eq!(verify(&p, command), (code, "failed".into()), "{command}");
    }
    for command in [
        "yes | head -1",
        "yes | head -1 | grep -q y",
        "yes | head -1 && yes | grep -q y",
        "! yes | head | grep y",
        "(exit 3) | yes | grep -q y",
    ] {
        assert_eq!(verify(&p, command), (141, "has not been run".into()), "{command}");
    }
    p.cli_refuses("crumbfs verify $(crumbfs add T) -- 'yes | head -1'", 141, "proves nothing");
    let expected = "if ls absent 2>&1 | grep -q absent; then true; fi";
    let told = p.cli(&format!("crumbfs verify $(crumbfs add T) -- '{expected}' 2>&1 || true"));
    assert!(told.contains("a command before it exited with 2; if that is expected, write"), "{told}");
}

#[test]
fn with_no_bash_a_pipe_is_refused_and_any_other_command_runs() {
    let p = Project::unmounted();
    p.cli("mkdir ../bin; ln -s $(command -v crumbfs git sh touch tail) ../bin; crumbfs add One; crumbfs add Two");
    p.cli_refuses("PATH=../bin crumbfs verify 1 -- 'touch ran | tail'", 2, "install bash");
    p.cli("test ! -e ran; PATH=$PWD/../bin crumbfs verify 2 -- 'touch \"a|b\" || exit 1'; test -e 'a|b'");
}

#[test]
fn the_command_gets_no_terminal_to_wait_at() {
    let p = Project::unmounted();
    p.cli("crumbfs add One --verify 'test ! -t 0 && test ! -t 1 && test -z \"$( (: < /dev/tty) 2> /dev/null && echo open)\" && test -z \"$(cat)\"'");
    p.cli("script -qec 'crumbfs verify 1' /dev/null; echo typed | crumbfs verify 1");
    let interrupt = "(until test -e began; do sleep 0.1; done; printf '\\003') | script -qec 'crumbfs verify 2' /dev/null";
    p.cli(&format!("crumbfs add Two --verify 'echo $$ > began; exec sleep 100'; {interrupt} || true"));
    eventually("Ctrl-C ends the command", || {
        p.cli("grep -s sleep /proc/$(cat began)/cmdline || true").is_empty()
    });
}
