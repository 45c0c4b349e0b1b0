//! Reading other trackers as their own programs do, and writing for Beads.

use serde_json::{Value, json};

use super::import;
use super::project::{Project, assert_warns};
use crate::exchange::export;
use crate::exchange::import::{ImportOptions, Source};
use crate::tree::testing::Fixture;

const BEADS: &str = r#"{"id":"bd-1","title":"Two\nlines","description":"As is.","design":"D","status":"open","priority":0,"labels":["Needs Review"],"owner":"x","dependencies":[{"depends_on_id":"bd-2","type":"blocks"},{"depends_on_id":"gone","type":"blocks"},{"depends_on_id":"bd-3","type":"parent_child"},{"depends_on_id":"bd-2","type":"parent-child"}],"comments":[{"author":"al","text":"hi"}]}
{"id":"bd-2","title":"Loop","status":"parked","notes":null,"dependencies":[{"depends_on_id":"bd-1","type":"conditional-blocks"}]}
{"id":"bd-3","title":"Shut","status":"closed","closed_at":"2026-01-01T00:00:00Z"}
{"id":"bd-3","title":"Duplicate"}
{"id":"bd-4","title":"Deleted","status":"tombstone"}
{"_type":"memory","key":"Build Tip","value":"Use make"}
"#;

#[test]
fn untidy_beads_issues_are_kept_and_reported() {
    let f = Fixture::new();
    let report = import(&f, BEADS.replace('\n', "\r\n").as_bytes(), false).unwrap();
    assert_eq!(
        (report.created, report.skipped, report.links, report.links_kept_as_text, report.comments, f.head()),
        (4, 1, 3, 2, 1, 1)
    );
    for warning in ["used twice", "gone, in needs", "second parent", "wait on each other"] {
        assert!(report.warnings.iter().any(|reported| reported.contains(warning)), "{warning}");
    }
    let source = f.get("tasks/bd-1/task.md");
    assert!(
        source.ends_with("---\nAs is.\n\n## Design\n\nD\n")
            && source.contains("  original-needs: [\"gone\"]\n")
            && source.contains("  owner: \"x\"")
    );
    assert_eq!(
        [f.get("tasks/bd-1/notes"), f.get("archive/bd-3/status"), f.get("tasks/bd-2/status")],
        ["[al] hi\n", "done\n", "paused parked\n"]
    );
    assert_eq!(
        (f.get("tasks/bd-1/labels"), f.get("memory/build-tip.md")),
        ("needs-review\n".into(), "Use make".into())
    );
    f.put("tasks/bd-1/task.md", &source);
}

