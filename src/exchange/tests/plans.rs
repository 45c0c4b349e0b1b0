//! First imports of Markdown plans, and ticking their boxes.

use super::project::{Project, assert_warns};
use super::sync_both_ways;
use crate::commands::maintenance::Configure;
use crate::exchange::import::ImportOptions;
use crate::model::Kind;

pub const SPEC: &str = "specs/001-accounts/tasks.md";
pub const SPEC_KIT: &str = "# Tasks: Accounts

## Format: `[ID] [P?] Description`
- **[P]**: can run in parallel

## Phase 1: Setup
- [x] T001 Skeleton
- [ ] T002 Schema
- [ ] T003 [P] Linter
- [ ] T004 [P] Formatter

## Phase 2: User Story 1 - Sign in (Priority: P1)
**Goal**: people can sign in
- [ ] T005 [US1] Form
    - Keep it short
- [ ] T006 [US1] Session (depends on T002, T005)

## Phase 3: User Story 2 - Sign out (Priority: P3)
- [ ] T007 [US2] Button

## Phase 4: Polish
- [ ] T008 Manual

## Notes
- Commit after each task
";

fn outline_of(name: &str, plan: &str) -> String {
    let p = Project::new();
    p.load(name, plan);
    p.outline()
}

#[test]
fn spec_kit_has_a_task_for_each_box_and_its_order() {
    let p = Project::new();
    let report = p.load(SPEC, SPEC_KIT);
    assert_eq!((report.format, report.warnings), ("spec-kit", vec![]));
    assert_eq!(
        p.outline(),
        "\
Tasks: Accounts
  Phase 1: Setup
    [done] T001: Skeleton
    T002: Schema
    T003: Linter
    T004: Formatter
  Phase 2: User Story 1 - Sign in
    T005: Form #us1
    T006: Session #us1
  Phase 3: User Story 2 - Sign out
    T007: Button #us2
  Phase 4: Polish
    T008: Manual
"
    );
    assert_eq!([p.get("tasks/T005/priority"), p.get("tasks/T006/needs")], ["1\n", "4\n8\n"]);
    assert!(p.get("tasks/T005/task.md").ends_with("---\n- Keep it short\n"));
    assert!(p.get("tasks/7/task.md").ends_with("---\n**Goal**: people can sign in\n"));
    assert!(p.get("tasks/1/task.md").ends_with("## Notes\n- Commit after each task\n"));
    assert_eq!(p.rounds(), ["Schema", "Linter, Formatter", "Form, Button", "Session", "Manual"]);
    assert!(p.get("roster").starts_with("0 of 13 outstanding"));
}

#[test]
fn spec_kit_may_have_numbers_in_place_of_boxes() {
    let forms = [
        "- T001 [X] One\n  - Files: a\n- T002 [P] Two\n- T003 [P] Three\n- T004 Four\n",
        "T001. One [X]\n- Files: a\n\nT002. Two [P]\nT003. [P] Three\nT004. Four\n",
        "### T001: One [X]\n- Files: a\n### T002: Two [P]\n### T003 [P]: Three\n### T004 - Four\n",
        "1. **T001 [X]** – One\n   - Files: a\n2. **T002 [P]** – Two\n3. **T003 [P]** – Three\n4. **T004** – Four\n",
    ];
    for form in forms {
        let p = Project::new();
        p.load(
            SPEC,
            &format!("# Shop\n- Test first\n- T001 → T002\n## Tasks\n{form}## Notes\n- T002 is hard\n"),
        );
        assert_eq!(
            p.outline(),
            "Shop\n  [done] T001: One\n  T002: Two\n  T003: Three\n  T004: Four\n",
            "{form}"
        );
        assert!(p.get("archive/T001/task.md").contains("\n- Files: a\n"), "{form}");
        assert_eq!(p.rounds(), ["Two, Three", "Four"], "{form}");
        assert_warns(&p.write_back(SPEC).unwrap(), "#3 is done, but has no box to tick");
    }
}

