//! The examples in the docs are run. A `sh` block is a script, and a `text` block right after it its output.

use crate::harness::Project;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn run_examples(p: &Project, dir: &str, markdown: &str) {
    let blocks: Vec<&str> = markdown.split("```sh\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let (script, after) = block.split_once("```\n").unwrap();
        let output = p.cli(&format!("cd {dir}\n{script}"));
        if let Some((expected, _)) = after.strip_prefix("\n```text\n").and_then(|rest| rest.split_once("```"))
        {
            assert!(output.ends_with(expected), "{script}\ngave\n{output}");
        }
    }
}

#[test]
fn the_readmes_walk_through_works() {
    run_examples(&Project::unmounted(), ".", &page("README.md"));
}

#[test]
fn the_manuals_examples_work() {
    for name in ["semantics", "tasks", "recovery", "memory", "history", "leading", "proof", "plans"] {
        run_examples(&Project::mounted(), ".crumbs", &page(&format!("docs/{name}.md")));
    }
}

#[test]
fn the_procedure_in_the_mounts_own_readme_works() {
    let p = Project::mounted();
    run_examples(&p, ".crumbs", &p.read("README.md"));
    assert_eq!(p.read("ready"), "- «#2» ○ Test delivery — est 45m\n");
}

#[test]
fn the_procedure_for_no_mount_works() {
    let p = Project::unmounted();
    run_examples(&p, ".", &p.cli("crumbfs cat README.md"));
    assert_eq!(p.cli("crumbfs ready"), "- «#2» ○ Test delivery — est 45m\n");
}

#[test]
fn the_reference_is_what_the_commands_say() {
    assert!(
        Project::empty().cli("crumbfs man --markdown") == page("docs/cli.md"),
        "run: crumbfs man --markdown > docs/cli.md"
    );
}
