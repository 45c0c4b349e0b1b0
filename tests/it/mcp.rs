//! What only MCP does: its schemas, and arguments that a model got wrong.

use serde_json::json;

use crate::harness::Project;
use crate::mcp_client::McpClient;

#[test]
fn an_unknown_argument_is_named_after_the_result_and_fails_nothing() {
    let p = Project::unmounted();
    let mut mcp = McpClient::start(&p);
    for (tool, arguments, result, named) in [
        (
            "todo_create",
            json!({ "content": "One", "colour": "red", "unset": null }),
            "- «#1» ○ One\n",
            "1 unknown argument: \"colour\"\n",
        ),
        (
            "todo_batch_create",
            json!({ "tasks": [{ "title": "Two", "owner": "al" }] }),
            "- «#2» ○ Two\n",
            "\"owner\"",
        ),
        (
            "todo_bulk",
            json!({ "task_ids": [2], "action": "start", "tags": ["x"] }),
            "- «#2» ◐ Two\n",
            "\"tags\"",
        ),
        ("todo_list", json!({ "status": "open", "parent": 99 }), "- «#1» ○ One\n", "\"parent\""),
        (
            "context_set",
            json!({ "key": "k", "value": "v", "ttl": 5, "a\nb": 1 }),
            "Saved k",
            r#"2 unknown arguments: "ttl", "a\nb""#,
        ),
        ("context_get", json!({ "key": "k", "raw": true }), "v", "takes key, pattern"),
        ("context_stats", json!({ "verbose": true }), "1 key, 1 bytes", "takes none"),
    ] {
        let blocks = mcp.call(tool, arguments).unwrap();
        assert!(blocks.len() == 2 && blocks[0] == result && blocks[1].contains(named), "{tool}: {blocks:?}");
    }
    let refusal = mcp.call("todo_get", json!({ "taskid": 1 })).unwrap_err().concat();
    assert!(refusal.contains("task_id is missing") && refusal.contains("\"taskid\""), "{refusal}");
}

#[test]
fn a_dry_run_that_is_asked_for_in_other_words_changes_nothing() {
    let p = Project::unmounted();
    p.cli("echo '- [ ] One' > TODO.md");
    let mut mcp = McpClient::start(&p);
    for (dry_run, is_understood) in [(json!(1), true), (json!("Yes"), true), (json!("please"), false)] {
        let result = mcp.call("project_restore", json!({ "path": "TODO.md", "dry_run": dry_run }));
        assert_eq!((result.is_ok(), p.head()), (is_understood, 0), "{result:?}");
    }
}

#[test]
fn force_is_not_taken_from_a_model() {
    let p = Project::unmounted();
    p.cli("crumbfs add One; crumbfs add Two --needs 1");
    let refusal =
        McpClient::start(&p).call("todo_complete", json!({ "task_id": 2, "force": true })).unwrap_err();
    assert!(refusal[0].contains("waits for #1") && refusal[1].contains("\"force\""), "{refusal:?}");
}

#[test]
fn a_refused_update_keeps_its_note_and_its_description() {
    let p = Project::unmounted();
    p.cli("crumbfs add One --alias one");
    let update = json!({ "task_id": "one", "note": "a note", "description": "a long text", "priority": 9 });
    McpClient::start(&p).call("todo_update", update).unwrap_err();
    assert_eq!(
        p.cli("crumbfs cat .history/tasks/1/{task.md/refused-1,notes/refused-2}"),
        "a long text\na note\n"
    );
}

#[test]
fn task_ids_is_read_as_the_first_release_read_it() {
    let p = Project::unmounted();
    p.cli("crumbfs add One; crumbfs add Two; crumbfs add Three");
    let mut mcp = McpClient::start(&p);
    for (tool, arguments, result) in [
        ("todo_complete", json!({ "task_id": 1, "task_ids": [2, 3] }), "- «#2» ✓ Two\n- «#3» ✓ Three\n"),
        ("todo_claim", json!({ "agent": "al", "task_ids": [2] }), "- «#1» ◐ One\n"),
        ("todo_bulk", json!({ "task_ids": [], "action": "tag_add" }), "None\n"),
    ] {
        assert_eq!(mcp.call(tool, arguments).unwrap()[0], result);
    }
    mcp.call("todo_archive", json!({ "task_id": "" })).unwrap_err();
    mcp.call("todo_bulk", json!({ "action": "archive" })).unwrap_err();
    assert_eq!(p.cli("crumbfs ls archive"), "");
}

#[test]
fn text_that_is_no_date_replaces_no_date_and_can_be_cleared() {
    let p = Project::unmounted();
    p.cli("crumbfs add One --due 2099-01-31; crumbfs add Two");
    let blocks = McpClient::start(&p)
        .call("todo_update", json!({ "task_ids": [1, 2], "due": "next friday" }))
        .unwrap();
    assert!(blocks[1].contains("due keeps its value") && blocks[2].contains("kept as text"), "{blocks:?}");
    assert_eq!(
        p.cli("crumbfs cat tasks/{1,2}/task.md"),
        "---\ndue: 2099-01-31\n---\nOne\n---\ndue: next friday\n---\nTwo\n"
    );
    assert_eq!(p.cli("crumbfs edit 2 --due '' >&2; crumbfs cat tasks/2/task.md"), "---\n---\nTwo\n");
}

#[test]
fn every_schema_is_flat_and_describes_each_argument() {
    let tools = McpClient::start(&Project::empty()).request("tools/list", json!({}));
    for construct in ["$ref", "anyOf", "allOf", "oneOf", "\"null\"", "\"default\""] {
        assert!(!tools.to_string().contains(construct), "{construct}");
    }
    for tool in tools["tools"].as_array().unwrap() {
        for (name, property) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(
                property["type"].is_string() && property["description"].is_string(),
                "{} {name}",
                tool["name"]
            );
        }
    }
}

#[test]
fn annotations_say_which_tools_read_delete_or_leave_the_store() {
    let p = Project::unmounted();
    let tools = McpClient::start(&p).request("tools/list", json!({}));
    let with = |hint: &str| {
        let marked = tools["tools"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|tool| tool["annotations"][hint].as_bool().unwrap());
        let mut names: Vec<&str> = marked.map(|tool| tool["name"].as_str().unwrap()).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(
        with("readOnlyHint"),
        "agents context_get context_get_all context_resume context_stats inbox memory_get project_status roster search \
        todo_get todo_list todo_next why work_list"
    );
    assert_eq!(
        with("destructiveHint"),
        "context_delete context_set memory_delete memory_save project_restore todo_archive todo_bulk todo_complete \
        todo_delete todo_tag_remove todo_update"
    );
    assert_eq!(with("openWorldHint"), "project_dump project_restore");
}

#[test]
fn a_line_that_is_not_json_gets_a_parse_error_and_the_server_goes_on() {
    let p = Project::unmounted();
    let info = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "0" } });
    let start = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": info });
    let list = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" });
    let lines = format!(r#"echo '{{'; echo '{start}'; printf '"\377"\n\r\n{{"a":1}} x\n'; echo '{list}'"#);
    let printed = p.cli(&format!("{{ {lines}; }} | crumbfs mcp --lean"));
    let replies: Vec<serde_json::Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (errors, results): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply["id"].is_null());
    assert_eq!(errors.iter().map(|reply| &reply["error"]["code"]).collect::<Vec<_>>(), [&json!(-32700); 3]);
    assert_eq!(results[1]["result"]["tools"].as_array().unwrap().len(), 9);
}
