//! Importing a source again, after changes on either side.

use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::plans::{SPEC, SPEC_KIT};
use super::project::{Project, assert_warns};
use super::trackers::lines;
use super::{replicas, sync_both_ways};
use crate::commands::maintenance::Configure;
use crate::commands::task::add::AddPlan;
use crate::exchange::export;
use crate::exchange::import::ImportReport;
use crate::store::Stage;
use crate::tree::testing::seeded;

/// Imports one Beads issue, as it was on this day of January.
fn load(p: &Project, day: u32, fields: Value) -> ImportReport {
    let mut issue = json!({"id": "b-1", "title": "One", "description": "A\nB\nC\n"});
    issue["updated_at"] = format!("2026-01-{day:02}T00:00:00Z").into();
    issue.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap());
    p.load("issues.jsonl", &issue.to_string())
}

fn edit(p: &Project, task: &str, old: &str, new: &str) {
    let path = format!("tasks/{task}/task.md");
    p.put(&path, &p.get(&path).replacen(old, new, 1));
}

#[test]
fn edits_of_different_lines_and_fields_are_both_kept() {
    let p = Project::new();
    load(&p, 1, json!({"labels": ["a", "b"]}));
    edit(&p, "b-1", "C\n", "C\nMine\n");
    p.put("tasks/b-1/labels", "b\nmine\n");
    let report = load(&p, 2, json!({"priority": 0, "labels": ["a", "c"], "description": "Theirs\nB\nC\n"}));
    assert!(p.get("tasks/b-1/task.md").ends_with("---\nTheirs\nB\nC\nMine\n"));
    assert_eq!([p.get("tasks/b-1/priority"), p.get("tasks/b-1/labels")], ["0\n", "c\nmine\n"]);
    assert_eq!((report.updated, report.warnings, p.get("errors")), (1, vec![], String::new()));
}

#[test]
fn a_conflict_keeps_both_texts_and_our_field_and_is_reported_once() {
    let p = Project::new();
    load(&p, 1, json!({"priority": 2}));
    edit(&p, "b-1", "B\n", "Mine\n");
    p.put("tasks/b-1/priority", "3\n");
    let theirs = json!({"priority": 0, "description": "A\nTheirs\nC\n"});
    let report = load(&p, 2, theirs.clone());
    assert_warns(&report, "b-1 (#1): priority is 0 at the source, and stays 3");
    let (text, head) = (p.get("tasks/b-1/task.md"), p.head());
    assert!(text.contains("Mine") && text.contains("Theirs") && p.get("errors").contains("both versions"));
    assert_eq!((load(&p, 2, theirs).warnings, p.head()), (vec![], head));
}