#[test]
fn a_second_import_changes_only_what_changed_at_the_source() {
    let f = Fixture::new();
    import(&f, BEADS.as_bytes(), false).unwrap();
    f.put("tasks/bd-1/priority", "3");
    let head = f.head();
    assert_eq!((import(&f, BEADS.as_bytes(), false).unwrap().unchanged, f.head()), (4, head));
    let newer = BEADS
        .replace("\"parked\"", "\"closed\"")
        .replace(r#""text":"hi"}"#, r#""text":"hi"},{"text":"more"}"#);
    assert_eq!(import(&f, newer.as_bytes(), false).unwrap().updated, 2);
    assert_eq!(
        [f.get("archive/bd-2/status"), f.get("tasks/bd-1/priority"), f.get("tasks/bd-1/notes")],
        ["done\n", "3", "[al] hi\nmore\n"]
    );
}

#[test]
fn an_issue_that_was_deleted_at_its_source_is_cancelled_once() {
    let (f, tombstone) = (Fixture::new(), br#"{"id":"a","title":"x","status":"tombstone"}"#);
    import(&f, br#"{"id":"a","title":"x"}"#, false).unwrap();
    import(&f, tombstone, false).unwrap();
    assert_eq!(f.get("archive/a/status"), "cancelled deleted at its source\n");
    f.restore("a").unwrap();
    assert_eq!(
        (import(&f, tombstone, false).unwrap().updated, f.get("tasks/a/status")),
        (0, "open\n".into())
    );
}

#[test]
fn a_taskwarrior_export_is_recognised() {
    let file = r#"[
{"id":1,"uuid":"a-1","description":"Pay","status":"pending","start":"20230811T170722Z","priority":"H","project":"home","tags":["x"],"annotations":[{"entry":"20230811T170722Z","description":"late"}]},
{"uuid":"a-2","description":"Then","status":"waiting","wait":"20300101T000000Z","depends":"a-1"},
{"uuid":"a-3","description":"No","status":"deleted"}]"#;
    let f = Fixture::new();
    assert_eq!(import(&f, file.as_bytes(), false).unwrap().skipped, 1);
    assert_eq!(f.get("roster"), "2 of 2 outstanding · 0 blocked\n\n- «#1» ◐ Pay\n- «#2» ⏸ Then\n");
    assert_eq!(
        [f.get("tasks/a-1/labels"), f.get("tasks/a-1/priority"), f.get("tasks/a-2/needs")],
        ["project:home\nx\n", "1\n", "1\n"]
    );
}

#[test]
fn a_backlog_folder_is_read_flaws_and_all() {
    let f = Fixture::new();
    for (path, source) in [
        (
            "tasks/back-1 - A.md",
            "---\nid: BACK-1\ntitle: 'It''s A'\nstatus: To Do # soon\nassignee:\n  - @al\ndependencies: [task-002] # first\npriority: high\n---\nBody\n",
        ),
        ("tasks/back-2 - Bare.md", "No front matter\n"),
        ("completed/back-3 - C.md", "---\r\nid: BACK-3\r\ntitle: C\r\nparent_task_id: back-1\r\n---\r\n"),
    ] {
        let file = f.folder.path().join("backlog").join(path);
        std::fs::create_dir_all(file.parent().unwrap()).and_then(|()| std::fs::write(file, source)).unwrap();
    }
    let source = Source::read(f.folder.path()).unwrap();
    assert_eq!(f.change(|tx| source.apply(tx, &ImportOptions::default())).unwrap().warnings.len(), 2);
    assert_eq!(f.get("roster"), "2 of 3 outstanding · 1 blocked\n\n- «#1» ⛔ It's A\n- «#2» ○ Bare\n");
    assert!(
        f.get("tasks/BACK-1/task.md").contains("assignee: [\"@al\"]")
            && f.get("archive/BACK-3/parent") == "1\n"
    );
}

#[test]
fn a_beads_export_comes_back_as_the_same_roster() {
    let (f, back, mut file) = (
        Fixture::with(&["# One\n\nMore", "---\nneeds: 1\nestimate: 2h\n---\nTwo", "Three"]),
        Fixture::new(),
        Vec::new(),
    );
    f.remove("tasks/3").unwrap();
    f.look(|reader| export::beads(reader, &mut file));
    import(&back, &file, false).unwrap();
    assert_eq!(back.get("roster"), f.get("roster"));
}

#[test]
fn importers_bring_due_dates_and_leave_them_where_the_first_release_kept_them() {
    let f = Fixture::new();
    let beads = br#"{"id":"b","title":"B","due_at":"2027-02-01T09:00:00+01:00"} {"id":"v","title":"V","due_at":"tomorrow"}"#;
    assert!(import(&f, beads, false).unwrap().warnings[0].starts_with("v: \"tomorrow\" is not a date"));
    import(&f, br#"[{"uuid":"t","description":"T","due":"20270202T170722Z"}]"#, false).unwrap();
    let folder = f.folder.path().join("backlog/tasks");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("k - K.md"), "---\nid: k\nDue_Date: '2027-02-03'\n---\n").unwrap();
    f.change(|tx| Source::read(f.folder.path())?.apply(tx, &ImportOptions::default())).unwrap();
    let due = |task: &str| {
        f.get(&format!("tasks/{task}/summary"))
            .lines()
            .find_map(|line| Some(line.strip_prefix("due: ")?.to_owned()))
    };
    assert_eq!(
        ["b", "t", "k", "v"].map(due).each_ref().map(Option::as_deref),
        [Some("2027-02-01T08:00:00Z"), Some("2027-02-02T17:07:22Z"), Some("2027-02-03"), None]
    );
    assert_eq!(f.get("tasks/v/task.md"), "---\ntitle: V\nimported:\n  due_at: \"tomorrow\"\n---\n");

    f.put(
        "tasks/b/task.md",
        &f.get("tasks/b/task.md").replace("due: 2027-02-01T08:00:00Z", "due: 2027-03-01"),
    );
    import(&f, br#"{"id":"b","title":"Renamed","due_at":"2027-02-01T09:00:00+01:00"}"#, false).unwrap();
    assert_eq!(due("b").as_deref(), Some("2027-03-01"));
    let mut file = Vec::new();
    f.look(|reader| export::beads(reader, &mut file));
    assert!(String::from_utf8(file).unwrap().contains(r#""due_at":"2027-03-01T00:00:00Z""#));
}

pub fn lines(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object}\n")).collect()
}

#[test]
fn ready_leaves_out_what_beads_does() {
    let link = |target: &str, kind: &str| json!([{"depends_on_id": target, "type": kind}]);
    let p = Project::new();
    p.load(
        "issues.jsonl",
        &lines(&[
            json!({"id": "b-1", "title": "Wisp", "ephemeral": true}),
            json!({"id": "b-2", "title": "Gate", "issue_type": "gate"}),
            json!({"id": "b-3", "title": "Mail", "issue_type": "message"}),
            json!({"id": "b-4", "title": "Pin", "pinned": true}),
            json!({"id": "b-5", "title": "Molecule", "issue_type": "molecule"}),
            json!({"id": "b-6", "title": "Step", "dependencies": link("b-5", "parent-child")}),
            json!({"id": "b-7", "title": "Gather", "dependencies": link("b-5", "waits-for")}),
            json!({"id": "b-8", "title": "Childless", "dependencies": link("b-2", "waits-for")}),
        ]),
    );
    assert_eq!(p.rounds(), ["Step, Childless", "Gather"]);
}

#[test]
fn taskwarrior_offers_nothing_before_it_is_scheduled_or_after_it_expired() {
    let p = Project::new();
    let file = json!([
        {"uuid": "a", "description": "Later", "status": "pending", "scheduled": "20990101T000000Z"},
        {"uuid": "b", "description": "Due now", "status": "pending", "scheduled": "20010101T000000Z"},
        {"uuid": "c", "description": "Too late", "status": "pending", "until": "20010101T000000Z"},
    ]);
    p.load("tasks.json", &file.to_string());
    assert_eq!(
        (p.ready(), p.get("archive/c/status")),
        (vec!["Due now".into()], "cancelled expired\n".into())
    );
}

#[test]
fn memories_whose_names_look_alike_are_both_kept() {
    let memory = |key: &str, value: &str| json!({"_type": "memory", "key": key, "value": value});
    let p = Project::new();
    p.load("issues.jsonl", &lines(&[memory("a.b", "dot"), memory("a_b", "line")]));
    let head = p.head();
    p.load("issues.jsonl", &lines(&[memory("a_b", "line"), memory("a.b", "dot")]));
    let mut values = p.dump(&["memory"]);
    values.remove("memory/MEMORY.md");
    assert_eq!((Vec::from_iter(values.into_values()), p.head()), (vec!["line".into(), "dot".into()], head));
}

#[test]
fn a_backlog_project_has_its_own_statuses_subfolders_and_real_yaml() {
    let p = Project::new();
    p.write("backlog/config.yml", "project_name: West\nstatuses:\n  - Offen\n  - In Arbeit\n  - Fertig\n");
    p.write("backlog/docs/guide.md", "Guide");
    p.write("backlog/decisions/one.md", "Decided");
    for (file, front_matter) in [
        ("task-1 - A.md", "id: task-1\nstatus: Offen\ntitle: >-\n  Folded\n  title\nlabels: [\"a\", b]"),
        ("task-1.10 - B.md", "id: 1.10\nstatus: in arbeit\ntitle: \"Caf\\u00e9: open\""),
        ("web/old/task-3 - C.md", "id: task-3\nstatus: Fertig\ntitle: C"),
    ] {
        p.write(&format!("backlog/tasks/{file}"), format!("---\n{front_matter}\n---\n"));
    }
    let report = p.import("");
    assert_eq!(p.outline(), "task-1: Folded title #a #b\n[in_progress] 1.10: Café: open\n[done] task-3: C\n");
    assert_eq!(report.warnings, ["not tasks, and not imported: 1 file in decisions/, 1 file in docs/"]);
}

#[test]
fn task_master_is_read_from_its_folder_with_every_tag() {
    let subtasks = json!([
        {"id": 1, "title": "Lex", "status": "done"},
        {"id": 2, "title": "Parse", "dependencies": [1]},
        {"id": 3, "title": "Check", "dependencies": ["1.2"]},
    ]);
    let file = json!({
        "master": {"tasks": [
            {"id": 1, "title": "Parser", "priority": "high", "details": "How", "subtasks": subtasks},
            {"id": "2", "title": "Printer", "dependencies": ["1"]},
            {"id": 3, "title": "Someday", "status": "deferred"},
        ]},
        "docs": {"tasks": [{"id": 1, "title": "Manual", "status": "review"}]},
    });
    let p = Project::new();
    p.write(".taskmaster/tasks/tasks.json", format!("{file:#}"));
    assert_eq!(p.import(".taskmaster").created, 7);
    assert_eq!(
        p.outline(),
        "\
tm-1: Parser #tag:master
  [done] 1.1: Lex #tag:master
  1.2: Parse #tag:master
  1.3: Check #tag:master
tm-2: Printer #tag:master
[paused] tm-3: Someday #tag:master
[blocked] docs-1: Manual #tag:docs
"
    );
    assert!(p.get("tasks/tm-1/task.md").ends_with("## Details\n\nHow\n"));
    assert_eq!(p.rounds(), ["Parse", "Check", "Parser", "Printer"]);
    assert_eq!(p.import("").unchanged, 7);
}

#[test]
fn a_claude_code_list_has_links_at_either_end_and_forgets_what_is_finished() {
    let p = Project::new();
    for task in [
        json!({"id": "1", "subject": "First", "status": "pending", "blocks": ["2", "10"]}),
        json!({"id": "2", "subject": "Second", "status": "pending", "blockedBy": ["1"]}),
        json!({"id": "10", "subject": "Tenth", "status": "pending", "blockedBy": ["2"]}),
    ] {
        p.write(&format!("tasks/web/{}.json", task["id"].as_str().unwrap()), format!("{task:#}"));
    }
    assert_eq!(p.import("tasks/web").links, 3);
    std::fs::remove_file(p.path("tasks/web/1.json")).unwrap();
    let report = p.prune("tasks");
    assert_eq!((report.created, report.pruned, report.absent.len()), (0, 0, 0));
    assert_eq!(p.outline(), "web-1: First\nweb-2: Second\nweb-10: Tenth\n");
    assert_eq!(p.rounds(), ["First", "Second", "Tenth"]);
}

#[test]
fn an_older_claude_code_has_one_file_of_todos() {
    let p = Project::new();
    let todos = r#"[{"content":"One\nIn detail","status":"pending","priority":"high","id":"a"},
        {"content":"Two","status":"completed","activeForm":"Doing two"}]"#;
    assert_eq!(p.load("todos/x.json", todos).format, "claude-code");
    assert_eq!(p.outline(), "a: One\n[done] Two\n");
    assert!(p.get("tasks/a/task.md").ends_with("priority: 1\n---\nIn detail\n"));
    assert_eq!(p.import("todos/x.json").unchanged, 2);
}

#[test]
fn a_github_list_changes_only_the_fields_that_it_has() {
    let p = Project::new();
    let file = json!([
        {"number": 9, "title": "No", "state": "CLOSED", "stateReason": "NOT_PLANNED"},
        {"number": 7, "title": "Crash", "state": "OPEN", "body": "Steps\r\n", "labels": [{"name": "good first"}],
         "comments": [{"author": {"login": "ann"}, "body": "Me too"}]},
    ]);
    p.load("issues.json", &file.to_string());
    p.load("issues.json", r#"[{"number": 7, "title": "Crash at start"}, {"number": 9, "title": "No"}]"#);
    assert_eq!(p.outline(), "gh-7: Crash at start #good-first\n[cancelled] gh-9: No\n");
    assert!(p.get("tasks/gh-7/task.md").ends_with("---\nSteps\n"));
    assert_eq!(p.get("tasks/gh-7/notes"), "[ann] Me too\n");
}

#[test]
fn a_folder_with_two_trackers_names_the_one_that_is_not_read() {
    let p = Project::new();
    p.write(".beads/issues.jsonl", r#"{"id":"b-1","title":"B"}"#);
    p.write(".taskmaster/tasks/tasks.json", r#"{"tasks":[{"id":1,"title":"T"}]}"#);
    assert_warns(&p.import(""), "tasks.json is not read; import it by name");
    p.write("empty/.taskmaster/config.json", "{}");
    let refusal = p.import_with("empty/.taskmaster", ImportOptions::default()).unwrap_err();
    assert!(refusal.cause.contains("nothing of a known format") && refusal.fix.contains("Task Master"));
}

#[test]
fn a_beads_export_keeps_what_came_from_beads_and_writes_what_it_accepts() {
    let original = json!({
        "id": "b-1", "title": "Old", "status": "closed", "close_reason": "Fixed upstream", "assignee": "ann",
        "issue_type": "bug", "external_ref": "gh-9", "created_at": "2025-01-02T03:04:05.123456789-08:00",
        "updated_at": "2025-02-01T00:00:00Z", "closed_at": "2025-02-01T00:00:00Z",
    });
    let (p, long, mut file) = (Project::new(), "é".repeat(300), Vec::new());
    p.load("issues.jsonl", &original.to_string());
    p.mkdir("tasks/2").unwrap();
    p.put("tasks/2/task.md", &format!("---\ntype: research\n---\n{long}\n"));
    p.look(|reader| export::beads(reader, &mut file));
    let issues: Vec<Value> =
        serde_json::Deserializer::from_slice(&file).into_iter().map(Result::unwrap).collect();
    for (key, value) in original.as_object().unwrap() {
        assert_eq!(&issues[0][key], value, "{key}");
    }
    assert_eq!((&issues[1]["issue_type"], &issues[1]["labels"]), (&json!("task"), &json!(["type:research"])));
    assert!(issues[1]["title"].as_str().unwrap().len() <= 500);
    assert!(issues[1]["description"].as_str().unwrap().contains(&long));
}
