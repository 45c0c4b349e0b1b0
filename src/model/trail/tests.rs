//! What a command's status proves, and which of its output is kept.

use super::action::CallOutcome::{Failed, InBackground, Succeeded, Unknown};
use super::action::{Action, judged};
use super::output::{paths_in, reports_failure, result_lines};

#[test]
fn a_status_of_zero_proves_only_what_could_have_changed_it() {
    for (command, expected) in [
        ("make", Succeeded),
        ("cd app; make && make test;", Succeeded),
        ("make &&\n  make test\n", Succeeded),
        ("cat rows | ./load", Succeeded),
        ("make > log 2>&1 && echo 'a | b; c'", Succeeded),
        ("set -o pipefail; make | tail", Succeeded),
        ("python3 - <<'END'\nprint(1); exit(0)\nEND", Succeeded),
        ("cat log | grep x; echo done", Succeeded),
        ("make 2>&1 | tail -5", Unknown),
        ("make |& tee log", Unknown),
        ("make; echo done", Unknown),
        ("make\nmake test", Unknown),
        ("make || true", Unknown),
        ("test -e built || make", Unknown),
        ("(make && make test) | tail", Unknown),
        ("echo $(make)", Unknown),
        ("if make; then echo yes; fi", Unknown),
        ("! make", Unknown),
        ("bash -c 'make | tail'", Unknown),
        ("bash -euc './migrate | tail'", Unknown),
        ("ssh web './migrate | tail'", Unknown),
        ("echo \"$(./migrate --apply)\"", Unknown),
        ("echo `./migrate`", Unknown),
        ("find . -exec ./apply {} \\;", Unknown),
        ("make & wait", Unknown),
        ("nohup ./migrate > log 2>&1 &", InBackground),
        ("./serve & sleep 1; curl localhost", InBackground),
    ] {
        assert_eq!(judged(command, Succeeded), expected, "{command}");
    }
    assert_eq!([judged("make; make test", Failed), judged("make | grep error", Failed)], [Failed, Unknown]);
}

#[test]
fn a_command_is_like_itself_behind_a_pipe() {
    let run = |command: &str| Action::Run(command.to_owned());
    assert!(run("make test").is_like(&run("cd app && make test 2>&1 | tail -5")));
    assert!(!run("cd api && npm test").is_like(&run("cd web && npm test")));
    assert!(!run("cat 001.sql | psql").is_like(&run("cat check.sql | psql")));
    assert!(!run("ENV=a make test").is_like(&run("ENV=b make test")));
}

#[test]
fn only_lines_that_report_something_are_kept_and_none_from_a_command_that_names_a_secret() {
    let kept = |command: &str, output: &str| result_lines(command, output, &Default::default());
    let output =
        "plum orchard lantern\n\u{1b}[31mFAILED\u{1b}[0m test_sign\nKeyError: 'id'\nrow 412 of 900\n3 passed";
    assert_eq!(kept("./test | tail", output), "FAILED test_sign\nKeyError: 'id'\nrow 412 of 900\n3 passed");
    assert_eq!(kept("./test | tail", &"error: again\n".repeat(50)).lines().count(), 5);
    for command in [
        "./load < .env | tail",
        "./get-password | tail",
        "kubectl get secrets | tail",
        "API_KEY=hunter22 ./test | tail",
        "./test $GITHUB_TOKEN | tail",
        "env | ./report",
        "./sign --with=keys/site.pem | tail",
    ] {
        assert_eq!(kept(command, output), "", "{command}");
    }
    assert!(paths_in("cd app && ./run --with='local.toml'").contains(&"app/local.toml".to_owned()));
}

#[test]
fn a_count_of_no_failures_is_no_failure() {
    for (lines, expected) in [
        ("1 failed, 40 passed", true),
        ("KeyError: 'id'", true),
        ("test result: FAILED. 3 passed; 1 failed", true),
        ("test result: ok. 3 passed; 0 failed; 2 ignored", false),
        ("Tests run: 4, Failures: 0, Errors: 0", false),
        ("No errors found", false),
    ] {
        assert_eq!(reports_failure(lines), expected, "{lines}");
    }
}

#[test]
fn the_cause_of_a_failure_is_kept_before_what_passed() {
    let output = "Exit code 1\nruff...Failed\nshop/orders.py:7:5: T201 `print` found\nFound 1 error.\n\
        app.py:3:a line from grep\nhint: could not\na...Passed\nb...Passed\nc...Passed\nd...Passed";
    assert_eq!(
        result_lines("git commit", output, &Default::default()),
        "ruff...Failed\nshop/orders.py:7:5: T201 `print` found\nFound 1 error.\nc...Passed\nd...Passed"
    );
}
