//! `crumbfs setup`, and what `doctor` says of it.

mod project;

use serde_json::json;

use crate::harness::Project;

const FILES: &str =
    "find . -name .git -prune -o -name .crumbs -prune -o -type f -print | sort | xargs -r tail -n +1";

#[test]
fn setup_keeps_what_was_there_adds_nothing_twice_and_can_be_removed() {
    let p = Project::empty();
    p.cli(
        r#"mkdir .claude .codex; printf '# Ours\r\n' > AGENTS.md; printf '# mine\nmodel = "x"\n' > .codex/config.toml
        printf '{\n\t"z": 1,\n\t"hooks": {\n\t\t"Stop": []\n\t}\n}\n' > .claude/settings.json"#,
    );
    let each = |flags: &str| {
        p.cli(&format!(
            "for host in claude codex gemini cursor opencode copilot; do crumbfs setup $host {flags}; done"
        ))
    };
    let before = p.cli(FILES);
    assert!(each("--mcp --dry-run").contains("created") && p.cli(FILES) == before);
    each("--mcp");
    let installed = p.cli(FILES);
    for part in [
        "\t\"z\": 1,",
        "model = \"x\"",
        "[mcp_servers.crumbfs]",
        "# Ours\r\n\r\n<!-- crumbfs",
        "!.crumbs/",
        "name: crumbfs",
    ] {
        assert!(installed.contains(part), "{part}");
    }
    assert!(each("--mcp").lines().all(|line| line.starts_with("unchanged")));
    p.cli("crumbfs setup codex --remove; grep -q crumbfs AGENTS.md");
    each("--remove");
    assert_eq!(p.cli(FILES), before);
}

#[test]
fn setup_leaves_alone_a_file_that_it_cannot_parse() {
    let p = Project::empty();
    p.cli_refuses(
        "mkdir .gemini; echo '{ // mine' > .gemini/settings.json; crumbfs setup gemini >&2",
        1,
        "cannot be parsed",
    );
    assert_eq!(p.cli("test -e GEMINI.md; cat .gemini/settings.json"), "{ // mine\n");
}

#[test]
fn setup_brings_auto_memory_along_and_doctor_warns_when_it_is_too_long() {
    let p = Project::empty();
    let folder = "$TOP/home/projects/$(printf %s $TOP | tr -c a-zA-Z0-9 -)/memory";
    p.cli(&format!("mkdir -p {folder}; echo Fact > {folder}/a.md; seq 200 > {folder}/MEMORY.md"));
    p.cli("for again in 1 2; do CLAUDE_CONFIG_DIR=$TOP/home crumbfs setup claude --memory; done");
    assert_eq!(
        p.json("cat .claude/settings.local.json")["autoMemoryDirectory"],
        json!(p.root.join("memory"))
    );
    assert_eq!(p.cli("crumbfs memories"), "- [a](a.md) — Fact\n");
    assert!(p.cli("crumbfs doctor").contains("warn  memory: the index has 201 lines"));
}

#[test]
fn setup_keeps_comments_and_remove_restores_each_byte() {
    for original in [
        "// Ours.\n{\n  \"model\": \"x\", // why\n  /* later */ \"hooks\": {},\n}\n",
        "\u{feff}{\r\n\t\"permissions\": { \"allow\": [\"Bash(crumbfs roster)\"] }\r\n}",
        r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}]},"n":1.50}"#,
        "{}",
        "",
    ] {
        let p = Project::empty();
        let file = p.top.join(".claude/settings.json");
        p.cli("mkdir .claude");
        std::fs::write(&file, original).unwrap();
        p.cli("crumbfs setup claude; crumbfs setup claude --mcp");
        let merged = std::fs::read_to_string(&file).unwrap();
        let kept = ["// Ours.", "// why", "/* later */", "\r\n", "say done", "1.50", "\u{feff}"];
        assert!(kept.iter().all(|part| original.contains(part) == merged.contains(part)), "{merged}");
        assert_eq!(
            [merged.matches("hook before claude").count(), merged.matches("crumbfs roster").count()],
            [1, 1]
        );
        p.cli("crumbfs setup claude --remove");
        assert_eq!(std::fs::read_to_string(&file).unwrap(), original);
    }
}

