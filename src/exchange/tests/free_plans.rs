//! Plans that no tool gives a shape, and those of Cursor and Ralph.

use serde_json::json;

use super::project::{Project, assert_warns};
use crate::commands::task::status::SetStatus;
use crate::exchange::import::ImportOptions;
use crate::model::task::state::Status;

fn loaded(name: &str, plan: &str) -> Project {
    let p = Project::new();
    assert_eq!(p.load(name, plan).warnings, [""; 0], "{plan}");
    let head = p.head();
    p.import(name);
    assert_eq!(p.head(), head, "{plan}");
    p
}

fn rounds(plan: &str) -> String {
    loaded("plan.md", plan).rounds().join(" > ")
}

#[test]
fn an_empty_box_is_work_whatever_is_ticked_inside_it() {
    for (name, plan) in [
        ("TODO.md", "- [ ] Send\n  - [x] Collect\n"),
        (".kiro/specs/a/tasks.md", "- [ ] 1. Send\n  - [x] 1.1 Collect\n"),
        ("TODO.md", "## [ ] Send\n- [x] Collect\n"),
        ("TODO.md", "## Send\nStatus: pending\n- [x] Collect\n"),
    ] {
        let p = loaded(name, plan);
        p.write_back(name).unwrap();
        assert_eq!((p.ready(), p.read(name)), (vec!["Send".to_owned()], plan.to_owned()));
    }
    assert_eq!(rounds("- [ ] Send\n  - [ ] Collect\n"), "Collect > Send");
    assert_eq!(rounds("- [ ] 1. Send\n  - [ ] 1.1 Collect\n"), "Collect");
}

#[test]
fn no_section_closes_above_what_is_open() {
    for plan in ["## Docs\n- [x] Manual\n  - [ ] Index\n", "## Docs [complete]\n- [x] Manual\n- [ ] Index\n"]
    {
        let p = loaded("TODO.md", plan);
        assert_eq!(p.outline(), "Docs\n  [done] Manual\n  Index\n");
        assert_eq!(
            (p.rounds(), p.get("tasks/1/status")),
            (vec!["Index".into()], "done with its last task\n".into())
        );
    }
    let p = Project::new();
    assert_warns(
        &p.load("TODO.md", "## Docs\n- [x] Manual\n- Index\n"),
        "line 1: this section has plain bullets",
    );
    assert_eq!(p.ready(), ["Docs"]);
}

#[test]
fn stages_go_in_order() {
    let steps = "- [ ] **Step 1: Test**\n- [ ] **Step 2:** Commit\n";
    let plan = format!("# Logs\n### Task 1: A\n{steps}### Task 2: B\n{steps}");
    assert_eq!(rounds(&plan), "Step 1: Test > Step 2: Commit > Step 1: Test > Step 2: Commit");
    for (plan, expected) in [
        (
            "# P\nWhy.\n## Task 1: A\n**Step 1: Test**\n## Task 2: B\n## Notes\nText\n",
            "Task 1: A > Task 2: B",
        ),
        ("## Phase 1\n- [ ] A\n- [ ] B\n## Phase 2\n## Phase 3\n- [ ] C\n", "A, B > Phase 2 > C"),
        ("- [ ] Step 1: A\n- [x] Step 2: B\n- [ ] Step 3: C\n", "Step 1: A > Step 3: C"),
        ("## Steps\n1. [ ] A\n2. [ ] B\n", "A > B"),
        ("# P\nDo these in order:\n\n- [ ] A\n- [ ] B\n\nAlso:\n- [ ] C\n", "A, C > B"),
        ("## In this order\n- [ ] A\n- [ ] B\n", "A > B"),
        (
            "# P\n## Task 1: A\n```markdown\n## Inner\n```sh\nls\n```\n- [ ] Box\n```\n## Task 2: B\n",
            "Task 1: A > Task 2: B",
        ),
    ] {
        let p = Project::new();
        p.load("plan.md", plan);
        assert_eq!(p.rounds().join(" > "), expected, "{plan}");
    }
}

