//! The mount and the store stay out of commits, packages and images, and a clone cannot steer them.

use serde_json::json;

use super::fix_of;
use crate::harness::Project;
use crate::mcp_client::McpClient;

const PACKAGE: &str = r#"echo '{"name": "demo", "version": "1.0.0"}' > package.json"#;
const PACK: &str = "npm pack --dry-run --json --offline";
const COMMITTED: &str = "git add -A; git ls-files";

fn outside_git() -> Project {
    let p = Project::empty();
    p.cli("rm -rf .git");
    p
}

#[test]
fn npm_takes_nothing_from_a_bare_mount_or_its_guards() {
    let p = Project::mounted();
    p.task(1, "One");
    for state in [PACKAGE, "crumbfs unmount"] {
        let packed = p.cli(&format!("{state} > /dev/null; {PACKAGE}; {PACK}"));
        assert!(packed.contains("package.json") && !packed.contains(".crumbs"), "{packed}");
    }
}

#[test]
fn the_history_is_unlisted_and_still_there() {
    let p = Project::mounted();
    p.sh("echo old-password > context/key; echo new > context/key");
    assert_eq!(p.sh("grep -rl old-password . || true; crumbfs ls | grep history || true"), "");
    assert_eq!(p.sh("grep -rl old-password .history"), ".history/context/key/1\n");
}

#[test]
fn git_takes_nothing_whenever_it_comes_and_whatever_it_is_told_to_allow() {
    let p = outside_git();
    p.cli("crumbfs mount; crumbfs add One; echo '{\"session_id\": \"s\", \"prompt\": \"hi\"}' | crumbfs hook prompt claude");
    assert_eq!(p.cli(&format!("test -d .crumbs.trail; git init -q; {COMMITTED}")), ".gitignore\n");

    let p = Project::mounted();
    p.task(1, "One");
    p.cli(r"printf '/*\n!/.*\n' > .gitignore");
    assert_eq!(p.cli(COMMITTED), ".gitignore\n");
    assert_eq!(p.cli(&format!("crumbfs unmount > /dev/null; {COMMITTED}")), ".gitignore\n");
}

#[test]
fn a_named_store_in_the_work_tree_is_not_committed() {
    let p = Project::empty();
    p.cli(
        "export CRUMBFS_DB=$TOP/tasks.db; crumbfs mount; crumbfs add One; touch tasks.md
        echo '{\"session_id\": \"s\", \"prompt\": \"hi\"}' | crumbfs hook prompt claude; test -d tasks.trail",
    );
    assert_eq!(p.cli(COMMITTED), "tasks.md\n");
}

#[test]
fn setup_adds_to_every_ignore_file_and_takes_that_out_again() {
    let p = Project::empty();
    p.cli(
        r#"printf 'dist\r\n' > .npmignore; touch web.Dockerfile.dockerignore
        echo '{"devDependencies": {"prettier": "2"}}' > package.json; git add -A; git commit -qm start"#,
    );
    p.cli("crumbfs setup claude; crumbfs setup codex; crumbfs setup claude --remove");
    assert_eq!(
        p.cli("grep -l '^[*/]*.crumbs' .*ignore *ignore | xargs"),
        ".dockerignore .gitignore .npmignore .prettierignore web.Dockerfile.dockerignore\n"
    );
    assert_eq!(p.cli("grep -c '/.git/crumbfs$' .dockerignore"), "1\n");
    assert_eq!(p.cli("crumbfs setup codex --remove > /dev/null; git status --short"), "");
}