#[test]
fn setup_remove_keeps_what_was_added_since() {
    let p = Project::empty();
    p.cli(r#"crumbfs setup gemini --mcp; sed -i '1a "theme": "dark",' .gemini/settings.json"#);
    let left = p.json("crumbfs setup gemini --remove >/dev/null; cat .gemini/settings.json");
    assert_eq!(left, json!({ "theme": "dark" }));
}

#[test]
fn setup_allows_nothing_that_takes_a_flag_or_leaves_the_store() {
    let p = Project::empty();
    let settings = p.json("crumbfs setup claude --mcp >/dev/null; cat .claude/settings.json");
    let rules =
        settings["permissions"]["allow"].as_array().unwrap().iter().map(|rule| rule.as_str().unwrap());
    let (wild, exact): (Vec<_>, Vec<_>) = rules.partition(|rule| rule.contains('*'));
    // After `--` no word is a flag.
    assert_eq!(wild, ["Edit(/.crumbs/**)", "Bash(crumbfs write -- tasks/*)"]);
    p.cli_refuses("crumbfs write -- tasks/1/progress x --force", 2, "unexpected argument");
    for word in ["hold", "import", "export", "sync", "purge", "gc", "config", "project_", "delete", "undo"] {
        assert!(!exact.iter().any(|rule| rule.contains(word)), "{word}");
    }
    let bare = "crumbfs setup claude --remove >&2; crumbfs setup claude --no-permissions >&2; cat .claude/settings.json";
    assert!(p.json(bare)["permissions"].is_null());
}

#[test]
fn setup_for_the_user_does_nothing_in_a_project_that_has_not_opted_in() {
    let p = Project::empty();
    let fire = r#"cd src; for hook in start prompt before tool stop end; do
        echo '{"session_id":"s"}' | crumbfs hook $hook claude --user; done"#;
    p.cli(
        "mkdir src; crumbfs setup claude --user; grep -q 'hook start claude --user' ~/.claude/settings.json",
    );
    let before = p.cli("find . | sort");
    assert_eq!((p.cli(fire), p.cli("find . | sort")), (String::new(), before));
    let at_home = r#"cd; echo '{"session_id":"s"}' | crumbfs hook start claude --user; ls -A"#;
    assert_eq!(p.cli(at_home), ".claude\nmain\n");
    assert!(p.cli(&format!("crumbfs init; crumbfs add One; {fire}")).contains("«#1» ○ One"));
    p.cli("crumbfs setup claude --user --remove; test ! -e ~/.claude/settings.json");
}

#[test]
fn setup_is_followed_by_doctor_from_missing_hooks_to_fired_ones() {
    let p = Project::empty();
    let doctor = |first: &str| p.cli(&format!("{first} >&2; crumbfs doctor | grep -A1 'codex: '"));
    assert!(doctor("crumbfs init").contains("not installed"));
    let first_release =
        r#"{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"crumbfs hook start codex"}]}]}}"#;
    let old = doctor(&format!("mkdir .codex; echo '{first_release}' | tee .codex/hooks.json"));
    assert!(old.contains("not current") && old.contains("`crumbfs setup codex`"), "{old}");
    assert!(doctor("crumbfs setup codex").contains("current, but they have never fired"));
    let fired = doctor(r#"echo '{"session_id":"s"}' | crumbfs hook tool codex"#);
    assert!(fired.starts_with("ok") && fired.contains("they have fired"), "{fired}");
}

#[test]
fn setup_remove_leaves_the_entries_that_the_user_wrote_and_says_so() {
    let p = Project::empty();
    p.cli(
        r#"mkdir .claude .codex
        echo '{"mcpServers":{"crumbfs":{"command":"crumbfs","args":["mcp"],"env":{"CRUMBFS_DB":"x"}}}}' > .mcp.json
        printf '[mcp_servers.crumbfs]\ncommand = "/opt/crumbfs"\n' > .codex/config.toml
        echo '{"permissions":{"allow":["Bash(crumbfs list)"]},
            "hooks":{"PostToolUse":[{"hooks":[{"command":"crumbfs hook tool claude && ./lint"}]}]}}' > .claude/settings.json"#,
    );
    let before = p.cli(FILES);
    for flags in ["", "--mcp", "--no-permissions"] {
        let each = format!(
            "for host in claude codex; do crumbfs setup $host {flags}; crumbfs setup $host --remove; done 2>&1"
        );
        assert_eq!(
            (p.cli(&each).matches("still names crumbfs").count(), p.cli(FILES)),
            (3, before.clone()),
            "{flags}"
        );
    }
}

#[test]
fn setup_run_again_follows_its_new_flags() {
    let p = Project::empty();
    let lean = |flags: &str| {
        p.cli(&format!(
            "for host in claude codex gemini opencode; do crumbfs setup $host --mcp {flags}; done"
        ));
        let files = p.cli(FILES);
        (files.matches("--lean").count(), files.contains("Edit(/.crumbs/**)"))
    };
    assert_eq!(["", "--lean --no-permissions", ""].map(lean), [(0, true), (4, false), (0, true)]);
}

#[test]
fn setup_follows_a_link_between_two_hosts_instructions() {
    for (first, second) in [("claude", "codex"), ("codex", "claude")] {
        let p = Project::empty();
        p.cli(&format!(
            "ln -s AGENTS.md CLAUDE.md; crumbfs setup {first}; crumbfs setup {second}
            crumbfs setup {first} --remove; grep -q crumbfs AGENTS.md; crumbfs setup {second} --remove"
        ));
        assert_eq!(p.cli("readlink CLAUDE.md; cat AGENTS.md 2>/dev/null || true"), "AGENTS.md\n");
    }
}

#[test]
fn instructions_that_a_file_imports_are_read_once() {
    let p = Project::empty();
    let blocks = "grep -c 'crumbfs: begin' CLAUDE.md AGENTS.md || true";
    p.cli("crumbfs setup claude; printf 'See @./AGENTS.md.\\r\\n' | cat - CLAUDE.md > new; mv new CLAUDE.md");
    p.cli("crumbfs setup claude; crumbfs setup codex; crumbfs setup codex --remove");
    assert_eq!(p.cli(blocks), "CLAUDE.md:0\nAGENTS.md:1\n");
    assert_eq!(
        p.cli("crumbfs setup claude --remove >&2; ls; grep -c crumbfs CLAUDE.md || true"),
        "CLAUDE.md\n0\n"
    );
}

#[test]
fn one_hosts_setup_leaves_a_store_and_doctor_names_what_turns_its_hooks_off() {
    let p = Project::empty();
    p.cli("crumbfs setup claude; echo '- [ ] Sign' > TODO.md; crumbfs import TODO.md");
    p.cli(r#"mkdir ../.claude; echo '{"disableAllHooks": true}' > ../.claude/settings.json"#);
    assert!(p.cli("crumbfs doctor").contains("disableAllHooks in "));
    p.cli(r#"echo '{"disableAllHooks": false}' > .claude/settings.local.json"#);
    assert!(!p.cli("crumbfs doctor").contains("disableAllHooks"));
}

#[test]
fn the_rule_for_saving_with_no_mount_lets_no_flag_through() {
    let p = Project::unmounted();
    p.cli("crumbfs add Sign; crumbfs setup claude; grep -F 'Bash(crumbfs write -- tasks/*)' .claude/settings.json");
    p.cli_refuses("crumbfs write -- tasks/1/progress text --db other.db", 2, "unexpected argument");
    assert_eq!(
        p.cli("crumbfs write -- tasks/1/progress --db=other.db; crumbfs cat tasks/1/progress"),
        "--db=other.db\n"
    );
}