#[test]
fn a_need_is_read_however_it_is_worded() {
    for need in [
        ". Needs 2.",
        " — depends on 2",
        ", after #2",
        " - blocked by item 2",
        " depends on task 2",
        " (requires 2)",
        " (once 2 is done)",
        " waits for 2",
        "\n  - Depends on: 2",
        "\n  **Dependencies**: Later",
        "\n  - _Needs 2._",
        "\n  - Prerequisites:\n    - Later",
    ] {
        for plan in
            [format!("- [ ] 1. First{need}\n- [ ] 2. Later\n"), format!("1. [ ] First{need}\n2. [ ] Later\n")]
        {
            assert_eq!(rounds(&plan), "Later > First", "{plan}");
        }
    }
    for need in ["blocks T001", "before T001"] {
        assert_eq!(rounds(&format!("- [ ] T001 First\n- [ ] T002 Later ({need})\n")), "Later > First");
    }
    let items = "# P\n- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n## Dependencies\n";
    assert_eq!(rounds(&format!("{items}- T003 → T001 → T002\n")), "C > A > B");
    assert_eq!(rounds(&format!("{items}- T001 depends on T002 and T003\n- T003 blocks T002\n")), "C > B > A");
    let phases = "## Phase 1\n**Depends on**: Nothing (first)\n- [ ] A\n## Phase 2\nDepends on: none\n- [ ] B\n\
        ## Phase 3\n**Depends on:** Phases 01-02 (for both)\n- [ ] C\n";
    assert_eq!(rounds(phases), "A, B > C");
}

#[test]
fn no_order_is_invented() {
    let p = loaded(
        "TODO.md",
        "- [ ] T001 Milk\n- [ ] T002 Retry after 1\n- [ ] T003 Review, needs 2 reviewers\n",
    );
    assert_eq!(p.ready(), ["Milk", "Retry after 1", "Review, needs 2 reviewers"]);
    let p = Project::new();
    let report =
        p.load("plan.md", "# P\n- [ ] A\n- [ ] B\n## Timeline\n### Phase 1\nSoon\n### Phase 2\nLater\n");
    assert_warns(&report, "line 5: this step is kept only as text (2 in all)");
    assert_eq!(p.rounds(), ["A, B"]);
}

#[test]
fn a_stated_status_is_kept_and_prose_is_no_work() {
    let rest = "### Phase 2: Mend\n- Wrap\n- **Status:** pending\n## Key Decisions\n- Keep it\n## Errors Encountered\n- None yet\n";
    for first in [
        "Survey [complete]\n",
        "Survey (completed 2027-01-31)\n",
        "Survey — Status: done\n",
        "Survey ✅\n",
        "Survey ✅ COMPLETE\n",
        "Survey\n- **Status:** complete\n",
        "Survey\n\nStatus: ✅ **Done** (yesterday)\n",
    ] {
        let p = loaded("task_plan.md", &format!("### Phase 1: {first}- Read\n{rest}"));
        assert_eq!(p.outline(), "[done] Phase 1: Survey\n  [done] Read\nPhase 2: Mend\n  Wrap\n", "{first}");
    }
    let p =
        loaded("TODO.md", "# P\n- [completed] A\n- 🚧 B\n- C\n## Error handling\n- D\n## Goal\n- Speed\n");
    assert_eq!(p.outline(), "P\n  [done] A\n  [in_progress] B\n  C\n  Error handling\n    D\n");
}

#[test]
fn a_status_that_a_title_gains_is_news_of_the_same_task() {
    let plan = "# P\n## Phase 1: Go\n## Phase 2: On\n";
    let p = loaded("plan.md", plan);
    let report = p.load("plan.md", &plan.replace("Go", "Go [complete]"));
    assert_eq!((report.created, p.ready()), (0, vec!["Phase 2: On".to_owned()]));
}

const ROADMAP: &str = "# Roadmap
## Phases
- [x] **Phase 1: Base** - Set it up
- [ ] **Phase 2: Login** - Let people in
## Details
### Phase 1: Base
### Phase 2: Login
**Depends on**: Phase 1
**Success Criteria**:
- [ ] It is fast
";

#[test]
fn an_item_that_is_listed_twice_is_one_task() {
    let p = loaded("ROADMAP.md", ROADMAP);
    assert_eq!(p.outline(), "Roadmap\n  Details\n    [done] Phase 1: Base\n    Phase 2: Login\n");
    assert!(p.get("tasks/4/task.md").contains("Let people in"));
    p.rounds();
    p.write_back("ROADMAP.md").unwrap();
    assert_eq!(p.read("ROADMAP.md"), ROADMAP.replace("[ ] **Phase 2", "[x] **Phase 2"));

    let plan = "# P\n## Soon\n- [ ] T001 A\n## All\n- [ ] T001 A\n- [ ] T002 B\n";
    let p = loaded("TODO.md", plan);
    assert_eq!(p.rounds(), ["A, B"]);
    p.write_back("TODO.md").unwrap();
    assert_eq!(p.read("TODO.md"), plan.replace("[ ]", "[x]"));

    let p = Project::new();
    assert_warns(&p.load("TODO.md", "- [x] Water\n- [ ] Water\n"), "line 2: it repeats line 1");
    assert_eq!(p.outline(), "Water\n");
}

