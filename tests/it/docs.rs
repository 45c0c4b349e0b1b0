//! The examples in the docs are run. A `sh` block is a script, and a `text` block right after it its output.

use regex_lite::Regex;
use serde_json::json;

use crate::agent::Agent;
use crate::harness::Project;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Each script, with the output that the page shows for it.
fn examples(markdown: &str) -> Vec<(&str, Option<&str>)> {
    let scripts = markdown.split("```sh\n").skip(1).map(|block| block.split_once("```\n").unwrap());
    let all = Vec::from_iter(scripts.map(|(script, after)| {
        (script, after.strip_prefix("\n```text\n").and_then(|rest| rest.split("```").next()))
    }));
    assert!(!all.is_empty());
    all
}

fn run_examples(p: &Project, dir: &str, markdown: &str) {
    for (script, shown) in examples(markdown) {
        let output = p.cli(&format!("cd {dir}\n{script}"));
        assert!(shown.is_none_or(|shown| output.ends_with(shown)), "{script}\ngave\n{output}");
    }
}

/// Runs a page in one shell, from an empty home folder. Times and git's hashes may differ from the page's, and
/// a line of `…` stands for any lines.
fn follow_tutorial(name: &str) {
    const GAP: &str = "=== next ===";
    let (p, markdown) = (Project::empty(), page(name));
    let (home, examples) = (p.top.parent().unwrap(), examples(&markdown));
    let scripts = Vec::from_iter(examples.iter().map(|(script, _)| *script)).join(&format!("echo {GAP}\n"));
    let outputs = p.cli(&format!("cd ..; set -o pipefail; ({scripts}) 2>&1 | tee /dev/stderr"));
    let varying = Regex::new(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d(:\d\d)?|\b[0-9a-f]{7,8}\b").unwrap();
    let plain =
        |text: &str| varying.replace_all(&text.replace(home.to_str().unwrap(), "/home/me"), "*").into_owned();
    assert_eq!(outputs.split(GAP).count(), examples.len());
    for ((script, shown), output) in examples.iter().zip(outputs.split(GAP)) {
        let parts = Vec::from_iter(plain(shown.unwrap_or_default()).split("…\n").map(regex_lite::escape));
        let pattern = Regex::new(&format!("(?s){}$", parts.join(".*"))).unwrap();
        assert!(pattern.is_match(&plain(output)), "{script}\ngave\n{output}");
    }
    assert_eq!(p.cli("ls .."), "main\n");
}

#[test]
fn the_first_tutorial_works() {
    follow_tutorial("docs/tutorial.md");
}

#[test]
fn the_tutorial_on_leading_works() {
    follow_tutorial("docs/tutorial-leading.md");
}

#[test]
fn the_tutorial_on_a_queue_works() {
    follow_tutorial("docs/tutorial-queue.md");
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let top = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let pages = std::fs::read_dir(top.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for from in
        pages.filter(|path| path.extension().is_some_and(|end| end == "md")).chain([top.join("README.md")])
    {
        let markdown = std::fs::read_to_string(&from).unwrap();
        for found in markdown.split("```").step_by(2).flat_map(|prose| link.captures_iter(prose)) {
            let to = if found[1].is_empty() { from.clone() } else { from.with_file_name(&found[1]) };
            let has_heading = |anchor: &str| {
                let target = std::fs::read_to_string(&to).unwrap().to_lowercase();
                let mut headings = target.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
                headings.any(|(_, title)| {
                    title.replace(['`', ',', '.', ':', '\''], "").replace(' ', "-") == anchor
                })
            };
            let leads = to.exists() && found.get(2).is_none_or(|anchor| has_heading(anchor.as_str()));
            assert!(leads, "{}: {}", from.display(), &found[0]);
        }
    }
}

#[test]
fn the_readmes_first_resume_is_what_the_next_session_reads() {
    let p = Project::mounted();
    p.cli(
        "touch schema.sql backfill.py; git add -A; git commit -qm Start; crumbfs add 'Split the users table'",
    );
    let mut first = Agent::start(&p, "claude", &p.top);
    first.hook_with("prompt", json!({ "prompt": "Split the users table. Do not touch the billing code." }));
    first.call("crumbfs claim 1").unwrap();
    first.call("seq 40 > schema.sql; seq 90 > backfill.py").unwrap();
    first.call(r"printf 'DONE: the new tables\nNOW: the backfill\n' > .crumbs/tasks/1/progress").unwrap();
    first.call("git reset --hard").unwrap();
    first.request("Bash", json!({ "command": "./migrate --apply" }));
    first.kill();

    let mut next = Agent::start(&p, "claude", &p.top);
    let readme = page("README.md");
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let parts = Vec::from_iter(shown.split("…\n").map(regex_lite::escape));
    assert!(
        Regex::new(&format!("(?s){}", parts.join(".*"))).unwrap().is_match(&next.resume),
        "{}",
        next.resume
    );
    next.call("crumbfs recover --snapshot 2").unwrap();
    p.cli("seq 40 | cmp - schema.sql; seq 90 | cmp - backfill.py");
}

#[test]
fn the_readmes_walk_through_works() {
    let p = Project::mounted();
    p.cli(
        r#"mkdir ../bin; printf -- '- [ ] Cart\n- [ ] Receipt\n' > TODO.md; git add -A; git commit -qm Plan
        printf '#!/bin/sh\necho "You have hit your limit"; exit 75\n' > ../bin/claude
        printf '#!/bin/sh\necho done > part-$CRUMBFS_TASK\n' > ../bin/codex
        printf '#!/bin/sh\nls part-*\n' > ../bin/npm; chmod +x ../bin/*"#,
    );
    run_examples(&p, ".; PATH=$PWD/../bin:$PATH", &page("README.md"));
    assert_eq!(p.cli("git ls-files 'part-*' | wc -l"), "2\n");
}

#[test]
fn the_manuals_examples_work() {
    for name in ["semantics", "tasks", "recovery", "memory", "history", "leading", "landing", "import"] {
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
