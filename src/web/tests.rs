//! The board's views and changes, with no socket and no browser. `tests/board.sh` tests the real pages.

use hyper::{Method, StatusCode};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::markdown;
use super::routes::Site;
use crate::commands::OnDemand;
use crate::commands::task::revise::OpenedTask;
use crate::model::graph::TaskSet;
use crate::model::graph::critical_path::Schedule;
use crate::model::proof::Requirement;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::Span;
use crate::model::{TaskId, text};
use crate::ops::config;
use crate::tree::testing::{Action, Fixture, seeded};
use crate::view::board::choice::Choice;
use crate::view::board::columns::{Columns, Limits};
use crate::view::board::finished::Finished;
use crate::view::board::pulse::Pulse;
use crate::view::graph::dependencies::{Dependencies, LinkKind};
use crate::view::history::task_changes::TaskChanges;
use crate::view::task::task_line::TaskLines;

fn site(f: &Fixture) -> Site {
    let f = f.clone();
    let store = OnDemand::new(Box::new(move || Ok(f.runner())));
    Site {
        store,
        token: String::new(),
        project: "p".into(),
        is_read_only: false,
        settled_work: Default::default(),
    }
}

fn post(f: &Fixture, fields: Value) -> Value {
    let reply = site(f).reply(&Method::POST, "/do", "", fields.to_string().as_bytes());
    serde_json::from_str(&reply.body).unwrap()
}

fn id(number: u64) -> TaskId {
    TaskId::new(number).unwrap()
}

fn stamp(f: &Fixture) -> String {
    f.look(|reader| TaskLines::of_ids(reader, &[id(1)])).0[0].state_stamp().to_string()
}

/// Each task's estimate in minutes, its needs and its parent. They are numbered from 0.
fn task_set(tasks: &[(u32, Vec<u64>, Option<u64>)]) -> TaskSet {
    let row = |((minutes, needs, parent), number): (&(u32, Vec<u64>, Option<u64>), u64)| TaskIndexRow {
        id: id(number),
        estimate: (*minutes > 0).then(|| Span::minutes(*minutes)),
        needs: needs.iter().copied().map(id).collect(),
        parent: parent.map(id),
        ..TaskIndexRow::default()
    };
    TaskSet::new(tasks.iter().zip(0..).map(row).collect())
}

#[test]
fn the_critical_path_goes_through_a_parents_need_and_leaves_out_a_loop() {
    let epic = [
        (60, vec![], None),
        (500, vec![0], None),
        (20, vec![], Some(1)),
        (0, vec![2], Some(1)),
        (15, vec![], Some(1)),
    ];
    let others = [(5, vec![1], None), (900, vec![], None), (800, vec![8], None), (800, vec![7], None)];
    let schedule = Schedule::of(&task_set(&[&epic[..], &others].concat()));
    assert_eq!(schedule.critical_path, [0, 2, 3, 1, 5].map(id));
    assert_eq!((schedule.minutes, schedule.unestimated, schedule.has_loop), (85, 1, true));
}

