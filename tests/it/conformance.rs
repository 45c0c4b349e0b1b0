//! The same request has the same outcome through a file, the CLI and MCP.

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::mcp_client::McpClient;

/// 1 is open, 2 waits for it, 3 is held by Zoë, and 4 is done.
const SETUP: &str = "crumbfs add One --description Old. --labels a; crumbfs add Two --needs 1; crumbfs add Three; crumbfs add Four
    crumbfs claim 3 --as Zoë; crumbfs done 4; crumbfs context set k old; crumbfs write memory/m.md Fact";

struct Request {
    /// A script in the mount.
    file: &'static str,
    cli: &'static str,
    mcp: (&'static str, Value),
}

/// The tasks, their text and their states; the keys; the memories; and who made the last change.
fn state(p: &Project) -> Value {
    let task = |id: u64| {
        let shown = p.cli(&format!("crumbfs show {id} --json 2>/dev/null || echo {{}}"));
        // Each store is made at another time.
        let now = Regex::new(r"20[0-8]\d-\d\d-\d\d[T ][\d:.]+").unwrap();
        let mut task: Value = serde_json::from_str(&now.replace_all(&shown, "TIME")).unwrap();
        task["last_error"].take();
        task["claim"] = json!([task["claim"]["name"], task["claim"]["here"]]);
        task
    };
    let stored = p.sh("find context -type f -exec grep -H '' {} +; ls memory");
    json!({ "tasks": Vec::from_iter((1..=5).map(task)), "stored": stored, "actor": p.json("crumbfs log -n 1 --json")[0]["actor"] })
}

fn problems(p: &Project) -> Vec<Value> {
    let all = p.json("crumbfs errors --json");
    let brief =
        |problem: &Value| json!([problem["outcome"], problem["path"], problem["task"], problem["fix"]]);
    all.as_array().unwrap().iter().map(brief).collect()
}

/// Sends the request to a fresh store through each front end, and returns each store with whether it
/// succeeded.
fn send(request: &Request) -> [(Project, bool); 3] {
    std::array::from_fn(|front_end| {
        let p = Project::mounted();
        p.cli(SETUP);
        let succeeded = match front_end {
            0 => p.run(&format!("set -e; {}", request.file)).status.success(),
            1 => p.run(&format!("crumbfs {}", request.cli)).status.success(),
            _ => McpClient::start(&p).call(request.mcp.0, request.mcp.1.clone()).is_ok(),
        };
        (p, succeeded)
    })
}

/// `expected` is a JSON pointer into [`state`], and its value.
fn check_accepted(request: Request, expected: (&str, Value)) {
    let states = send(&request).map(|(p, succeeded)| {
        assert!(succeeded && problems(&p).is_empty(), "{}", p.read("errors"));
        state(&p)
    });
    assert_eq!(states[0].pointer(expected.0), Some(&expected.1));
    assert_eq!([&states[1], &states[2]], [&states[0]; 2]);
}

/// `draft` is what must be kept for `path`, if the request had any text of the writer's own.
fn check_refused(request: Request, path: &str, draft: Option<&str>) {
    let entries = send(&request).map(|(p, succeeded)| {
        assert!(!succeeded && p.head() == 8, "{}", p.read("log"));
        if let Some(draft) = draft {
            assert_eq!(p.sh(&format!("cat .history/{path}/refused-*")), draft);
        }
        problems(&p)
    });
    assert_eq!(
        (entries[0].len(), &entries[0][0][0], &entries[0][0][1]),
        (1, &json!("refused"), &json!(path))
    );
    assert_eq!([&entries[1], &entries[2]], [&entries[0]; 2]);
}

macro_rules! cases {
    ($check:ident: $($name:ident: $file:literal, $cli:literal, $tool:ident $arguments:tt => $($expected:expr),+;)*) => {$(
        #[test]
        fn $name() {
            $check(Request { file: $file, cli: $cli, mcp: (stringify!($tool), json!($arguments)) }, $($expected),+);
        }
    )*};
}

cases! { check_accepted:
    making_a_task:
        r"mkdir tasks/five; printf -- '---\nest: 90\ntags: [x, y]\nneeds: 1\n---\nFive\n\nWhy.\n' > tasks/five/task.md",
        "add Five --alias five -d Why. -e 90 --labels x,y --needs 1",
        todo_create { "content": "Five", "alias": "five", "description": "Why.", "estimate": 90, "tags": ["x", "y"], "needs": [1] }
        => ("/tasks/4/standing", json!("waiting"));
    a_title:
        "sed -i s/One/Uno/ tasks/1/task.md",
        "edit 1 --title Uno",
        todo_update { "task_id": 1, "content": "Uno" }
        => ("/tasks/0/description", json!("Uno\n\nOld."));
    a_description:
        r"sed -i 's/Old./New.\n- More./' tasks/1/task.md",
        r"edit 1 --description $'New.\n- More.'",
        todo_update { "task_id": 1, "description": "New.\n- More." }
        => ("/tasks/0/description", json!("One\n\nNew.\n- More."));
    a_field:
        "echo high > tasks/1/priority",
        "edit 1 --priority high",
        todo_update { "task_id": 1, "priority": "high" }
        => ("/tasks/0/priority", json!(1));
    clearing_a_field:
        "rm tasks/2/needs",
        "edit 2 --needs ''",
        todo_update { "task_id": 2, "needs": [] }
        => ("/tasks/1/standing", json!("open"));
    a_due_date:
        "echo 2099/01/31 > tasks/1/due",
        "edit 1 --due 2099/01/31",
        todo_update { "task_id": 1, "due": "2099/01/31" }
        => ("/tasks/0/due", json!("2099-01-31"));
    a_label:
        "echo B >> tasks/1/labels",
        "edit 1 --label a --label B",
        todo_tag_add { "task_id": 1, "tags": ["B"] }
        => ("/tasks/0/labels", json!(["a", "b"]));
    a_note:
        "echo why >> tasks/1/notes",
        "edit 1 --note why",
        todo_update { "task_id": 1, "note": "why" }
        => ("/tasks/0/notes", json!("why\n"));
    a_reason_with_line_breaks:
        r"printf 'done shipped\r\n  in 1.2\n' > $TOP/s; cat $TOP/s > tasks/1/status",
        r"done 1 --reason $'shipped\r\n  in 1.2\n'",
        todo_complete { "task_id": 1, "reason": "shipped\r\n  in 1.2\n" }
        => ("/tasks/0/reason", json!("shipped in 1.2"));
    a_blank_reason:
        "echo 'in_progress  ' > tasks/1/status",
        "start 1 --reason ' '",
        todo_start { "task_id": 1, "reason": " " }
        => ("/tasks/0/reason", Value::Null);
    a_block:
        "echo 'blocked: on keys' > tasks/1/status",
        "edit 1 --status 'blocked: on keys'",
        todo_update { "task_id": 1, "status": "blocked: on keys" }
        => ("/tasks/0/reason", json!("on keys"));
    a_question:
        "echo 'ask: hex?' > tasks/3@Zoë/status",
        "ask 3 hex? --as Zoë",
        todo_ask { "task_id": 3, "text": "hex?", "agent": "Zoë" }
        => ("/tasks/2/notes", json!("[Zoë, TIME UTC] Question: hex?\n"));
    a_review:
        "echo review > tasks/1/status",
        "review 1",
        todo_review { "task_id": 1 }
        => ("/tasks/0/awaits", json!("review"));
    a_link_to_an_agents_task:
        "echo @zoë > tasks/1/related",
        "edit 1 --related @zoë",
        todo_update { "task_id": 1, "related": ["@zoë"] }
        => ("/tasks/0/related", json!([3]));
    a_verify_command:
        "sed -i '1a verify: make test' tasks/1/task.md",
        "edit 1 --verify 'make test'",
        todo_update { "task_id": 1, "verify": "make test" }
        => ("/tasks/0/verify", json!("make test"));
    a_claim_of_the_next_task:
        "echo bob > next",
        "claim --next --as bob",
        todo_claim { "agent": "bob" }
        => ("/tasks/0/owner", json!("bob"));
    a_breadcrumb_under_the_holders_name_in_another_case:
        "printf 'NOW: x' > tasks/3@ZOË/progress",
        "context set 'task_#3_progress' 'NOW: x' --as ZOË",
        context_set { "key": "task_#3_progress", "value": "NOW: x", "agent": "ZOË" }
        => ("/actor", json!("ZOË"));
    a_release:
        "rm tasks/3/owner",
        "release 3",
        todo_release { "task_id": 3 }
        => ("/tasks/2/status", json!("open"));
    archiving:
        "rm -r tasks/1",
        "archive 1",
        todo_archive { "task_id": "#1" }
        => ("/tasks/0/archived", json!(true));
    deleting_a_key:
        "rm context/k",
        "context delete k",
        context_delete { "key": "k" }
        => ("/stored", json!("MEMORY.md\nm.md\n"));
    a_memory:
        "echo Lesson > memory/n.md",
        "remember Lesson --name n",
        memory_save { "content": "Lesson", "name": "n" }
        => ("/stored", json!("context/k:old\nMEMORY.md\nm.md\nn.md\n"));
    forgetting:
        "rm memory/m.md",
        "forget m",
        memory_delete { "name": "m" }
        => ("/stored", json!("context/k:old\nMEMORY.md\n"));
}

cases! { check_refused:
    a_rivals_breadcrumb_is_refused_and_kept:
        "printf precious > tasks/3@bob/p.tmp; mv tasks/3@bob/p.tmp tasks/3@bob/progress",
        "context set 'task_#3_progress' precious --as bob",
        context_set { "key": "task_#3_progress", "value": "precious", "agent": "bob" }
        => "tasks/3/progress", Some("precious");
    a_key_of_a_closed_task_is_refused_and_kept:
        "printf late > tasks/4/p.tmp; mv tasks/4/p.tmp tasks/4/plan",
        "context set 'task_#4_plan' late",
        context_set { "key": "task_#4_plan", "value": "late" }
        => "tasks/4/plan", Some("late");
    closing_a_waiting_task_is_refused_and_its_reason_kept:
        "echo 'done at last' > tasks/2/status",
        "done 2 --reason 'at last'",
        todo_complete { "task_id": 2, "reason": "at last" }
        => "tasks/2/status", Some("done at last\n");
    a_word_that_is_no_status_is_refused_and_kept:
        "echo finito > tasks/1/status",
        "edit 1 --status finito",
        todo_update { "task_id": 1, "status": "finito" }
        => "tasks/1/status", Some("finito\n");
    an_answer_to_no_question_is_refused_and_kept:
        "echo 'answer: yes' > tasks/1/status",
        "answer 1 yes",
        todo_answer { "task_id": 1, "text": "yes" }
        => "tasks/1/status", Some("answer: yes\n");
    a_loop_is_refused:
        "echo 2 > tasks/1/needs",
        "edit 1 --needs 2",
        todo_update { "task_id": 1, "needs": [2] }
        => "tasks/1/needs", None;
    an_ambiguous_estimate_is_refused:
        "echo 2d > tasks/1/estimate",
        "edit 1 --estimate 2d",
        todo_update { "task_id": 1, "estimate": "2d" }
        => "tasks/1/estimate", None;
    a_rivals_claim_is_refused:
        "echo bob > tasks/3/owner",
        "claim 3 --as bob",
        todo_claim { "task_id": 3, "agent": "bob" }
        => "tasks/3/owner", None;
    archiving_a_waiting_task_is_refused:
        "rmdir tasks/2",
        "archive 2",
        todo_archive { "task_id": 2 }
        => "tasks/2", None;
}

#[test]
fn each_view_reads_the_same() {
    let p = Project::mounted();
    p.cli(SETUP);
    let mut mcp = McpClient::start(&p);
    for (file, command, tool, arguments) in [
        ("roster", "roster", "roster", json!({})),
        ("ready", "ready", "todo_next", json!({})),
        ("tasks/3/summary", "show 3", "todo_get", json!({ "task_id": 3 })),
        ("context/k", "context get k", "context_get", json!({ "key": "k" })),
        ("memory/m.md", "cat memory/m.md", "memory_get", json!({ "name": "m" })),
    ] {
        let expected = p.read(file);
        assert_eq!(
            (p.cli(&format!("crumbfs {command}")), mcp.call(tool, arguments)),
            (expected.clone(), Ok(vec![expected]))
        );
    }
}

#[test]
fn a_due_that_is_no_date_is_kept_as_text_by_front_matter_and_mcp() {
    let request = Request {
        file: "sed -i '2a due: whenever' tasks/1/task.md",
        cli: "edit 1 --due whenever",
        mcp: ("todo_update", json!({ "task_id": 1, "due": "whenever" })),
    };
    let [file, (cli, cli_succeeded), mcp] = send(&request);
    for (p, succeeded) in [&file, &mcp] {
        assert_eq!(
            (*succeeded, p.read("tasks/1/task.md").as_str()),
            (true, "---\nlabels: [a]\ndue: whenever\n---\nOne\n\nOld.\n")
        );
        assert!(p.read("errors").contains("warning tasks/1/task.md\n  cause: \"whenever\" is not a date"));
    }
    assert_eq!((state(&file.0), problems(&file.0)), (state(&mcp.0), problems(&mcp.0)));
    assert!(!cli_succeeded && cli.read("errors").contains("refused tasks/1/due"));
}
