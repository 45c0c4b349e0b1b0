//! The working procedure. The tree's `README.md`, `resume` and the hosts' skill are all generated from this
//! one source.

mod step;
mod with_commands;
mod with_files;

use self::step::{COMPLETE, Procedure};
use super::reach::Reach;
use crate::model::TaskId;

const FIELDS: &str = "\
Fields, in `task.md`'s front matter or as files: `estimate`, `priority` (0 to 4), `sequence`, `type`, `labels`,
`defer-until`, `due`, `needs`, `parent`, `discovered-from`, `related`, `verify`.
Statuses: ○ `open`, ◐ `in_progress`, ⊘ `blocked REASON`, ⏸ `paused`, `done`, `cancelled`; ⛔ waits on a need.

Code belongs in git, work in tasks, current steps in the breadcrumb, and lessons in memory. Secrets belong
nowhere here, because every version is kept.
";

fn chosen(access: Reach) -> &'static Procedure {
    match access {
        Reach::Files => &with_files::PROCEDURE,
        Reach::Commands => &with_commands::PROCEDURE,
    }
}

/// A line for each step. `needs_review` says that this project closes no task without one.
pub fn brief(access: Reach, needs_review: bool) -> String {
    let Procedure { opening, steps, completing_by_review, .. } = chosen(access);
    let mut page = format!("{opening}\n");
    for step in steps {
        let brief = if needs_review && step.name == COMPLETE { completing_by_review } else { step.brief };
        page += &format!("- {}: {brief}\n", step.name);
    }
    page
}

/// In place of [`brief`], for the agent that a run has started on this task.
pub fn in_run(access: Reach, id: TaskId) -> String {
    let Procedure { opening, .. } = chosen(access);
    let record = access
        .advise(format!("rewrite -- tasks/{id}/progress"), format_args!("write -- tasks/{id}/progress TEXT"));
    let ask = access.advise(format!("write `ask: TEXT` to tasks/{id}/status"), format_args!("ask {id} TEXT"));
    format!(
        "{opening}\n\
         - Work: on task {id} alone, which is claimed for you. After each step, {record} (DONE, NOW, NEXT).\n\
         - Ask: if only a person can decide, {ask}, and stop. You are started again with the answer.\n\
         - Complete: just stop. `crumbfs run` commits what you leave, tests it and hands it on. Do not push or land it.\n"
    )
}

/// The paths and the steps, with examples.
pub fn procedure(access: Reach) -> String {
    let Procedure { paths, steps, .. } = chosen(access);
    let steps = steps.iter().map(|step| format!("\n## {}\n\n{}\n", step.name, step.detail));
    format!("{paths}\n{FIELDS}{}", steps.collect::<String>())
}

pub fn readme(access: Reach) -> String {
    let tools = if access == Reach::Files { "ordinary file tools" } else { "the crumbfs command" };
    let opening = format!("Task state that outlives you. Use {tools}: each save is atomic and durable.");
    format!("# crumbfs\n\n{opening}\n\n{}", procedure(access))
}
