//! `crumbfs setup` with no host.

use serde_json::{Value, json};

use super::FILES;
use crate::harness::Project;

/// Whoever runs the tests may have hosts installed.
const NO_HOSTS: &str = r#"mkdir -p ~/bin; for program in crumbfs git fusermount3; do ln -sf "$(command -v $program)" ~/bin; done
    setup() { PATH=~/bin crumbfs setup "$@"; }"#;
const PLANS: &str = r"mkdir -p specs/001-a openspec/changes/archive/old; printf -- '- [ ] One\r\n- [ ] Two\r\n' > Todo.md
    printf -- '# A\n- [ ] T001 Three\n' | tee specs/001-a/tasks.md > openspec/changes/archive/old/tasks.md";

fn setup(p: &Project, flags: &str) -> Value {
    p.json(&format!("{NO_HOSTS}; setup --json {flags}"))
}

/// Runs it on a terminal, with these lines typed.
fn answer(p: &Project, lines: &str) -> String {
    p.cli(&format!("{NO_HOSTS}; printf '{lines}' | script -qec 'PATH=~/bin crumbfs setup' /dev/null"))
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn is_told(report: &Value, words: &str) -> bool {
    report["next"].as_array().unwrap().iter().any(|step| step.as_str().unwrap().contains(words))
}

#[test]
fn it_wires_the_hosts_in_use_and_remove_leaves_only_the_store() {
    let p = Project::empty();
    p.cli(
        "echo '# Ours' | tee CLAUDE.md > AGENTS.md; mkdir -p ~/.codex ~/bin; ln -s /bin/true ~/bin/opencode",
    );
    let state =
        || p.cli(&format!("{FILES}; find . -name .git -prune -o -type d -print; cat .git/info/exclude"));
    let (before, planned) = (state(), setup(&p, "--dry-run"));
    assert!(state() == before && !p.store().exists());
    let done = setup(&p, "");
    assert_eq!((&done, each(&done["hosts"], "host")), (&planned, json!(["claude", "codex", "opencode"])));
    assert!(is_told(&done, "approve each crumbfs hook") && !is_told(&done, "PATH"), "{done}");
    p.sh("mkdir tasks/signing");

    let again = setup(&p, "").to_string();
    assert!(["created", "updated", "mounted"].iter().all(|action| !again.contains(action)), "{again}");
    let planned = setup(&p, "--remove --dry-run");
    assert_eq!((setup(&p, "--remove"), state()), (planned, before));
    assert_eq!(setup(&p, "")["store"]["action"], "unchanged");
    p.sh("test -d tasks/signing");
}

#[test]
fn a_second_run_keeps_what_the_user_has_chosen_since() {
    let p = Project::empty();
    p.cli("touch CLAUDE.md GEMINI.md");
    setup(&p, "");
    p.cli("crumbfs setup gemini --remove; crumbfs setup claude --no-permissions --mcp --lean");
    let (before, report) = (p.cli(FILES), setup(&p, ""));
    assert!(p.cli(FILES) == before && is_told(&report, "`crumbfs setup gemini`"), "{report}");
}

#[test]
fn with_no_host_and_no_git_it_still_mounts_and_says_how_to_go_on() {
    let p = Project::empty();
    p.cli("rm -r .git");
    assert!(is_told(&setup(&p, ""), "crumbfs setup HOST"));
    p.sh("mkdir tasks/signing");
    p.cli_refuses("cd ~; crumbfs setup", 2, "home folder");
}

#[test]
fn it_offers_each_plan_until_that_is_imported() {
    let p = Project::empty();
    p.cli(&format!("{PLANS}; mkdir .beads tasks; echo 'Some page' > tasks/page.md"));
    let offered = setup(&p, "");
    assert_eq!(each(&offered["sources"], "path"), json!([".beads", "specs", "Todo.md"]));
    assert!(is_told(&offered, "bd export") && is_told(&offered, "`crumbfs import specs`"), "{offered}");
    assert_eq!((p.head(), p.read("errors").contains("beads")), (0, false));

    assert!(answer(&p, r"\nY\n").contains("Imported Todo.md"));
    assert!(p.read("roster").contains("Two") && !p.read("roster").contains("Three"));
    // The command works from wherever setup was run.
    let from_below =
        p.cli(&format!("{NO_HOSTS}; cd openspec; setup | grep 'To import' | cut -d'`' -f2 | sh"));
    assert!(from_below.contains("2 tasks created"), "{from_below}");
    assert_eq!(each(&setup(&p, "")["sources"], "path"), json!([".beads"]));
}

#[test]
fn in_a_fresh_clone_it_offers_the_remotes_tasks_in_place_of_the_plans() {
    let p = Project::empty();
    p.cli(&format!(
        "{PLANS}; git add -A; git commit -qm Plans; git clone -q --bare . ../remote.git; git remote add origin ../remote.git
        crumbfs init; crumbfs import specs; crumbfs push; git clone -q ../remote.git ../clone"
    ));
    let clone = Project::inside(p.scratch.clone(), "clone", None);
    let start = r#"crumbfs setup claude >&2; for flags in '' '--user --plugin'; do
        echo "{\"session_id\": \"s\", \"cwd\": \"$TOP\"}" | crumbfs hook start claude $flags; done"#;
    assert_eq!(clone.cli(start).matches("crumbfs pull").count(), 1);
    for _ in 0..2 {
        let report = setup(&clone, "");
        assert!(is_told(&report, "`crumbfs pull origin`") && report["sources"] == json!([]), "{report}");
    }
    let asked = answer(&clone, r"y\nn\n");
    assert!(asked.contains("from Todo.md?") && !asked.contains("from specs"), "{asked}");
    assert!(clone.read("roster").contains("Three"));
}

#[test]
fn several_at_once_make_one_store_one_mount_and_one_set_of_hooks() {
    let p = Project::empty();
    p.cli(&format!("{NO_HOSTS}; touch CLAUDE.md; for n in 1 2 3 4; do setup & pids+=($!); done; for pid in ${{pids[@]}}; do wait $pid; done"));
    let counts = r#"grep -c "$TOP/.crumbs" /proc/mounts; grep -c 'hook before' .claude/settings.json; grep -c begin CLAUDE.md"#;
    assert_eq!(p.cli(counts), "1\n1\n1\n");
}

#[test]
fn remove_names_what_it_leaves() {
    let p = Project::empty();
    p.cli(
        "echo '{ broken' > .mcp.json; git commit -q --allow-empty -m First; git worktree add -q ../other
        crumbfs init; crumbfs -C ../other init; echo mine > .crumbs/mine",
    );
    let report = setup(&p, "--remove");
    assert!(
        is_told(&report, "written while nothing was mounted") && is_told(&report, "/other is still"),
        "{report}"
    );
    assert_eq!(p.cli("cat .crumbs/mine; git -C ../other status --short"), "mine\n");
}

#[test]
fn it_warns_of_a_program_that_only_npx_has_put_on_the_path() {
    let p = Project::empty();
    let report = p.json(
        r#"mkdir -p node_modules/.bin; ln -s "$(command -v crumbfs)" node_modules/.bin
        PATH=$TOP/node_modules/.bin crumbfs setup --dry-run --json"#,
    );
    assert!(is_told(&report, "for your whole account"), "{report}");
}