#[test]
fn a_legend_a_stray_space_or_another_letter_makes_no_difference() {
    let plan = "- [ ] = Not started\n- [ ] U001 One\n - [ ] T-002 Two\n";
    assert_eq!(outline_of(SPEC, plan), "U001: One\nT-002: Two\n");
    assert_eq!(outline_of("TODO.md", "- [ ] X509 support\n- [ ] Fill a [i]\n"), "X509 support\nFill a [i]\n");
}

#[test]
fn a_need_of_a_later_item_makes_no_loop_with_the_order() {
    let p = Project::new();
    let report = p.load(SPEC, "- [ ] T001 One (depends on T003)\n- [ ] T002 Two\n- [ ] T003 Three\n");
    assert_eq!(report.warnings, [""; 0]);
    assert_eq!(p.rounds(), ["Two", "Three", "One"]);
}

#[test]
fn a_plan_gives_the_same_tasks_however_it_was_saved() {
    let tree = |bytes: &[u8]| {
        let p = Project::new();
        p.write(SPEC, bytes);
        p.import(SPEC);
        let mut files = p.dump(&["tasks", "archive"]);
        files.values_mut().for_each(|text| *text = text.replace("* ", "- ").replace("+ ", "- "));
        files
    };
    let utf16 = Vec::from_iter(format!("\u{feff}{SPEC_KIT}").encode_utf16().flat_map(u16::to_le_bytes));
    let clean = tree(SPEC_KIT.as_bytes());
    assert_eq!(tree(&utf16), clean);
    for saved in [
        SPEC_KIT.replace('\n', "\r\n"),
        SPEC_KIT.replace('\n', "  \n"),
        format!("\u{feff}{SPEC_KIT}"),
        SPEC_KIT.replace("    -", "\t-"),
        SPEC_KIT.replace("- [", "-\t["),
        SPEC_KIT.replace("- [", "* ["),
        SPEC_KIT.replace("- [", "+   ["),
        SPEC_KIT.replace("- [", "1. ["),
        SPEC_KIT.replace("[x]", "[X]"),
        SPEC_KIT.replace("[ ]", "[]"),
        SPEC_KIT.trim_end().to_owned(),
    ] {
        assert_eq!(tree(saved.as_bytes()), clean, "{saved:?}");
    }
}

const KIRO: &str = "# Implementation Plan

## Tasks

- [ ] 1. Parser
  - [-] 1.1 Headers
    - Accept either line ending
    - _Requirements: 2.1_
  - [ ]* 1.2 Fuzz
  - [ ] 1.3 Bodies

- [ ] 2. Printer
- [ ] 2.1 Colours
- [ ] 3. Checkpoint
";

#[test]
fn kiro_goes_in_order_and_nothing_waits_for_what_is_optional() {
    let p = Project::new();
    assert_eq!(p.load(".kiro/specs/parser/tasks.md", KIRO).format, "kiro");
    assert_eq!(
        p.outline(),
        "\
Implementation Plan: parser
  parser-1: Parser
    [in_progress] 1.1: Headers
    1.2: Fuzz #optional
    1.3: Bodies
  parser-2: Printer
    2.1: Colours
  parser-3: Checkpoint
"
    );
    assert!(p.get("tasks/1.1/task.md").ends_with("- Accept either line ending\n- _Requirements: 2.1_\n"));
    assert_eq!(p.ready(), [""; 0]);
    p.put("tasks/1.1/status", "done");
    assert_eq!(p.ready(), ["Bodies", "Fuzz"]);
    p.put("tasks/1.3/status", "done");
    assert_eq!(p.ready(), ["Colours", "Fuzz"]);
}

#[test]
fn kiro_goes_wave_by_wave_if_it_has_waves() {
    let waves = r#"{"waves": [{"id": 0, "tasks": ["1.1", "2.1"]}, {"id": 1, "tasks": ["1.2", "1.3", "9"]}]}"#;
    let p = Project::new();
    let plan = format!("{}\n```json\n{waves}\n```\n", KIRO.replace("[-]", "[ ]"));
    assert_warns(&p.load("tasks.md", &plan), "line 16: a wave names \"9\", which is not there");
    assert_eq!(p.rounds(), ["Headers, Colours", "Bodies, Fuzz", "Checkpoint"]);
}