#[test]
fn a_change_that_was_ticked_and_archived_is_done() {
    for has_another in [false, true] {
        let p = Project::new();
        p.write("openspec/changes/add-a/tasks.md", "- [ ] 1.1 A\n- [ ] 1.2 B\n");
        if has_another {
            p.write("openspec/changes/add-b/tasks.md", "- [x] 1.1 C\n");
        }
        p.import("openspec");
        std::fs::remove_dir_all(p.path("openspec/changes/add-a")).unwrap();
        p.write("openspec/changes/archive/2027-01-31-add-a/tasks.md", "- [x] 1.1 A\n- [x] 1.2 B, and more\n");
        p.write("openspec/changes/archive/2026-01-31-old/tasks.md", "- [ ] 1.1 A\n- [ ] 1.2 Old\n");
        let report = p.import("openspec");
        assert_eq!((report.created, report.absent.len(), p.ready().len()), (0, 0, 0), "{report}");
    }
}

#[test]
fn steps_that_were_the_text_of_a_closed_task_are_not_reopened() {
    // Under `.claude` a plan is one task for as long as it has no box.
    let plan = "# Logs\nWhy.\n## Task 1: A\n## Task 2: B\n";
    let p = Project::new();
    p.load(".claude/plan.md", plan);
    p.put("tasks/1/status", "done");
    p.load(".claude/plan.md", &format!("{plan}## Task 3: C\n- [ ] New\n"));
    assert_eq!(p.outline(), "[done] Logs\n  [done] Task 1: A\n  [done] Task 2: B\n  Task 3: C\n    New\n");
}

#[test]
fn what_looks_like_work_or_order_and_is_not_read_is_named() {
    for (plan, warning) in [
        ("# P\n- [ ] A\n## Next steps\n- B\n", "line 4: this list may be work"),
        ("# P\nText\n\n| Task | Status |\n|--|--|\n| A | open |\n", "line 4: a table's rows"),
        (
            "<tasks>\n<task type=\"auto\">\n</task>\n</tasks>\n- [ ] It builds\n",
            "line 2: this step is kept only as text",
        ),
        (
            "# P\n- [ ] T001 A\n- [ ] T002 B\n\nDo not begin T002 before lunch.\n",
            "line 5: this may state an order",
        ),
        ("- [ ] 1. A. Needs 7.\n- [ ] 2. B\n", "line 1: this may state an order"),
        ("- [ ] T001 A\n- [ ] T002 B. Must be done before T001.\n", "line 2: this may state an order"),
        ("## Bugs\n- [ ] A\n## Features\n- B\n- C\n", "line 4: this bullet has no box"),
        ("- [ ] 1. A\n- [ ] 2. B\n", "line 2: a number alone gives no order"),
        ("- [ ] A\n  Depends on: the weather\n", "line 2: a need here names no item"),
        ("# P\n## Phase 1\nStatus: nearly\n## Phase 2\n", "line 3: this status is not known"),
    ] {
        assert_warns(&Project::new().load("plan.md", plan), warning);
    }
}

#[test]
fn both_numbers_are_shown() {
    let p = Project::new();
    let report = p.load("plan.md", "# P\n## Steps\n1. [ ] A\n2. [ ] B\n3. [ ] C\n");
    assert!(report.to_string().contains("item 1 is #3, or plan-1: A\n"), "{report}");
    let runner = p.runner();
    runner.run(SetStatus::new("3".into(), Status::Done, None)).unwrap();
    assert_eq!(runner.take_warnings()[0].cause, "#3 is plan-1, which is item 1 of its plan. Item 3 is #5");
}

const CURSOR: &str = "---
name: Cache
overview: Add a cache
todos:
  - id: keys
    content: Choose the keys
    status: completed
  - id: evict
    content: 'Evict: the old'
    status: pending
    dependencies: [size]
  - id: size
    content: Size it
    status: pending
---

# Cache
";

#[test]
fn cursors_todos_are_its_tasks() {
    for plan in [CURSOR.to_owned(), format!("\u{feff}{}", CURSOR.replace('\n', " \r\n"))] {
        let p = loaded(".cursor/plans/cache_1a.plan.md", &plan);
        assert_eq!(
            p.outline(),
            "Cache\n  [done] keys: Choose the keys\n  evict: Evict: the old\n  size: Size it\n"
        );
        assert_eq!(p.import(".cursor").unchanged, 4);
        assert_eq!(p.rounds(), ["Size it", "Evict: the old"]);
    }
}

