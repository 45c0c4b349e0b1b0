//! The installed hooks, and MCP through the official SDK's client.

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};

use crate::harness::{BINARY, Project};

fn working() -> Project {
    let p = Project::mounted();
    p.task(42, "Sign requests");
    p.sh(r"echo alice > next; printf 'DONE: keys\nNOW: body\n' > tasks/42/progress");
    p
}

#[test]
fn each_installed_hook_answers_its_host_also_after_the_mount_is_killed() {
    for (host, file, events) in [
        ("claude", ".claude/settings.json", ["SessionStart", "PostToolUse"]),
        ("codex", ".codex/hooks.json", ["SessionStart", "PostToolUse"]),
        ("gemini", ".gemini/settings.json", ["SessionStart", "AfterTool"]),
        ("cursor", ".cursor/hooks.json", ["sessionStart", "postToolUse"]),
    ] {
        let mut p = working();
        let settings = p.json(&format!("crumbfs setup {host} >/dev/null; cat {file}"));
        p.kill();
        let fire = |event: &str| {
            let entry = &settings["hooks"][event][0];
            let command = entry["command"].as_str().or(entry["hooks"][0]["command"].as_str()).unwrap();
            let input = match host {
                "cursor" => {
                    json!({ "conversation_id": "s", "hook_event_name": event, "workspace_roots": [p.top] })
                }
                _ => {
                    json!({ "session_id": "s", "hook_event_name": event, "cwd": p.top, "source": "compact", "tool_input": {} })
                }
            };
            p.cli(&format!("cd /; echo '{input}' | {command}"))
        };
        let reply: Value = serde_json::from_str(&fire(events[0])).unwrap();
        let text = if host == "cursor" {
            &reply["additional_context"]
        } else {
            &reply["hookSpecificOutput"]["additionalContext"]
        };
        assert!(
            text.as_str().unwrap().starts_with("# Resume") && text.to_string().contains("NOW: body"),
            "{host}: {reply}"
        );
        assert_eq!(p.read("tasks/42/owner"), "alice\n");
        let expiry = || p.json("crumbfs show 42 --json")["claim"]["lease_expires"].clone();
        let before = expiry();
        let no_news = if host == "cursor" { "{}" } else { "" };
        crate::harness::eventually("the lease is renewed", || {
            fire(events[1]) == no_news && expiry() != before
        });
    }
}

#[test]
fn the_opencode_plugin_serves_both_versions() {
    let p = working();
    let driver = r#"import plugin from "./plugin.mjs";
        const one = { system: [] }, two = { sessionID: "b", system: [] }, hooks = {}, hook = (name, run) => (hooks[name] = run);
        const server = await plugin.server({ directory: process.cwd() });
        await server["tool.execute.after"]({ sessionID: "a", args: {} });
        await server["experimental.chat.system.transform"]({ sessionID: "a" }, one);
        plugin.setup({ location: { directory: process.cwd() }, session: { hook }, tool: { hook } });
        hooks["execute.after"]({ sessionID: "b", input: {} });
        hooks.context(two);
        console.log(JSON.stringify([one.system[0], two.system[0].text]));"#;
    std::fs::write(p.top.join("driver.mjs"), driver).unwrap();
    let texts = p.json(
        "crumbfs setup opencode >/dev/null; cp .opencode/plugins/crumbfs.js plugin.mjs; node driver.mjs",
    );
    assert!(
        texts[0].as_str().unwrap().contains("NOW: body") && texts[1].as_str().unwrap().contains("NOW: body")
    );
}

#[test]
fn a_hook_never_fails_its_host_and_works_without_fuse() {
    let p = Project::empty();
    p.cli("echo junk | crumbfs hook tool claude; crumbfs hook --what; crumbfs hook; crumbfs init; crumbfs add One");
    let printed = p.cli("unshare -rm sh -c 'mount -t tmpfs none /dev && touch /dev/null && echo {} | crumbfs hook start opencode'");
    assert!(
        printed.contains("no /dev/fuse") && printed.contains("crumbfs cat") && printed.contains("«#1» ○ One"),
        "{printed}"
    );
}

#[test]
fn a_new_worktree_gets_its_own_mount_and_can_still_be_removed() {
    let p = working();
    p.cli("git commit -q --allow-empty -m start; git worktree add -q side");
    assert!(
        p.cli("cd side; echo {} | crumbfs hook start opencode; test -d .crumbs/tasks/42")
            .contains("Recovery: held")
    );
    p.cli("git worktree remove side; test ! -e side; test -d .crumbs/tasks/42");
}