#[test]
fn a_long_chain_is_walked_with_no_recursion() {
    let chain = Vec::from_iter((0..50_000_u64).map(|at| (1, Vec::from_iter(at.checked_sub(1)), None)));
    assert_eq!(Schedule::of(&task_set(&chain)).minutes, 50_000);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_critical_path_is_the_longest_chain(drawn in prop::collection::vec((0..90_u32, prop::collection::vec(0..99_u64, 1..3)), 2..12)) {
        let earlier = |needs: &[u64], at: u64| Vec::from_iter(needs.iter().filter_map(|need| need.checked_rem(at)));
        let tasks = Vec::from_iter(drawn.iter().zip(0..).map(|((minutes, needs), at)| (*minutes, earlier(needs, at), None)));
        let mut ends: Vec<u32> = Vec::new();
        for (minutes, needs, _) in &tasks {
            ends.push(minutes + needs.iter().map(|need| ends[*need as usize]).max().unwrap_or(0));
        }
        let schedule = Schedule::of(&task_set(&tasks));
        let path = Vec::from_iter(schedule.critical_path.iter().map(|id| id.get()));
        prop_assert!(path.windows(2).all(|pair| tasks[pair[1] as usize].1.contains(&pair[0])));
        prop_assert_eq!(path.iter().map(|at| tasks[*at as usize].0).sum::<u32>(), *ends.iter().max().unwrap());
        prop_assert_eq!(schedule.minutes, u64::from(*ends.iter().max().unwrap()));
    }

    #[test]
    fn after_any_history_every_page_shows_and_the_queue_gives_the_same_columns(actions in prop::collection::vec(Action::any(), 0..30)) {
        let f = Fixture::with(&["One", "Two", "---\ntype: epic\n---\nThree"]);
        actions.iter().for_each(|action| action.run(&f));
        let columns = |priority| {
            let choice = Choice { priority, ..Choice::default() };
            json!(f.look(|reader| Columns::load(reader, &choice, Limits { cards: [2; 6], parents: 1, also: None })))
        };
        // No action changes a priority, so this filter lets every task through.
        prop_assert_eq!(columns(None), columns(Some(2)));
        for (path, query) in [("/", ""), ("/inbox", ""), ("/board", "q=x"), ("/graph", ""), ("/activity", ""), ("/task", "id=1&changes=99")] {
            prop_assert_eq!(site(&f).reply(&Method::GET, path, query, b"").status, StatusCode::OK, "{}", path);
        }
    }

    #[test]
    fn any_graph_is_drawn(links in prop::collection::vec((1..=12_u64, 1..=12_u64, any::<bool>()), 0..30), focus in 0..=12_u64) {
        let f = Fixture::with(&["T"; 12]);
        for (task, other, is_parent) in links {
            let _ = f.append(&format!("tasks/{task}/{}", if is_parent { "parent" } else { "needs" }), &format!("{other}\n"));
        }
        let query = if focus == 0 { String::new() } else { format!("focus={focus}") };
        prop_assert_eq!(site(&f).reply(&Method::GET, "/graph", &query, b"").status, StatusCode::OK);
    }

    #[test]
    fn no_markdown_makes_a_tag_or_a_link_of_its_own(parts in prop::collection::vec(prop::sample::select(vec![
        "<b x=\"", "<script>", "](", "[", "![", ")", "javascript:x", " \"t\"", "\n", "\n\n", "- [ ] ", "- [✓] ", "\r", "# Acceptance criteria\n",
        "```", "<", ">", "&#106;", "|", "|-:|", "\u{a0}", "'", "\"", "]: ", "*", "_", "~", "\\", "é",
    ]), 0..24)) {
        let written = parts.concat();
        for html in [None, Some(true)].map(|can_tick| markdown::description(&format!("Title\n{written}"), can_tick)) {
            prop_assert!(!["<b ", "<script", "<img", " href=\"", " style=\""].iter().any(|part| html.0.contains(part)), "{}", html.0);
        }
    }
}

#[test]
fn the_graph_is_cut_to_its_limit_with_the_critical_path_first() {
    let f = Fixture::with(&["A", "B", "C", "D", "E"]);
    for (path, text) in [("2/needs", "1"), ("4/needs", "3"), ("5/needs", "3"), ("5/estimate", "1h")] {
        f.put(&format!("tasks/{path}"), text);
    }
    let graph = f.look(|reader| Dependencies::load(reader, &Filter::default(), None, 2));
    let nodes = Vec::from_iter(graph.groups[0].nodes.iter().map(|node| (node.task.id.get(), node.cut_links)));
    assert_eq!(
        (nodes, graph.groups.len(), graph.left_out, graph.has_room),
        (vec![(3, 1), (5, 0)], 1, 3, true)
    );
}