#[test]
fn a_number_means_the_item_when_a_heading_has_it_too() {
    let p = Project::new();
    let report = p.load(".kiro/specs/a/tasks.md", "## 1. Start\n- [ ] 1. One\n- [ ] 2. Two\n");
    assert_eq!((p.outline().as_str(), report.warnings), ("1. Start\n  a-1: One\n  a-2: Two\n", vec![]));
}

#[test]
fn an_openspec_folder_has_plans_with_no_order_and_ids_that_do_not_collide() {
    let p = Project::new();
    p.write("openspec/changes/archive/2026-01-01-old/tasks.md", "- [x] 1.1 Old\n");
    let refusal = p.import_with("openspec", ImportOptions::default()).unwrap_err();
    assert!(refusal.cause.contains("no current plan; not read: 1 plan under archive/"), "{refusal}");

    p.write("openspec/changes/add-a/tasks.md", "## 1. Build\n- [ ] 1.1 A\n- [ ] 1.2 B\n");
    p.write("openspec/changes/add-b/tasks.md", "## 1. Build\n- [ ] 1.1 C\n");
    let report = p.import("openspec");
    assert_eq!(p.outline(), "add-a-1: Build\n  1.1: A\n  1.2: B\nadd-b-1: Build\n  add-b-1.1: C\n");
    assert_eq!(p.ready(), ["A", "B", "C"]);
    assert!(report.warnings[0].starts_with("not read: 1 plan under archive/"));
    assert_warns(&report, "add-b: other tasks have some of these ids, so the aliases are like add-b-ID");
}

#[test]
fn two_plans_with_the_same_ids_stay_apart() {
    let p = Project::new();
    p.load("specs/001-north/tasks.md", "- [ ] T001 Ice\n- [ ] T002 Snow (depends on T001)\n");
    p.load("specs/002-south/tasks.md", "- [ ] T001 Sand\n- [ ] T002 Sun (depends on T001)\n");
    assert_eq!(p.outline(), "T001: Ice\nT002: Snow\nsouth-T001: Sand\nsouth-T002: Sun\n");
    assert_eq!((p.get("tasks/south-T002/needs"), p.import("specs").unchanged), ("3\n".into(), 4));
}

#[test]
fn a_todo_file_has_statuses_as_headings_and_may_have_no_boxes() {
    let plan = "Todo
====
- Write the manual, and make sure that it explains every flag of the
  command line #docs @ann 2027-01-31
  - with examples
- Ask @bob
- ~~Port to Plan 9~~

In Progress
===========
- Parser (P0)

Done ✓
======
- Lexer
";
    let p = Project::new();
    p.load("TODO.md", plan);
    assert_eq!(
        p.outline(),
        "\
Write the manual, and make sure that it explains every flag of the command line #docs
Ask @bob
[cancelled] Port to Plan 9
[in_progress] Parser
[done] Lexer
"
    );
    let first = p.get("tasks/1/task.md");
    assert!(
        ["due: 2027-01-31", "assignee: \"ann\"", "- with examples"].iter().all(|part| first.contains(part))
    );
    assert_eq!(p.get("tasks/4/priority"), "0\n");
}

#[test]
fn markers_leave_a_title_and_other_brackets_stay() {
    let p = Project::new();
    let report = p.load(
        "plan.md",
        "- [ ] Design the API (P1)
- [ ] Build, then test (depends on: Design the API) (est: 2h)
- [ ] Ship (after lunch) `f(P0)` (depends on: Build, then test)
- [ ] UTF-8 support (depends on: Nowhere)
- [ ] 1.5 GB limit [docs](a.md)
",
    );
    assert_eq!(
        p.outline(),
        "Design the API\nBuild, then test\nShip (after lunch) `f(P0)`\nUTF-8 support\n1.5 GB limit [docs](a.md)\n"
    );
    assert_eq!(
        ["1/priority", "2/needs", "2/estimate", "3/needs"].map(|file| p.get(&format!("tasks/{file}"))),
        ["1\n", "1\n", "2h\n", "2\n"]
    );
    assert_eq!(report.warnings, ["line 4: Nowhere, in needs, is not there; it is kept in task.md"]);
}

