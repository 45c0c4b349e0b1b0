//! The committed hooks, on a machine with crumbfs and on one without.

use serde_json::Value;

use crate::harness::Project;

const FILES: [(&str, &str); 5] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("cursor", ".cursor/hooks.json"),
    ("copilot", ".github/hooks/crumbfs.json"),
];

fn commands(p: &Project, file: &str) -> Vec<String> {
    let settings = p.json(&format!("cat {file}"));
    let groups =
        settings["hooks"].as_object().unwrap().values().flat_map(|groups| groups.as_array().unwrap());
    let handler =
        |group: &Value| group["hooks"].get(0).unwrap_or(group)["command"].as_str().unwrap().to_owned();
    groups.map(handler).collect()
}

#[test]
fn with_no_crumbfs_each_hook_succeeds_in_silence_in_dash_bash_and_zsh_() {
    let p = Project::empty();
    p.cli("mkdir ../bin; ln -s $(command -v git dash bash zsh) ../bin");
    for (host, file) in FILES {
        p.cli(&format!("crumbfs setup {host}"));
        for command in commands(&p, file) {
            for shell in ["dash", "bash", "zsh"] {
                let done =
                    p.command(shell).env("PATH", p.top.with_file_name("bin")).args(["-c", &command]).output();
                let done = done.unwrap();
                let reply: &[u8] = if host == "cursor" { b"{}\n" } else { b"" };
                assert_eq!(
                    (done.status.code(), &done.stdout[..], &done.stderr[..]),
                    (Some(0), reply, &b""[..]),
                    "{command}"
                );
            }
        }
    }
}

#[test]
fn cursor_gets_json_from_each_hook_and_can_give_its_input_as_a_here_document() {
    let p = Project::unmounted();
    p.cli("crumbfs setup cursor");
    let replies = commands(&p, ".cursor/hooks.json")
        .into_iter()
        .map(|command| p.json(&format!("{command} <<'END'\n{{\"conversation_id\": \"c\"}}\nEND")));
    let replies = Vec::from_iter(replies);
    assert!(replies[0]["additional_context"].as_str().unwrap().contains("You are session cursor-"));
    assert!(replies[1..].iter().all(|reply| *reply == serde_json::json!({})), "{replies:?}");
}

#[test]
fn setup_brings_installed_hooks_up_to_date_and_leaves_a_wrapped_one() {
    let p = Project::unmounted();
    p.cli(r#"mkdir .gemini; echo '{"hooks": {
        "SessionStart": [{"hooks": [{"type": "command", "command": "crumbfs hook start gemini", "timeout": 9}]}],
        "BeforeTool": [{"hooks": [{"type": "command", "command": "crumbfs hook before gemini; exit 0"}]}],
        "AfterTool": [{"hooks": [{"type": "command", "command": "nice crumbfs hook tool gemini"}]}]}}' > .gemini/settings.json"#);
    assert!(p.cli("crumbfs doctor").contains("are not current"));
    p.cli("crumbfs setup gemini");
    let now = commands(&p, ".gemini/settings.json");
    assert_eq!(now.len(), 6);
    assert_eq!(now[2], "nice crumbfs hook tool gemini");
    assert_eq!(now.iter().filter(|command| command.ends_with("; exit 0; trap {continue}")).count(), 5);
    assert!(p.cli("cat .gemini/settings.json").contains(r#""timeout": 9"#));
    assert!(!p.cli("crumbfs doctor").contains("are not current"));
}