#[test]
fn ralphs_stories_go_by_priority_and_a_new_branch_is_a_new_plan() {
    let story = |title: &str, priority: u8| json!({ "id": format!("US-00{priority}"), "title": title, "acceptanceCriteria": ["Tests pass"], "priority": priority, "passes": priority == 1 });
    let file = |branch: &str, stories| {
        json!({ "project": "Shop", "branchName": branch, "userStories": stories }).to_string()
    };
    let p = loaded("prd.json", &file("badges", json!([story("C", 9), story("A", 1), story("B", 2)])));
    assert!(p.get("tasks/US-002/task.md").ends_with("## Acceptance criteria\n\n- [ ] Tests pass\n"));
    assert_eq!(p.rounds(), ["B", "C"]);
    assert_eq!(p.load("prd.json", &file("search", json!([story("B", 2)]))).created, 1);
}

#[test]
fn a_refused_json_file_names_its_line() {
    for (json, line) in [
        ("{\"userStories\": [\n{\"title\": \"A\"},\n{\"title\": \"B\",}\n]}", 3),
        ("{\n\"userStories\": [\n{\"title\": \"A\"},\n{\"id\": \"2\"}\n]}", 4),
        ("{\n\"userStories\": [\n{\"title\": \"A\", \"passes\": \"soon\"}]}", 3),
        ("{\"tasks\": [\n{\"id\": 1},\n{\"status\": \"done\"}]}", 3),
        ("\n{\"stories\": []}", 2),
        ("\n// The plan\n{\"userStories\": []}", 2),
    ] {
        let p = Project::new();
        p.write("prd.json", json);
        let refusal = p.import_with("prd.json", ImportOptions::default()).unwrap_err();
        assert!(refusal.cause.contains(&format!("line {line}:")), "{json}: {refusal}");
    }
}

#[test]
fn an_item_whose_heading_goes_is_the_same_task() {
    let p = loaded("TODO.md", "# Plan\n## Sign\n### Extra\n- [ ] Commit\n## Retry\n- [ ] Commit\n");
    assert_eq!(p.load("TODO.md", "# Plan\n## Sign\n- [ ] Commit\n## Retry\n- [ ] Commit\n").created, 0);
}

#[test]
fn a_priority_with_a_point_keeps_its_place() {
    let stories = json!([{ "title": "C", "priority": 2.0 }, { "title": "B", "priority": 1.5 }, { "title": "A", "priority": 1 }]);
    assert_eq!(loaded("prd.json", &json!({ "userStories": stories }).to_string()).rounds(), ["A", "B", "C"]);
}

#[test]
fn stages_that_are_said_to_have_no_order_get_none() {
    let plan = |second: &str, third: &str| {
        format!(
            "## Phase 1\n- [ ] A\n## Phase 2{second}\n- [ ] B\n## Phase 3{third}\n- [ ] C\n## Phase 4\n- [ ] D\n"
        )
    };
    for (second, third, expected) in [
        ("", " (parallel with Phase 2)", "A > B, C > D"),
        (" (can run in parallel with Phase 3)", "", "A > B, C > D"),
        ("", ": Docs, in parallel with Phase 1", "A, C > B > D"),
        ("", " (independent)", "A, C > B > D"),
        ("", ": Parallel tests", "A > B > C > D"),
    ] {
        assert_eq!(rounds(&plan(second, third)), expected, "{second}{third}");
    }
    let tasks = |words: &str| rounds(&format!("# P\n{words}\n## Task 1: A\n## Task 2: B\n"));
    assert_eq!(tasks("They can be done in any order."), "Task 1: A, Task 2: B");
    assert_eq!(tasks("They cannot be done in any order."), "Task 1: A > Task 2: B");
}

#[test]
fn a_stage_is_not_done_by_its_prerequisites_or_by_a_status_that_a_box_denies() {
    for label in ["### Prerequisites", "**Prerequisites:**"] {
        let plan = format!("# P\n## Phase 1: Web\nMake the form.\n{label}\n- [x] Node\n## Phase 2: Deploy\n");
        assert_eq!(rounds(&plan), "Phase 1: Web > Phase 2: Deploy", "{label}");
    }
    assert_eq!(rounds("# P\nStatus: Complete\n## Phase 1\n- [ ] A\n## Phase 2: Ship\n"), "A > Phase 2: Ship");
}