#[test]
fn a_store_that_git_tracks_is_refused_with_a_fix_that_keeps_its_tasks_and_not_its_trust() {
    let p = outside_git();
    p.cli("crumbfs init; crumbfs add One --verify 'touch ran'; git init -q; git add -Af; git commit -qm all; git clone -q . ../clone");
    let clone = Project::inside(p.scratch.clone(), "clone", None);
    for p in [&p, &clone] {
        for command in ["crumbfs list", "crumbfs verify 1", "crumbfs mount", "crumbfs setup", "crumbfs init"]
        {
            p.cli_refuses(command, 2, "git tracks the store");
        }
        assert!(p.cli("echo {} | crumbfs hook start claude").contains("git tracks the store"));
        p.cli(&fix_of(p, "crumbfs list"));
        assert_eq!(
            p.cli(&format!("git commit -qm mended; {COMMITTED}; crumbfs list")),
            ".gitignore\n- «#1» ○ One\n"
        );
        p.cli_refuses("crumbfs verify 1", 2, "only if you trust it");
    }
}

#[test]
fn a_committed_link_leads_neither_a_hook_nor_setup_out_of_the_project() {
    let p = Project::empty();
    p.cli(
        "mkdir -p ../outside .claude/skills/crumbfs; echo mine > ../dotfile; ln -s ../outside .crumbs
        ln -s ../../../../dotfile .claude/skills/crumbfs/SKILL.md; git add -A",
    );
    let told = p.cli("for hook in start before tool; do echo {} | crumbfs hook $hook claude; done");
    assert!(told.contains("is a symbolic link"), "{told}");
    p.cli_refuses("crumbfs mount", 2, "is a symbolic link");
    assert!(p.cli("crumbfs setup claude || true").contains("leads it out of the project"));
    assert_eq!(p.cli("ls -A ../outside; cat ../dotfile"), "mine\n");
}

#[test]
fn project_dump_writes_only_among_the_projects_own_files() {
    let p = Project::unmounted();
    p.cli("mkdir ../outside .claude docs; ln -s ../outside link");
    let mut mcp = McpClient::start(&p);
    let outside = p.top.with_file_name("outside/a").display().to_string();
    for path in
        [&outside, "../outside/a", "link/a", "docs/../../a", ".git/hooks/pre-commit", ".claude/settings.json"]
    {
        let refusal = mcp.call("project_dump", json!({ "path": path })).unwrap_err();
        assert!(refusal[0].contains("outside the work tree"), "{path}: {refusal:?}");
    }
    mcp.call("project_dump", json!({ "path": p.top.join("docs/tasks.jsonl") })).unwrap();
    mcp.call("project_dump", json!({})).unwrap();
    assert_eq!(p.cli("find ../outside .claude docs -type f"), "docs/tasks.jsonl\n");
}

#[test]
fn project_restore_takes_no_requirement_away() {
    let p = Project::unmounted();
    p.cli(
        "crumbfs config done-needs verify; crumbfs backup ../copy.db; crumbfs add T --db ../copy.db
        crumbfs config done-needs off --db ../copy.db; crumbfs export lax.jsonl --db ../copy.db",
    );
    let mut mcp = McpClient::start(&p);
    let refusal = mcp.call("project_restore", json!({ "path": "lax.jsonl" })).unwrap_err();
    assert!(refusal[0].contains("would change done-needs to off"), "{refusal:?}");
    mcp.call("project_restore", json!({ "path": "lax.jsonl", "renumber": true })).unwrap();
    assert_eq!(p.cli("crumbfs config done-needs"), "done-needs verify\n");
    assert_eq!(p.cli("crumbfs import lax.jsonl > /dev/null; crumbfs config done-needs"), "done-needs off\n");
}

#[test]
fn npm_takes_no_store_that_lies_among_the_projects_files() {
    for (p, steps) in [
        (outside_git(), "echo dist > .npmignore; crumbfs mount"),
        (Project::empty(), "crumbfs mount --db tasks.db"),
        (
            Project::empty(),
            "crumbfs setup claude --db tasks.db; grep -q tasks.db .dockerignore; crumbfs init --db tasks.db",
        ),
    ] {
        let packed = p.cli(&format!("{PACKAGE}; {{ {steps}; }} > /dev/null; {PACK}"));
        assert!(
            packed.contains("package.json") && !packed.contains(".db") && !packed.contains(".log"),
            "{packed}"
        );
    }
}
