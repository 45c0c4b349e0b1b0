//! The plugins' files, which are generated here, and a plugin's hooks beside a project's.

use std::path::Path;
use std::{env, fs};

use HookSource::{Plugin, Project, User};

use super::*;
use crate::hosts::hook::source_in;
use crate::hosts::setup::plan;

/// A plugin holds only hooks. A skill or an MCP server would reach the model in every project.
fn files() -> Vec<(&'static str, String)> {
    let (name, description) = ("crumbfs", env!("CARGO_PKG_DESCRIPTION"));
    let pretty = |value: Value| format!("{value:#}\n");
    let hooks = |host| plan::hooks(host, Plugin).make("").unwrap();
    let manifest = json!({ "name": name, "version": env!("CARGO_PKG_VERSION"), "description": description });
    let mut claude = manifest.clone();
    claude["author"] = json!({ "name": name });
    let for_claude = json!({
        "name": name,
        "description": description,
        "owner": { "name": name },
        "plugins": [{ "name": name, "description": description, "source": "./mount-scripts/plugins/claude" }],
    });
    let for_codex = json!({
        "name": name,
        "plugins": [{ "name": name, "source": { "source": "local", "path": "./mount-scripts/plugins/codex" } }],
    });
    vec![
        (".claude-plugin/marketplace.json", pretty(for_claude)),
        ("mount-scripts/plugins/claude/.claude-plugin/plugin.json", pretty(claude)),
        ("mount-scripts/plugins/claude/hooks/hooks.json", hooks(Host::Claude)),
        (".agents/plugins/marketplace.json", pretty(for_codex)),
        ("mount-scripts/plugins/codex/.codex-plugin/plugin.json", pretty(manifest.clone())),
        ("mount-scripts/plugins/codex/hooks/hooks.json", hooks(Host::Codex)),
        // Gemini CLI looks for these two only at the top of a repository.
        ("gemini-extension.json", pretty(manifest)),
        ("hooks/hooks.json", hooks(Host::Gemini)),
    ]
}

#[test]
fn the_plugins_files_are_what_setup_would_write() {
    for (file, content) in files() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        if env::var_os("CRUMBFS_TEST_REWRITE").is_some() {
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, &content)).unwrap();
        }
        let there = fs::read_to_string(path).unwrap_or_default();
        assert_eq!(there, content, "{file}; run: CRUMBFS_TEST_REWRITE=1 cargo test --lib plugins");
    }
}

#[test]
fn a_hooks_flags_name_its_source() {
    for (flags, source) in
        [("", Project), ("--user", User), ("--plugin", Plugin), ("--user --plugin", Plugin)]
    {
        let words: Vec<String> =
            format!("start claude {flags}").split_whitespace().map(str::to_owned).collect();
        assert_eq!(source_in(&words), source, "{flags}");
    }
}

/// Which of these hooks of one event count.
fn counted(agent: &Agent, hook: Hook, event: &str, sources: &[HookSource]) -> Vec<HookSource> {
    let input = json!({ "hook_event_name": event });
    sources
        .iter()
        .copied()
        .filter(|source| !agent.hook_from(*source, hook, input.clone()).is_repeat)
        .collect()
}

#[test]
fn an_event_counts_once_however_many_sources_have_its_hook() {
    let f = Fixture::new();
    let agent = Agent { f: f.clone(), host: Host::Claude, id: "id".into(), pids: vec![1] };
    assert_eq!(counted(&agent, Hook::Start, "SessionStart", &[Plugin, Project, User]), [Plugin]);
    // Two calls at once.
    assert_eq!(counted(&agent, Hook::Before, "PreToolUse", &[User, Project, User, Project]), [User, User]);
    for seconds in [1, 9, 10, 3600] {
        f.advance(seconds);
        assert_eq!(counted(&agent, Hook::Before, "PreToolUse", &[Project, Plugin, User]).len(), 1);
    }
}

#[test]
fn a_plugin_supplies_the_hooks_that_a_project_lacks_or_loses() {
    let f = Fixture::new();
    let agent = Agent::start(&f, &[1]);
    assert_eq!(counted(&agent, Hook::Tool, "PostToolUse", &[Project, Plugin]), [Project]);
    assert_eq!(counted(&agent, Hook::Tool, "PostToolUseFailure", &[Plugin]), [Plugin]);
    f.advance(10);
    assert_eq!(counted(&agent, Hook::Tool, "PostToolUse", &[Plugin]), [Plugin]);
}