#[test]
fn what_is_not_to_be_done_now_is_never_ready() {
    let plain = "# P\n## Steps to reproduce\n1. Open it\n## Work\n- A\n## Rollback steps\n1. Restore\n";
    assert_eq!(loaded("TODO.md", plain).outline(), "P\n  Work\n    A\n");
    let p = loaded("TODO.md", "# P\n- [ ] A\n## Out of scope\n- [ ] B\n## Rollback plan\n- [ ] Restore\n");
    assert_eq!(p.rounds(), ["A"]);
    assert_eq!(
        (p.get("archive/4/status"), p.get("tasks/6/status")),
        ("cancelled\n".into(), "paused\n".into())
    );
}

#[test]
fn a_file_that_is_used_again_for_another_plan_has_new_work() {
    let plan = |title: &str, first: char| format!("# Plan: {title}\n- [{first}] Survey\n- [ ] Build\n");
    for (first, is_finished) in [('x', false), ('x', true), (' ', true)] {
        let p = loaded("task_plan.md", &plan("Login", first));
        if is_finished {
            p.rounds();
        }
        p.write("task_plan.md", plan("Billing", ' '));
        assert_warns(&p.write_back("task_plan.md").unwrap(), "taken for a new plan");
        assert_eq!(p.read("task_plan.md"), plan("Billing", ' '));
        assert!(p.ready().ends_with(&["Survey".to_owned(), "Build".to_owned()]));
        let report = p.load("task_plan.md", &plan("Billing", 'x'));
        assert_eq!((report.created, report.updated, p.get("archive/5/status")), (0, 1, "done\n".into()));
    }
    let p = loaded("task_plan.md", &plan("Login", 'x'));
    assert_eq!(p.load("task_plan.md", &plan("Accounts", 'x')).created, 0);
}

#[test]
fn a_box_that_asks_for_finished_work_again_is_not_ticked() {
    let p = loaded("TODO.md", "- [ ] Update\n");
    p.rounds();
    p.write_back("TODO.md").unwrap();
    p.write("TODO.md", "- [x] Update\n- [ ] Update\n");
    assert_warns(&p.write_back("TODO.md").unwrap(), "reopen 1");
    assert_eq!(p.read("TODO.md"), "- [x] Update\n- [ ] Update\n");
}

#[test]
fn renumbered_stages_keep_their_steps() {
    let plan = |names: &[&str]| {
        let task =
            |(name, number)| format!("### Task {number}: {name}\n- [ ] Step 1: Test\n- [ ] Step 2: Commit\n");
        format!("# P\n{}", String::from_iter(names.iter().zip(1..).map(task)))
    };
    let p = loaded("plan.md", &plan(&["Parser", "Printer"]));
    p.put("tasks/3/status", "done");
    p.put("tasks/4/status", "done");
    let report = p.load("plan.md", &plan(&["Lexer", "Parser", "Printer"]));
    assert_eq!((report.created, report.warnings), (3, vec![]));
    assert!(p.outline().contains("[done] Task 2: Parser\n"), "{}", p.outline());
}

#[test]
fn a_remark_after_a_title_makes_no_second_task() {
    let p = loaded("TODO.md", "- [ ] Fix login\n- [ ] Add export\n");
    let report =
        p.load("TODO.md", "- [x] Fix login (2027-01-01, commit abc123)\n- [ ] Add export — ask Bob first\n");
    assert_eq!((report.created, p.ready()), (0, vec!["Add export — ask Bob first".to_owned()]));
}

#[test]
fn the_first_box_in_a_plain_list_drops_no_other_item() {
    let p = loaded("TODO.md", "# TODO\n- Fix crash\n- Add export #ui\n- Add import\n");
    p.write("TODO.md", "# TODO\n- [x] Fix crash\n- Add export #ui\n");
    let report = p.import_with("TODO.md", ImportOptions { prune: true, ..ImportOptions::default() }).unwrap();
    assert_warns(&report, "line 3: this bullet has no box");
    assert_eq!((report.pruned, p.ready()), (1, vec!["Add export".to_owned()]));
}

#[test]
fn an_item_with_a_common_title_moves_with_its_neighbour() {
    let p = loaded("TODO.md", "## Soon\n- [ ] Sign\n- [ ] Commit\n## Later\n- [ ] Log\n- [ ] Commit\n");
    let report = p.load(
        "TODO.md",
        "## Soon\n- [ ] Plan\n## Later\n- [ ] Log\n- [ ] Commit\n### Moved\n- [ ] Sign\n- [ ] Commit\n",
    );
    assert_eq!((report.created, report.absent.len()), (2, 0));
}