/// Such as `1>2`. A task that is outside the filter is in brackets.
fn drawn(f: &Fixture, filter: &Filter, focus: Option<u64>) -> String {
    let graph = f.look(|reader| Dependencies::load(reader, filter, focus.map(id), 100));
    let mut lines = Vec::new();
    for group in &graph.groups {
        let name = |place: usize| match &group.nodes[place] {
            node if node.is_outside => format!("({})", node.task.id),
            node => node.task.id.to_string(),
        };
        for link in &group.links {
            let sign = match link.kind {
                LinkKind::Need => ">",
                LinkKind::InheritedNeed => "..",
                LinkKind::ToParent => "^",
            };
            lines.push(format!("{}{sign}{}", name(link.from), name(link.to)));
        }
    }
    lines.join(" ")
}

#[test]
fn the_graph_has_inherited_needs_and_blockers_outside_its_filter() {
    let f = Fixture::with(&["First", "Epic", "Child", "Sibling", "Last", "Apart", "Beside"]);
    let links = [
        ("2/needs", "1"),
        ("3/parent", "2"),
        ("4/parent", "2"),
        ("4/needs", "3"),
        ("5/needs", "2"),
        ("7/needs", "1"),
    ];
    for (path, text) in links.into_iter().chain([("4/labels", "api")]) {
        f.put(&format!("tasks/{path}"), text);
    }
    let labelled = Filter { labels: vec!["api".to_owned()], ..Filter::default() };
    assert_eq!(drawn(&f, &Filter::default(), None), "1>2 1..3 1>7 2>5 3>4 4^2");
    assert_eq!(drawn(&f, &labelled, None), "(1)..(3) (3)>4");
    assert_eq!(drawn(&f, &Filter::default(), Some(3)), "1>2 1..3 2>5 3>4 4^2");
    assert_eq!(drawn(&f, &Filter::default(), Some(7)), "1>7");
    assert_eq!(drawn(&f, &Filter::default(), Some(6)), "");
}

#[test]
fn a_description_loses_no_character_that_was_not_meant_as_a_style() {
    for exact in [
        "__init__.py and _private_",
        "2*3*4",
        "src/*.rs or lib/*.rs",
        "*.rs or a.*",
        r"\d+\.\d+ in C:\\x",
        "~5 to ~6 or ~/a~",
    ] {
        assert_eq!(markdown::description(&format!("Title\n{exact}"), None).0, format!("<p>{exact}</p>\n"));
    }
    let styled = markdown::description("Title\n**a** (*b*) ~~c~~ \\*d", None).0;
    assert_eq!(styled, "<p><strong>a</strong> (<em>b</em>) <del>c</del> *d</p>\n");
}

#[test]
fn no_refusal_on_the_board_gives_an_agents_advice() {
    let f = Fixture::with(&[
        "Held",
        "Waits",
        "Parent",
        "Child",
        "Asked",
        "Archived",
        "Open\n# Acceptance criteria\n- [ ] a",
    ]);
    f.in_tree("/agent").put("tasks/1/owner", "alice");
    f.in_tree("/agent").put("tasks/5/status", "ask: why?");
    f.put("tasks/2/needs", "1");
    f.put("tasks/4/parent", "3");
    f.remove("tasks/6").unwrap();
    f.change(|tx| config::set_done_needs(tx, &[Requirement::Criteria, Requirement::Review])).unwrap();
    let mut refusals = 0;
    for task in 1..=8 {
        for action in ["in_progress", "done", "paused", "answer", "note", "free"] {
            let head = f.head();
            let reply = post(&f, json!({ "do": action, "task": task.to_string() }));
            let fix = reply["fix"].as_str().unwrap_or_default();
            let for_others = ["--as", "TEXT", "ready", "another task", "CLI", "roster", "tasks/", "claim"];
            assert!(!for_others.iter().any(|words| fix.contains(words)), "{action} {task}: {fix}");
            refusals += usize::from(!fix.is_empty());
            if f.head() != head {
                post(&f, json!({ "do": "undo", "change": f.head().to_string() }));
            }
        }
    }
    assert!(refusals > 30, "{refusals}");
}

