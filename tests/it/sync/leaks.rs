//! A sync publishes no secret, and nothing to a remote that nobody chose. Every secret here is made up.

use super::clones;
use crate::agent::Agent;

const PUSHED: &str = "git -C ../remote.git log -p --all";

fn token() -> String {
    format!("ghp_{}", "Ab3".repeat(12))
}

#[test]
fn a_push_stops_at_a_secret_in_any_version_of_any_file_and_its_purge_clears_the_way() {
    let [p] = clones();
    p.cli("crumbfs remember 'A lesson' --name kept; crumbfs append memory/MEMORY.md 'By hand'");
    let (token, url) = (token(), "postgres://app:Tr0ub4dor@db/app");
    for (path, save) in [
        (
            "tasks/1/progress",
            format!("write tasks/1/progress 'NOW: {token}'; crumbfs write tasks/1/progress NOW:"),
        ),
        ("context/db", format!("write context/db {url}; crumbfs rm context/db")),
        ("context/json", format!(r#"write context/json '{{"env":"A=1\n{token}"}}'"#)),
        ("context/aws", format!("write context/aws AWS_SECRET_ACCESS_KEY=Tr0ub4dor/{}", "Kx7".repeat(10))),
        ("context/jdbc", "write context/jdbc 'jdbc:postgresql://db/x?user=a&password=Tr0ub4dor'".to_owned()),
        ("context/slash", "write context/slash postgres://app:Tr0ub4dor/+x@db/x".to_owned()),
        ("tasks/1/notes", format!("note 1 '{url}'")),
        ("tasks/1/status", format!("block 1 'needs {token}'; crumbfs reopen 1")),
        ("tasks/1/labels", format!("edit 1 --labels {token}")),
        ("memory/db.md", format!("remember 'Use {url}' --name db")),
        ("tasks/2/task.md", format!("add Two --verify 'curl {url}'")),
        ("tasks/3/task.md", format!("list; echo '- [ ] Rotate {token}' > TODO.md; crumbfs import TODO.md")),
    ] {
        p.cli(&format!("crumbfs {save}"));
        let before = p.cli(PUSHED);
        let refusal = p.json("crumbfs sync --json 2>&1 || true")["error"].clone();
        assert!(refusal["cause"].as_str().is_some_and(|cause| cause.contains(path)), "{save}: {refusal}");
        assert_eq!(p.cli(PUSHED), before);
        p.cli(refusal["fix"].as_str().unwrap().split('`').nth(1).unwrap());
        let after = p.cli(&format!("crumbfs sync >&2; {PUSHED}")).to_lowercase();
        assert!(!after.contains(&token.to_lowercase()) && !after.contains("tr0ub4dor"), "{save}: {after}");
    }
    let index = "- [kept](kept.md) — A lesson\n";
    assert_eq!(p.cli("crumbfs cat memory/MEMORY.md"), format!("{index}By hand\n"));
    assert_eq!(p.cli("crumbfs purge memory/MEMORY.md >&2; crumbfs cat memory/MEMORY.md"), index);
}

#[test]
fn the_session_is_warned_and_only_a_person_can_pass_a_false_alarm() {
    let [p] = clones();
    let mut agent = Agent::start(&p, "claude", &p.top);
    let save = format!("echo 'the sample is {}' >> .crumbs/context/sample", token());
    let told = agent.call(&save).unwrap();
    assert!(told.contains("a GitHub token") && told.contains("crumbfs purge context/sample"), "{told}");
    let allow = "crumbfs push --allow-secret context/sample";
    assert!(agent.call(allow).unwrap_err().contains("only a person"));
    p.cli_refuses("crumbfs push --allow-secret context/other", 2, "--allow-secret context/sample");
    assert!(p.cli(&format!("{allow} >&2; {PUSHED}")).contains(&token()));
    assert_eq!(agent.call(&save).unwrap(), "");
    p.cli("crumbfs push");
    p.cli_refuses(&format!("{}; crumbfs push", save.replace("Ab3", "Cd4")), 2, "context/sample");
}

#[test]
fn a_plain_sync_keeps_to_the_remote_in_use_and_guesses_no_other() {
    let [p] = clones();
    p.cli("git init -q --bare ../mine.git; git remote add mine ../mine.git");
    for command in ["sync", "push", "pull", "config sync auto"] {
        p.cli_refuses(&format!("crumbfs {command}"), 2, "several remotes: mine, origin");
    }
    p.cli("crumbfs sync mine; crumbfs add Two; crumbfs push; crumbfs pull; crumbfs sync");
    assert_eq!(p.json("crumbfs push mine --json")["pushed"], 0);
    p.cli_refuses("git remote remove mine; crumbfs sync", 3, "renamed or removed");
    assert_eq!(p.cli("git ls-remote origin 'refs/crumbfs/*'"), "");
    p.cli("git remote add mine ../mine.git; crumbfs push origin");
    p.cli_refuses("crumbfs sync", 2, "has pushed to several remotes");
}

#[test]
fn a_remote_with_a_new_url_gets_nothing_until_it_is_named() {
    for change in ["set-url origin", "set-url --push origin", "set-url --add --push origin"] {
        let [p] = clones();
        p.cli(&format!("crumbfs sync; git init -q --bare ../public.git; git remote {change} ../public.git; crumbfs add Two"));
        p.cli_refuses("crumbfs sync", 2, "`crumbfs sync origin`");
        assert!(p.cli("crumbfs sync-unattended; crumbfs errors").contains("has another URL"));
        assert_eq!(p.cli("git ls-remote ../public.git"), "");
        assert!(
            p.cli("crumbfs sync origin; crumbfs sync; git ls-remote ../public.git")
                .contains("refs/crumbfs/log")
        );
    }
}