#[test]
fn the_sdks_client_drives_a_task_from_creation_to_cleanup() {
    let p = Project::mounted();
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let mut server = p.command(BINARY);
        server.arg("mcp").env_remove("CLAUDE_PROJECT_DIR");
        let client =
            ().serve(rmcp::transport::TokioChildProcess::new(tokio::process::Command::from(server)).unwrap())
                .await
                .unwrap();
        let mut unused: Vec<String> =
            client.list_all_tools().await.unwrap().iter().map(|tool| tool.name.to_string()).collect();
        let mut call = async |tool: &'static str, arguments: Value, expected: &str| {
            unused.retain(|name| name != tool);
            let request =
                CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
            let result = json!(client.call_tool(request).await.unwrap());
            let printed = result["content"][0]["text"].as_str().unwrap();
            assert!(
                printed.contains(expected) && (result["isError"] == true) == expected.contains("fix:"),
                "{tool}: {result}"
            );
        };
        let one = || json!({ "task_id": "#1" });
        call(
            "todo_create",
            json!({ "content": "Sign", "estimate": 90, "tags": ["a"] }),
            "«#1» ○ Sign — est 1h 30m",
        )
        .await;
        call(
            "todo_batch_create",
            json!({ "tasks": [{ "title": "Test", "needs": ["#1"] }, "Ship"] }),
            "«#2» ⛔ Test\n- «#3» ○ Ship",
        )
        .await;
        call("todo_next", json!({}), "«#1»").await;
        call("todo_start", json!({ "task_id": 2 }), "waits for #1\nfix:").await;
        call("todo_claim", json!({ "agent": "al" }), "«#1» ◐").await;
        call("todo_heartbeat", json!({}), "1 lease").await;
        call("context_set", json!({ "key": "task_#1_progress", "value": "DONE: keys\nNOW: body" }), "Saved")
            .await;
        assert_eq!(p.read("tasks/1/progress"), "DONE: keys\nNOW: body");
        call(
            "context_set",
            json!({ "key": "task_#1_progress", "value": "x", "agent": "bob" }),
            "fix: take another",
        )
        .await;
        call("context_set", json!({ "key": "plan", "value": "p" }), "Saved").await;
        call("context_get", json!({ "key": "plan" }), "p").await;
        call("context_get_all", json!({}), "plan:\n  | p").await;
        call("context_stats", json!({}), "2 keys").await;
        call("context_resume", json!({ "minutes_back": 30 }), "Recovery: continue").await;
        call("todo_pause", one(), "⏸").await;
        call("todo_resume", one(), "◐").await;
        call("todo_release", one(), "○").await;
        call("todo_update", json!({ "task_id": "#1", "content": "Seal", "note": "why" }), "Seal — est").await;
        call("todo_tag_add", json!({ "task_id": "#1", "tags": ["b"] }), "Seal").await;
        call("todo_tag_remove", json!({ "task_id": "#1", "tag": "a" }), "Seal").await;
        call("todo_get", one(), "labels: b\n").await;
        call("todo_complete", one(), "✓").await;
        call("context_delete", json!({ "pattern": "task_#1_*" }), "Deleted 0 keys").await;
        call("context_delete", json!({ "key": "plan" }), "Deleted 1 key").await;
        call("todo_archive", json!({}), "«#1»").await;
        call("todo_bulk", json!({ "task_ids": ["#2", 3], "action": "start" }), "◐ Test\n- «#3» ◐").await;
        call("todo_ask", json!({ "task_id": 3, "text": "Why?" }), "⊘").await;
        call("inbox", json!({}), "Why?").await;
        call("todo_review", json!({ "task_id": 3 }), "⊘").await;
        call("todo_answer", json!({ "task_id": 3, "text": "No" }), "«#3»").await;
        call("agents", json!({}), "").await;
        call("todo_delete", json!({ "task_id": "#3" }), "✗").await;
        call("todo_list", json!({ "status": "completed" }), "Seal").await;
        call("roster", json!({}), "1 of 2 outstanding").await;
        call("project_status", json!({}), "archived: 2").await;
        call("work_list", json!({}), "No snapshot has any work").await;
        call("why", json!({ "place": "HEAD" }), "fix:").await;
        call("memory_save", json!({ "content": "Use HMAC" }), "use-hmac.md").await;
        call("memory_get", json!({}), "Use HMAC").await;
        call("search", json!({ "query": "hmac" }), "memory/use-hmac.md").await;
        call("memory_delete", json!({ "name": "use-hmac" }), "Deleted").await;
        call("project_dump", json!({ "path": "dump.jsonl" }), "Wrote").await;
        call("project_restore", json!({ "path": "dump.jsonl" }), "nothing new").await;
        assert_eq!((unused, p.sh("ls context")), (vec![], String::new()));
        client.cancel().await.unwrap();
    });
}