#[test]
fn finished_work_is_in_the_order_of_closing_and_not_of_archiving() {
    let f = Fixture::with(&["T"; 60]);
    for number in 1..=60 {
        f.put(&format!("tasks/{number}/status"), "done");
        f.advance(60);
    }
    (1..=58).for_each(|number| f.remove(&format!("tasks/{number}")).unwrap());
    let finished = f.look(|reader| Finished::load(reader, &Choice::default(), 3));
    assert_eq!(
        (Vec::from_iter(finished.tasks.iter().map(|one| one.task.id.get())), finished.total),
        (vec![60, 59, 58], 60)
    );
}

#[test]
fn a_tasks_history_has_each_changes_lines() {
    let f = Fixture::with(&["One\n\nold\n"]);
    f.put("tasks/1/task.md", "One\n\nnew\n");
    f.put("tasks/1/priority", "1");
    f.put("tasks/1/k", "a");
    ["first\n", "second\n"].iter().for_each(|line| f.append("tasks/1/notes", line).unwrap());
    f.put("tasks/1/status", "done");
    let history = f.look(|reader| TaskChanges::load(reader, id(1), 6));
    let lines = |change: &crate::view::history::task_changes::TaskChange| {
        let files = change.files.iter().map(|file| {
            format!(
                "{}: {}",
                file.file,
                text::join(file.lines.iter().map(|(sign, line)| format!("{sign}{line}")), ",")
            )
        });
        text::join(files, "; ")
    };
    let expected = [
        "status: -open,+done; k: -a",
        "notes: +second",
        "notes: +first",
        "k: +a",
        "priority: +1",
        "task.md:  ,-old,+new",
    ];
    assert_eq!(
        (Vec::from_iter(history.changes.iter().map(lines)), history.total),
        (expected.map(String::from).into(), 8)
    );
    assert!(history.changes.iter().all(|change| !change.reaches_further));
}

#[test]
fn the_pulse_follows_changes_and_heartbeats_and_is_otherwise_still() {
    let f = Fixture::with(&["One"]);
    let before = f.look(Pulse::load);
    assert_eq!(before, f.look(Pulse::load));
    f.put("tasks/1/owner", "alice");
    let claimed = f.look(Pulse::load);
    f.advance(1);
    f.put("tasks/1/owner", "alice");
    let renewed = f.look(Pulse::load);
    assert!(
        before.tasks != claimed.tasks && claimed.tasks == renewed.tasks && claimed.agents != renewed.agents
    );
}

#[test]
fn a_review_that_was_sent_back_meanwhile_is_not_approved() {
    let f = Fixture::with(&["One"]);
    f.in_tree("/agent").put("tasks/1/status", "review: see it");
    let seen = stamp(&f);
    f.put("tasks/1/status", "answer: not yet");
    f.advance(60);
    f.in_tree("/agent").put("tasks/1/status", "review: see it");
    let doubt = &post(&f, json!({ "do": "done", "task": "1", "seen": seen }))["accepted"];
    assert_eq!(doubt, "only its card in the inbox shows what you would approve");
    let approve = |seen| post(&f, json!({ "do": "done", "task": "1", "seen": seen, "accepted": doubt }));
    assert_eq!(approve(seen)["kind"], "busy");
    assert_eq!(approve(stamp(&f))["change"], f.head());
}

#[test]
fn markdown_drops_no_line_and_no_cell() {
    for source in [
        "[TODO]: lost\n\ntext",
        "text\n\n[TODO]: lost",
        "- [TODO]: lost\n- item",
        "> [TODO]: lost",
        "[a]: first\n[a]: lost\n# Heading",
        "| a |\n|---|\n| b | lost |\n| c |",
    ] {
        let shown = super::markdown::description(&format!("Title\n\n{source}"), None).0;
        assert_eq!(shown.matches("lost").count(), 1, "{source}: {shown}");
    }
}