#[test]
fn an_older_file_changes_nothing_and_a_newer_one_reopens() {
    let p = Project::new();
    load(&p, 5, json!({"status": "closed", "title": "New"}));
    p.write("issues.jsonl", p.read("issues.jsonl") + "\n" + r#"{"id":"b-2","title":"Added"}"#);
    p.import("issues.jsonl");
    let head = p.head();
    assert_warns(&load(&p, 1, json!({"title": "Old"})), "a newer version of 1 item");
    assert_warns(&p.prune("issues.jsonl"), "left alone because it is an older one: #2");
    assert_eq!(p.head(), head);
    load(&p, 9, json!({"title": "New"}));
    assert_eq!(p.get("tasks/b-1/status"), "open\n");
}

#[test]
fn a_plan_from_an_older_branch_reopens_nothing() {
    let p = Project::new();
    p.load(SPEC, &SPEC_KIT.replace("[ ] T002", "[x] T002"));
    p.remove("tasks/T003").unwrap();
    assert_warns(&p.load(SPEC, SPEC_KIT), "line 8 (#4): it is open at the source, but stays done here");
    assert_eq!(p.ready(), ["Formatter"]);
}

#[test]
fn a_task_that_someone_holds_is_closed_only_after_the_claim() {
    let p = Project::new();
    load(&p, 1, json!({}));
    p.put("tasks/b-1/owner", "ann");
    p.put("tasks/b-1/progress", "NOW: half way");
    assert_warns(&load(&p, 2, json!({"status": "closed"})), "ann holds it");
    assert_eq!(p.get("tasks/b-1/progress"), "NOW: half way");
    p.remove("tasks/b-1/owner").unwrap();
    p.import("issues.jsonl");
    assert_eq!(p.get("archive/b-1/status"), "done\n");
}

#[test]
fn an_absent_task_is_reported_then_pruned_and_returns_with_its_item() {
    let (p, whole) = (Project::new(), "# Top\n- [ ] One\n## Later\n- [ ] Two\n- [ ] Three\n");
    p.load("plan.md", whole);
    p.put("tasks/5/owner", "ann");
    let report = p.load("plan.md", "# Top\n- [ ] One\n");
    assert_warns(&report, "no longer in the source: #3, #4, #5; import again with --prune");
    assert_eq!(p.ready(), ["One", "Two"]);

    assert_warns(&p.prune("plan.md"), "#5: it is absent from its source, but stays: ann holds it");
    p.remove("tasks/5/owner").unwrap();
    assert_eq!(p.prune("plan.md").pruned, 2);
    assert_eq!(p.outline(), "Top\n  One\n  [cancelled] Later\n    [cancelled] Two\n    [cancelled] Three\n");
    assert_eq!(p.load("plan.md", whole).created, 0);
    assert_eq!(p.outline(), "Top\n  One\n  Later\n    Two\n    Three\n");
}

#[test]
fn a_renumbered_plan_keeps_each_task_with_its_item() {
    let p = Project::new();
    p.load(SPEC, "- [ ] T001 Schema\n- [ ] T002 Write the sign-in form\n- [ ] T003 Manual\n");
    p.remove("tasks/T001").unwrap();
    p.put("tasks/T002/notes", "mine\n");
    let report =
        p.load(SPEC, "- [ ] T001 Research\n- [ ] T002 Schema\n- [ ] T003 Write the new sign-in form\n");
    assert_eq!(
        p.outline(),
        "[done] T002: Schema\nT003: Write the new sign-in form\nT003-old: Manual\nT001: Research\n"
    );
    assert_eq!((p.get("tasks/T003/notes"), report.absent.len()), ("mine\n".into(), 1));
}

#[test]
fn a_new_item_in_a_finished_phase_opens_the_phase() {
    let p = Project::new();
    p.load("plan.md", "## Setup\n- [x] One\n");
    assert_eq!(p.get("archive/1/status"), "done with its last task\n");
    p.load("plan.md", "## Set up\n- [x] One\n- [ ] Two\n");
    assert_eq!(p.outline(), "Set up\n  [done] One\n  Two\n");
}

#[test]
fn a_moved_plan_is_the_same_one_and_a_copy_is_not() {
    let p = Project::new();
    p.load(SPEC, SPEC_KIT);
    std::fs::rename(p.path("specs/001-accounts"), p.path("specs/001-users")).unwrap();
    let moved = p.load("specs/001-users/tasks.md", &SPEC_KIT.replace("Accounts", "Users"));
    assert_eq!((moved.created, moved.absent.len()), (0, 0));
    let copy = p.load("copy.md", SPEC_KIT);
    assert_eq!(copy.created, 13);
    assert_warns(&copy, "much like specs/001-users/tasks.md");
}

#[test]
fn another_plan_from_the_same_template_is_new_and_a_small_one_that_moved_is_not() {
    let p = Project::new();
    let plan = "# Implementation Plan\n- [ ] 1.1 Add login\n- [ ] 1.2 Write tests\n- [ ] 1.3 Update docs\n";
    p.write("openspec/changes/login/tasks.md", plan);
    p.import("openspec");
    p.rounds();
    std::fs::rename(p.path("openspec/changes/login"), p.path("openspec/changes/auth")).unwrap();
    assert_eq!(p.import("openspec").created, 0);
    std::fs::rename(p.path("openspec/changes/auth"), p.path("openspec/changes/archive")).unwrap();
    p.write("openspec/changes/export/tasks.md", plan.replace("login", "export"));
    let report = p.write_back("openspec").unwrap();
    assert_eq!((report.created, report.ticked), (4, 0));
}

#[test]
fn new_work_does_not_hide_behind_a_closed_task_without_a_word() {
    let p = Project::new();
    p.load(SPEC, "- [ ] T001 Create the User model in src/models\n");
    p.rounds();
    p.load(SPEC, "- [ ] T001 Create the Order model in src/models\n");
    assert_eq!(p.ready(), ["Create the Order model in src/models"]);

    let p = Project::new();
    p.load("TODO.md", "# Sprint\n- [ ] Login\n- [ ] Write tests\n");
    p.rounds();
    let report = p.load("TODO.md", "# Sprint 2\n- [ ] Billing\n- [ ] Write tests\n");
    assert_warns(
        &report,
        "line 3: it is taken for #3 \"Write tests\", which is closed; if it is new work, run `crumbfs reopen 3`",
    );
}

#[test]
fn a_task_that_has_another_parent_here_keeps_its_item() {
    let p = Project::new();
    p.load("TODO.md", "## A\n- [ ] Build A\n- [ ] Write tests\n## B\n- [ ] Build B\n- [ ] Write tests\n");
    p.put("tasks/3/parent", "4");
    let report = p.import("TODO.md");
    assert_eq!((report.unchanged, report.warnings.len(), p.get("tasks/3/parent").trim()), (6, 0, "4"));
}

#[test]
fn a_source_closes_no_task_past_its_proof_or_its_question() {
    let p = Project::new();
    p.runner().run(Configure { setting: Some("done-needs".into()), value: Some("criteria".into()) }).unwrap();
    let plan = |task: char, criterion: char| {
        format!("- [{task}] T001 One\n  Acceptance criteria:\n  - [{criterion}] Fast\n- [{task}] T002 Two\n")
    };
    p.load(SPEC, &format!("{}- [ ] T003 Three\n", plan(' ', ' ')));
    ["T002", "T003"].iter().for_each(|task| p.put(&format!("tasks/{task}/status"), "ask: why?"));
    p.write(SPEC, plan('x', ' '));
    let report = p.prune(SPEC);
    ["lacks the proof", "here it awaits an answer", "stays: it awaits"]
        .iter()
        .for_each(|why| assert_warns(&report, why));
    assert_eq!(p.outline(), "T001: One\n[blocked] T002: Two\n[blocked] T003: Three\n");
    p.load(SPEC, &plan('x', 'x'));
    assert!(p.get("archive/T001/summary").contains("criteria: 1 of 1 ticked"));
}

#[test]
fn a_whole_plan_or_tag_or_list_that_is_gone_is_absent() {
    let p = Project::new();
    ["specs/1-a", "specs/2-b", "other/3-c"]
        .iter()
        .for_each(|at| p.write(&format!("{at}/tasks.md"), format!("- [ ] {at}\n")));
    ["specs", "other"].iter().for_each(|folder| drop(p.import(folder)));
    ["specs/2-b", "other"].iter().for_each(|folder| std::fs::remove_dir_all(p.path(folder)).unwrap());
    assert_eq!((p.import("specs").absent.len(), p.prune("specs").pruned), (1, 1));

    let tag = |title: &str| json!({ "tasks": [{ "id": 1, "title": title }] });
    p.load("tasks.json", &json!({ "master": tag("Kept"), "side": tag("Gone") }).to_string());
    p.write("tasks.json", json!({ "master": tag("Kept") }).to_string());
    p.load("issues.json", r#"[{"number":1,"title":"Closed since"}]"#);
    p.write("issues.json", "[]");
    assert_eq!([p.prune("tasks.json").pruned, p.prune("issues.json").pruned], [1, 1]);
    assert_eq!(p.ready(), ["specs/1-a", "other/3-c", "Kept"]);
}

#[test]
fn two_projects_stay_apart_although_they_share_a_name_or_a_file() {
    let p = Project::new();
    for project in ["a", "b"] {
        p.write(&format!("{project}/backlog/config.yml"), "project_name: app\n");
        for (id, title) in [(1, "Setup"), (2, project)] {
            let task = format!("---\nid: task-{id}\ntitle: {title}\ncreated_date: 2026-01-01\n---\n");
            p.write(&format!("{project}/backlog/tasks/task-{id}.md"), task);
        }
        let issues = [1, 2].map(|number| json!({ "number": number, "title": format!("{project}{number}") }));
        assert_eq!(
            [p.import(project).created, p.load("issues.json", &json!(issues).to_string()).created],
            [2, 2]
        );
    }
}

#[test]
fn a_stores_own_beads_export_makes_no_copies() {
    let p = Project::new();
    p.load("theirs.jsonl", r#"{"id":"crumb-2","title":"Theirs"}"#);
    p.runner().run(AddPlan { source: "- Mine".into(), fields: Default::default(), dry_run: false }).unwrap();
    let mut exported = Vec::new();
    p.look(|reader| export::beads(reader, &mut exported));
    let report = p.load("ours.jsonl", str::from_utf8(&exported).unwrap());
    assert_warns(&report, "crumb-2-2: it is #2 of this store");
    assert_eq!(p.outline(), "crumb-2: Theirs\nMine\n");
}

#[test]
fn two_backlog_projects_stay_apart_and_an_id_that_is_given_again_is_a_new_task() {
    let p = Project::new();
    let write = |folder: &str, title: &str, day: u32| {
        let task = format!("---\nid: task-1\ntitle: {title}\ncreated_date: 2026-01-0{day}\n---\n");
        p.write(&format!("{folder}/task-1 - {title}.md"), task);
    };
    write("north/backlog/tasks", "Ice", 1);
    write("south/backlog/tasks", "Sand", 2);
    assert_eq!([p.import("north").created, p.import("south").created], [1, 1]);
    std::fs::remove_file(p.path("north/backlog/tasks/task-1 - Ice.md")).unwrap();
    write("north/backlog/archive/tasks", "Ice", 1);
    write("north/backlog/tasks", "Snow", 3);
    p.import("north");
    assert_eq!(p.outline(), "[cancelled] task-1-copy2: Ice\nsouth-task-1: Sand\ntask-1: Snow\n");
}

#[test]
fn a_memory_that_was_changed_or_forgotten_here_stays_so() {
    let memories = |value: &str| {
        lines(&["a", "b", "c"].map(|key| json!({"_type": "memory", "key": key, "value": value})))
    };
    let p = Project::new();
    p.load("issues.jsonl", &memories("first"));
    p.put("memory/a.md", "mine");
    p.remove("memory/b.md").unwrap();
    assert_warns(&p.load("issues.jsonl", &memories("second")), "memory/a.md stays as it was left here");
    p.load("issues.jsonl", &memories("first"));
    assert_eq!(
        (p.get("memory/a.md"), p.bytes("memory/b.md"), p.get("memory/c.md")),
        ("mine".into(), None, "second".into())
    );
}

#[test]
fn two_clones_that_import_one_plan_have_each_task_once() {
    let [a, b] = replicas().map(Project::around);
    a.load(SPEC, SPEC_KIT);
    b.load(SPEC, SPEC_KIT);
    b.put("tasks/T002/notes", "from b\n");
    sync_both_ways(&a, &b);
    assert_eq!(
        (a.ready().join(", "), a.get("tasks/T002/notes")),
        ("One, Two, Three, Schema".into(), "from b\n".into())
    );
    for clone in [&a, &b] {
        let report = clone.import(SPEC);
        assert_eq!((report.created, report.updated, report.warnings), (0, 0, vec![]));
    }
}

const ITEMS: usize = 3;

/// One side's version of an item.
#[derive(Clone, Debug, Default, PartialEq)]
struct Item {
    priority: u8,
    labels: BTreeSet<u8>,
    lines: BTreeSet<usize>,
    is_done: bool,
}

#[derive(Clone, Copy, Debug)]
enum Change {
    Priority(u8),
    ToggleLabel(u8),
    AddLine,
    Finish,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Here(usize, Change),
    AtSource(usize, Change),
    /// In a plan, that renumbers every item.
    Rotate,
    Import,
    /// Of the file that was imported first. Only a tracker has the dates that tell it from a newer one.
    ImportOld,
}

impl Item {
    /// Each step has its own number, so that a line is never written twice.
    fn change(&mut self, change: Change, step: usize) {
        match change {
            Change::Priority(priority) => self.priority = priority,
            Change::ToggleLabel(label) => self.labels = &self.labels ^ &BTreeSet::from([label]),
            Change::AddLine => self.lines.extend([step]),
            Change::Finish => self.is_done = true,
        }
    }

    /// The plain rule: what the source changed since `base` is taken, unless it was changed here too.
    fn merge(&mut self, base: &Self, theirs: &Self) {
        if self.priority == base.priority {
            self.priority = theirs.priority;
        }
        self.labels = &(&self.labels - &(&base.labels - &theirs.labels)) | &(&theirs.labels - &base.labels);
        self.lines.extend(&theirs.lines);
        self.is_done |= theirs.is_done;
    }

    fn label_names(&self) -> Vec<String> {
        self.labels.iter().map(|label| format!("l{label}")).collect()
    }

    fn text(&self, indent: &str) -> String {
        self.lines.iter().map(|line| format!("{indent}- Line {line}.\n")).collect()
    }
}

fn source_file(items: &[Item], is_plan: bool, rotation: usize, second: usize) -> String {
    let entry = |position: usize| {
        let (index, item) = ((position + rotation) % ITEMS, &items[(position + rotation) % ITEMS]);
        let (title, priority) = (["Ant", "Bee", "Cat"][index], item.priority);
        let tags = String::from_iter(item.label_names().iter().map(|label| format!("[{label}] ")));
        let mark = if item.is_done { "x" } else { " " };
        match is_plan {
            true => format!("- [{mark}] T00{position} [P] {tags}{title} (P{priority})\n{}", item.text("  ")),
            false => lines(&[json!({
                "id": format!("b-{index}"), "title": title, "priority": priority, "labels": item.label_names(),
                "description": item.text(""), "status": if item.is_done { "closed" } else { "open" },
                "updated_at": format!("2026-01-01T00:00:{second:02}Z"),
            })]),
        }
    };
    (0..ITEMS).map(entry).collect()
}

fn stored(p: &Project) -> Vec<Item> {
    let mut tasks = p.look(|reader| reader.tasks(&Stage::ALL));
    tasks.sort_by_key(|task| task.id);
    let items = tasks.iter().map(|task| {
        let folder = if task.state.archived { "archive" } else { "tasks" };
        let text = p.get(&format!("{folder}/{}/task.md", task.id));
        let lines =
            text.lines().filter_map(|line| line.strip_prefix("- Line ")?.strip_suffix('.')?.parse().ok());
        Item {
            priority: task.priority,
            labels: task.labels.iter().map(|label| label[1..].parse().unwrap()).collect(),
            lines: lines.collect(),
            is_done: !task.is_outstanding(),
        }
    });
    items.collect()
}

fn any_step() -> impl Strategy<Value = Step> {
    let change = || {
        prop_oneof![
            3 => (0..4_u8).prop_map(Change::Priority),
            3 => (0..3_u8).prop_map(Change::ToggleLabel),
            3 => Just(Change::AddLine),
            1 => Just(Change::Finish),
        ]
    };
    prop_oneof![
        5 => (0..ITEMS, change()).prop_map(|(item, change)| Step::Here(item, change)),
        5 => (0..ITEMS, change()).prop_map(|(item, change)| Step::AtSource(item, change)),
        1 => Just(Step::Rotate),
        3 => Just(Step::Import),
        1 => Just(Step::ImportOld),
    ]
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn an_import_takes_what_changed_at_the_source_and_keeps_what_changed_here(
        is_plan: bool,
        steps in prop::collection::vec(any_step(), 1..40),
    ) {
        let (p, name) = (Project::new(), if is_plan { "plan.md" } else { "issues.jsonl" });
        let mut source = vec![Item { lines: [100].into(), ..Item::default() }; ITEMS];
        let (mut here, mut base, mut rotation) = (source.clone(), source.clone(), 0);
        let first = source_file(&source, is_plan, 0, 0);
        p.load(name, &first);
        for (step, number) in steps.into_iter().chain([Step::Import]).zip(1..) {
            match step {
                Step::Here(item, _) if here[item].is_done => {}
                Step::Here(item, change) => {
                    here[item].change(change, number);
                    let file = |name: &str| format!("tasks/{}/{name}", item + 1);
                    match change {
                        Change::Priority(priority) => p.put(&file("priority"), &format!("{priority}\n")),
                        Change::ToggleLabel(_) => p.put(&file("labels"), &here[item].label_names().join("\n")),
                        Change::AddLine => p.append(&file("task.md"), &format!("- Line {number}.\n")).unwrap(),
                        Change::Finish => p.put(&file("status"), "done"),
                    }
                }
                Step::AtSource(item, change) => source[item].change(change, number),
                Step::Rotate => rotation += 1,
                Step::ImportOld if is_plan => {}
                Step::ImportOld => drop(p.load(name, &first)),
                Step::Import => {
                    p.load(name, &source_file(&source, is_plan, rotation, number));
                    (0..ITEMS).for_each(|item| here[item].merge(&base[item], &source[item]));
                    base.clone_from(&source);
                    let head = p.head();
                    prop_assert_eq!((p.import(name).unchanged, p.head()), (ITEMS, head));
                }
            }
            prop_assert_eq!(&stored(&p), &here, "after {:?}", step);
        }
    }
}