#[test]
fn boxes_under_acceptance_criteria_are_criteria() {
    let criteria = "## Acceptance criteria\n\n- [ ] Fast\n- [x] Small\n";
    for plan in [
        "- [ ] Parser\n  - Acceptance criteria:\n    - [ ] Fast\n    - [X] Small\n- [ ] Printer\n",
        "- [ ] Parser\n\n  **Acceptance Criteria**\n  * [ ] Fast\n  * [x] Small\n- [ ] Printer\n",
        "## Parser\n### Acceptance criteria\n- [ ] Fast\n- [x] Small\n## [ ] Printer\n",
    ] {
        let p = Project::new();
        p.load("plan.md", plan);
        assert_eq!(p.outline(), "Parser\nPrinter\n", "{plan}");
        assert!(p.get("tasks/1/task.md").ends_with(criteria), "{plan}");
    }
}

#[test]
fn boxes_in_code_or_comments_are_no_tasks_and_what_is_left_out_is_named() {
    let p = Project::new();
    let report =
        p.load("plan.md", "Intro\n- [ ] One\n  ```\n  - [ ] Code\n  ```\n<!--\n- [ ] Hidden\n-->\n- [ ]\n");
    assert_eq!(p.outline(), "One\n");
    for warning in
        ["line 1: text that belongs to no task", "line 4: boxes in a code block", "line 9: a box with"]
    {
        assert_warns(&report, warning);
    }
}

#[test]
fn a_plan_in_prose_is_one_task() {
    let (p, body) = (Project::new(), "## Context\n\nWhy.\n\n## Steps\n\n1. First\n2. Second\n");
    p.load(".claude/plans/lively-mist.md", &format!("# Add signing\n\n{body}"));
    assert_eq!(p.get("tasks/1/task.md"), format!("---\ntitle: Add signing\n---\n{body}"));
    assert_eq!(outline_of("TODO.md", "# Todo\n\n# Done\n"), "");
}

const NESTED: &str = "# Top\n## Group\n- [ ] T001 [P] One\n- [ ] T002 [P] Two\n";

#[test]
fn a_parent_closes_with_its_last_child_and_opens_with_it() {
    let p = Project::new();
    p.load("plan.md", NESTED);
    p.remove("tasks/T001").unwrap();
    assert_eq!(p.get("tasks/2/status"), "open\n");
    p.put("tasks/T002/status", "cancelled");
    assert_eq!([p.get("tasks/1/status"), p.get("tasks/2/status")], ["done with its last task\n"; 2]);
    p.restore("T001").unwrap();
    assert_eq!([p.get("tasks/1/status"), p.get("tasks/2/status")], ["open\n"; 2]);
    p.put("tasks/T001/status", "cancelled");
    assert_eq!(p.get("tasks/1/status"), "cancelled with its last task\n");
}

#[test]
fn a_parent_that_is_paused_or_has_lost_its_mark_stays_open() {
    let p = Project::new();
    p.load("plan.md", NESTED);
    p.put("tasks/1/status", "paused");
    ["T001", "T002"].iter().for_each(|task| p.put(&format!("tasks/{task}/status"), "done"));
    assert_eq!([p.get("tasks/1/status"), p.get("tasks/2/status")], ["paused", "done with its last task\n"]);

    let p = Project::new();
    p.load("plan.md", NESTED);
    p.put("tasks/2/task.md", &p.get("tasks/2/task.md").replace("auto-close: true\n", ""));
    p.rounds();
    assert_eq!(p.get("tasks/2/status"), "open\n");
}