#[test]
fn a_tick_finds_its_criterion_by_its_words() {
    let f = Fixture::with(&["One\n# Acceptance criteria\n- [ ] new\n- [ ] a\n- [ ] b\n- [ ] b\n"]);
    let tick = |number: &str, text: &str| {
        post(&f, json!({ "do": "tick", "task": "1", "number": number, "text": text, "ticked": "true" }))
    };
    let kinds = [tick("1", "a"), tick("4", "b"), tick("2", "b"), tick("0", "gone")]
        .map(|reply| reply["kind"].clone());
    assert_eq!(json!(kinds), json!([null, null, "busy", "busy"]));
    assert!(f.get("tasks/1/task.md").ends_with("- [ ] new\n- [x] a\n- [ ] b\n- [x] b\n"));
}

#[test]
fn an_edit_keeps_the_files_line_ends_and_both_sides_of_a_conflict() {
    let source = "\u{feff}# One\r\n\r\nfirst\r\nsecond\r\n";
    let f = Fixture::with(&[source]);
    let edit = |title: &str, description: &str| {
        post(
            &f,
            json!({ "do": "edit", "task": "1", "source": json!(source).to_string(), "was.title": "One", "title": title, "description": description }),
        )
    };
    assert_eq!(edit("One", "first\nsecond\n")["change"], Value::Null);
    assert_eq!(edit(" ", "first")["kind"], "blank");
    edit("Uno", "first\ntheirs\n");
    assert_eq!(f.get("tasks/1/task.md"), "\u{feff}# Uno\r\n\r\nfirst\r\ntheirs\r\n");
    assert!(edit("One", "first\nmine\n")["warnings"][0]["fix"].as_str().unwrap().contains("both versions"));
    assert!(["Uno", "theirs", "mine"].iter().all(|part| f.get("tasks/1/task.md").contains(part)));
}

#[test]
fn a_request_that_makes_no_sense_is_refused_with_a_fix() {
    let f = Fixture::with(&["One"]);
    let head = f.head();
    for fields in [
        json!([]),
        json!({}),
        json!({ "do": "verify", "task": "1" }),
        json!({ "do": "done", "task": "-1" }),
        json!({ "do": "done", "task": "9" }),
        json!({ "do": "priority", "task": "1", "priority": "9" }),
        json!({ "do": "undo", "change": i64::MAX.to_string() }),
        json!({ "do": "undo", "change": i64::MIN.to_string() }),
        json!({ "do": "edit", "task": "1", "source": "{" }),
        json!({ "do": "add", "title": "" }),
    ] {
        assert!(post(&f, fields.clone())["fix"].is_string() && f.head() == head, "{fields}");
    }
    for (path, query) in [
        ("/task", ""),
        ("/task", "id=%00%ff"),
        ("/board", "priority=x"),
        ("/board", "parent=9&open=-1"),
        ("/x", ""),
    ] {
        assert!(site(&f).reply(&Method::GET, path, query, b"").body.contains("Fix: "), "{path}?{query}");
    }
}

#[test]
fn an_edit_changes_only_its_part_whatever_the_first_lines_are() {
    let conflict = "<<<<<<< saved meanwhile\nTheirs\n=======\nMine\n>>>>>>> this save\n\nold\n";
    for (source, title, description, expected) in [
        (conflict, "", "Final\n\nold", "Final\n\nold\n"),
        ("Title\n=====\nold\n", "New", "=====\nnew", "New\n=====\nnew\n"),
        ("One\nOne again\n", "Two", "One again", "Two\nOne again\n"),
        ("One", "One", "added", "One\n\nadded\n"),
        ("One\n\nold\n", "One", "", "One\n"),
        ("---\ntitle: One\n---\nold\n", "Two", "new", "---\ntitle: Two\n---\nnew\n"),
    ] {
        let f = Fixture::with(&[source]);
        let was = OpenedTask { source: source.to_owned(), ..OpenedTask::default() }.title();
        let source = json!(source).to_string();
        post(
            &f,
            json!({ "do": "edit", "task": "1", "source": source, "was.title": was.unwrap_or_default(), "title": title, "description": description }),
        );
        assert_eq!(f.get("tasks/1/task.md"), expected);
    }
    assert_eq!(crate::model::task::definition::with_description(conflict, "new"), "Theirs\n\nnew\n");
}