#[test]
fn a_parent_does_not_close_past_the_proof_that_the_project_needs() {
    let plan = "# Top\n- [ ] T001 One\n## Acceptance criteria\n- [ ] It is fast\n";
    for (needs, status) in [("criteria", "open\n"), ("verify", "done with its last task\n")] {
        let p = Project::new();
        p.runner().run(Configure { setting: Some("done-needs".into()), value: Some(needs.into()) }).unwrap();
        p.load("plan.md", plan);
        p.put("tasks/T001/status", "done");
        assert_eq!(p.get("tasks/1/status"), status);
    }
}

#[test]
fn a_parent_closes_when_two_machines_each_finish_a_child() {
    let [a, b] = super::replicas().map(Project::around);
    a.load("plan.md", NESTED);
    sync_both_ways(&a, &b);
    a.remove("tasks/T001").unwrap();
    b.remove("tasks/T002").unwrap();
    sync_both_ways(&a, &b);
    assert_eq!(a.get("tasks/1000/status"), "done with its last task\n");
}

#[test]
fn write_back_changes_only_the_boxes_of_what_is_done() {
    let plan = format!("\u{feff}{}", SPEC_KIT.replace('\n', " \r\n").replace("- [ ] T003", "*\t[]   T003"));
    let p = Project::new();
    p.load(SPEC, &plan);
    p.remove("tasks/T002").unwrap();
    p.put("tasks/T003/status", "done");
    p.put("tasks/T004/status", "cancelled");
    assert_eq!(p.write_back(SPEC).unwrap().ticked, 2);
    assert_eq!(p.read(SPEC), plan.replace("[ ] T002", "[x] T002").replace("[]   T003", "[x]   T003"));

    p.put("tasks/T003/status", "open");
    let again = p.write_back(SPEC).unwrap();
    assert_eq!((again.ticked, again.updated, p.get("tasks/T003/status")), (0, 0, "open".into()));
}

#[test]
fn write_back_of_anything_else_is_refused_with_nothing_imported() {
    let p = Project::new();
    p.write("issues.jsonl", r#"{"id":"a-1","title":"A"}"#);
    p.write("wide.md", Vec::from_iter("\u{feff}- [ ] A\n".encode_utf16().flat_map(u16::to_le_bytes)));
    for (name, cause) in [("issues.jsonl", "this is beads"), ("wide.md", "is UTF-16")] {
        assert!(p.write_back(name).unwrap_err().cause.ends_with(cause), "{name}");
    }
    assert_eq!(p.head(), 0);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line_or_the_known_formats() {
    let p = Project::new();
    let deep = String::from_iter((0..70).map(|depth| format!("{}- [ ] x\n", " ".repeat(depth))));
    for (name, content, kind, words) in [
        ("a.csv", b"id,title\n1,A\n".to_vec(), Kind::Invalid, "its format is unknown; import reads spec-kit"),
        ("a.json", br#"{"name":"package"}"#.to_vec(), Kind::Invalid, "its format is unknown; import reads"),
        (
            "latin.md",
            b"- [ ] a\n- [ ] caf\xe9\n".to_vec(),
            Kind::Invalid,
            "line 2 is not UTF-8; save the file",
        ),
        ("deep.md", deep.into_bytes(), Kind::TooLarge, "line 65: a plan holds at most"),
        ("long.md", "- [ ] x\n".repeat(50_001).into_bytes(), Kind::TooLarge, "line 50001"),
    ] {
        p.write(name, content);
        let refusal = p.import_with(name, ImportOptions::default()).unwrap_err();
        assert!(refusal.kind == kind && refusal.to_string().contains(words), "{name}: {refusal}");
    }
    // Not every system has a file that never ends.
    if std::path::Path::new("/dev/zero").is_absolute() {
        assert_eq!(p.import_with("/dev/zero", ImportOptions::default()).unwrap_err().kind, Kind::TooLarge);
    }
    assert_eq!(p.head(), 0);
}
