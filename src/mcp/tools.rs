//! The tools, under Todo-MCP's names. Each runs a command.

use std::fmt::Display;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::arguments::{missing, take};
use super::paging::{self, RESULT_BYTES};
use super::tool::{Effect, Tool};
use crate::commands::claim::{ClaimTask, Heartbeat, Release};
use crate::commands::code::why::Why;
use crate::commands::exchange::{Export, Import};
use crate::commands::memory::{Forget, Recall, Remember};
use crate::commands::task::add::{AddTask, AddTasks};
use crate::commands::task::edit::{ChangeLabels, EditTasks};
use crate::commands::task::find::{List, Search, Show};
use crate::commands::task::keys::{DeleteKey, DeleteKeys, GetKey, MeasureKeys, ReadKeys, SetKey};
use crate::commands::task::lead::{Remark, ShowAgents, ShowInbox};
use crate::commands::task::status::{Archive, Discard, SetStatus};
use crate::commands::views::{FilterArguments, ShowReady, ShowResume, ShowRoster, ShowStats};
use crate::commands::work::recover::ListRecoverable;
use crate::commands::{Command, Runner, text_of};
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Error, Kind, Result, text};

/// With the resume's own limit, this fits in one result.
const RECENT_KEYS_BYTES: usize = 10_000;

/// Enough for the whole working procedure. Some hosts send every listed schema with every request.
pub const LEAN: [&str; 9] = [
    "context_resume",
    "context_set",
    "todo_create",
    "todo_get",
    "todo_claim",
    "todo_complete",
    "todo_release",
    "roster",
    "memory_save",
];

pub fn unlisted_when_lean(tool: &Tool) -> &'static [&'static str] {
    if tool.name == "todo_claim" { &["tags", "type", "parent"] } else { &[] }
}

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::action(
            "context_set",
            "Save a key. task_#42_progress is task 42's breadcrumb",
            |runner, set: SetKey| {
                let saved = format!("Saved {}", set.key);
                runner.run(set).map(|()| saved)
            },
        )
        .that(Effect::Destroys),
        Tool::query("context_get", "Read a key, or those that match a glob", context_get).listing_offset(),
        Tool::query("context_get_all", "Read all keys", read_keys).listing_offset(),
        Tool::action("context_delete", "Delete a key, or those that match a glob", context_delete)
            .that(Effect::Destroys),
        Tool::query(
            "context_resume",
            "Work under way and its next step, then recently saved keys",
            context_resume,
        ),
        Tool::query("context_stats", "Count keys and their bytes", show::<MeasureKeys>),
        Tool::action("todo_create", "Make a task", |runner, add: AddTask| {
            Ok(or_none(runner.run(add)?.tasks))
        }),
        Tool::action("todo_batch_create", "Make several tasks at once", |runner, add: AddTasks| {
            Ok(or_none(runner.run(add)?.tasks))
        }),
        Tool::query("todo_list", "List outstanding tasks, or those that match", show::<List>)
            .listing_offset(),
        Tool::query("todo_get", "One task in full", show::<Show>).listing_offset(),
        Tool::query("todo_next", "The first ready task", |runner, filter: FilterArguments| {
            show(runner, ShowReady { limit: Some(1), filter })
        }),
        Tool::task_action("todo_start", "Start a task", start),
        Tool::task_action("todo_pause", "Pause a task", |runner, set: SetStatus| {
            show(runner, set.to(Status::Paused))
        }),
        Tool::task_action("todo_resume", "Go on with a paused task", start),
        Tool::task_action(
            "todo_complete",
            "Mark a task done and delete its keys",
            |runner, set: SetStatus| show(runner, set.to(Status::Done)),
        )
        .that(Effect::Destroys),
        Tool::task_action("todo_delete", "Cancel a task and archive it", show::<Discard>)
            .that(Effect::Destroys),
        Tool::task_action(
            "todo_archive",
            "Archive a task, or with none named every closed one",
            show::<Archive>,
        )
        .that(Effect::Destroys),
        Tool::task_action(
            "todo_update",
            "Change a task, or add a note. An empty value clears a field",
            show::<EditTasks>,
        )
        .that(Effect::Destroys),
        Tool::task_action("todo_tag_add", "Add labels", show::<ChangeLabels>),
        Tool::task_action("todo_tag_remove", "Remove labels", |runner, labels: ChangeLabels| {
            show(runner, ChangeLabels { remove: true, ..labels })
        })
        .that(Effect::Destroys),
        Tool::with_handler::<Bulk>("todo_bulk", "Do one thing to several tasks at once", Box::new(bulk))
            .listing_agent()
            .that(Effect::Destroys),
        Tool::action(
            "todo_claim",
            "Claim a task, or the first ready one. Claiming again renews",
            |runner, claim: ClaimTask| Ok(or_none(runner.run(claim)?.task)),
        ),
        Tool::action("todo_heartbeat", "Renew your leases", |runner, heartbeat: Heartbeat| {
            Ok(format!("Renewed {}", text::count(runner.run(heartbeat)?.0.len(), "lease")))
        }),
        Tool::task_action("todo_release", "Give up a claim", show::<Release>),
        Tool::query("roster", "The checklist", show::<ShowRoster>).listing_offset(),
        Tool::query("agents", "Who is working, idle or gone, and on what", show::<ShowAgents>)
            .listing_offset(),
        Tool::query("inbox", "What waits on a person", show::<ShowInbox>).listing_offset(),
        Tool::action(
            "todo_ask",
            "Block a task until someone answers a question",
            |runner, remark: Remark| show(runner, remark.into_question()),
        ),
        Tool::action(
            "todo_review",
            "Block a task until someone else completes it",
            |runner, remark: Remark| show(runner, remark.into_review()),
        ),
        Tool::action("todo_answer", "Reply to a blocked task, and hand it back", |runner, remark: Remark| {
            show(runner, remark.into_answer())
        }),
        Tool::query("project_status", "Counts by status, and the checklist", |runner, _: NoArguments| {
            Ok(format!("{}\n{}", runner.run(ShowStats {})?, runner.run(ShowRoster {})?))
        })
        .listing_offset(),
        Tool::query("project_dump", "Export everything to a new file", |runner, mut export: Export| {
            export.file = export.file.map(|file| runner.caller().top.join(file));
            show(runner, export)
        })
        .that(Effect::Exports),
        Tool::action(
            "project_restore",
            "Import an export, a plan or another tracker",
            |runner, import: Import| {
                show(runner, Import { path: runner.caller().top.join(&import.path), ..import })
            },
        )
        .that(Effect::Imports),
        Tool::query(
            "work_list",
            "Lost work and snapshots of files. Only `crumbfs recover` in a shell brings them back",
            show::<ListRecoverable>,
        )
        .listing_offset(),
        Tool::query("why", "The task that made a line or a commit, with its notes", show::<Why>)
            .listing_offset(),
        Tool::query("search", "Find words in tasks, keys and memory", |runner, search: Search| {
            let hits = runner.run(search)?;
            Ok(or_none(if hits.to_string().len() > RESULT_BYTES { hits.spread() } else { hits }))
        })
        .listing_offset(),
        Tool::action("memory_save", "Save a long-term lesson", |runner, remember: Remember| {
            Ok(format!("Saved {}", runner.run(remember)?))
        })
        .that(Effect::Destroys),
        Tool::query("memory_get", "Read a memory, or the index", |runner, recall: Recall| runner.run(recall))
            .listing_offset(),
        Tool::action("memory_delete", "Forget a memory", |runner, forget: Forget| {
            Ok(format!("Deleted {}", runner.run(forget)?))
        })
        .that(Effect::Destroys),
    ]
});

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

/// Runs a command, and returns its result as the CLI would print it.
fn show<C: Command<Output: Display>>(runner: &Runner, command: C) -> Result<String> {
    runner.run(command).map(or_none)
}

fn or_none(result: impl Display) -> String {
    Some(result.to_string()).filter(|text| !text.is_empty()).unwrap_or_else(|| "None\n".to_owned())
}

fn start(runner: &Runner, set: SetStatus) -> Result<String> {
    show(runner, set.to(Status::InProgress))
}

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

#[derive(Deserialize, JsonSchema)]
struct KeyOrPattern {
    /// One key
    key: Option<String>,
    /// A glob, such as task_#42_*
    pattern: Option<String>,
}

fn context_get(runner: &Runner, arguments: KeyOrPattern) -> Result<String> {
    match (arguments.key, arguments.pattern) {
        (Some(key), _) => Ok(text::decode(&runner.run(GetKey { key })?.value.0).into_owned()),
        (None, Some(pattern)) => read_keys(runner, ReadKeys { pattern: Some(pattern), within: None }),
        (None, None) => Err(missing("key or pattern")),
    }
}

fn read_keys(runner: &Runner, read: ReadKeys) -> Result<String> {
    Ok(or_none(text::join(runner.run(read)?, "")))
}

fn context_delete(runner: &Runner, arguments: KeyOrPattern) -> Result<String> {
    let deleted = match (arguments.key, arguments.pattern) {
        (Some(key), _) => runner.run(DeleteKey { key }),
        (None, Some(pattern)) => runner.run(DeleteKeys { pattern }),
        (None, None) => Err(missing("key or pattern")),
    };
    Ok(format!("Deleted {}", text::count(deleted?.len(), "key")))
}

#[derive(Deserialize, JsonSchema)]
struct Recent {
    /// How far back to look for saved keys; 60 by default
    #[schemars(with = "Option<f64>")]
    minutes_back: Option<String>,
}

fn context_resume(runner: &Runner, recent: Recent) -> Result<String> {
    let age = Span::parse(recent.minutes_back.as_deref().unwrap_or("60"))?;
    let resume = runner.run(ShowResume {})?;
    let keys = read_keys(runner, ReadKeys { pattern: None, within: Some(age) })?;
    let keys = paging::page(&keys, 0, RECENT_KEYS_BYTES, |_| "context_get reads any of them".to_owned());
    Ok(format!("{resume}\n## Keys saved in the last {age}\n{keys}"))
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes the arguments, which the action's own tool reads")]
struct Bulk {
    /// Tasks' numbers or aliases
    task_ids: Vec<String>,
    /// start, pause, resume, complete, delete, archive, release, update, tag_add or tag_remove
    action: String,
    /// For tag_add and tag_remove. Any other argument of the action's own tool works too
    tags: Option<Vec<String>>,
}

/// Passes the call on to `todo_ACTION`, which takes any number of tasks.
fn bulk(runner: &Runner, mut given: Map<String, Value>, warnings: &mut Vec<Error>) -> Result<String> {
    const ACTIONS: [&str; 10] = [
        "start",
        "pause",
        "resume",
        "complete",
        "delete",
        "archive",
        "release",
        "update",
        "tag_add",
        "tag_remove",
    ];
    let action = text_of(take(&mut given, "action").ok_or_else(|| missing("action"))?);
    let tool =
        find(&format!("todo_{action}")).filter(|_| ACTIONS.contains(&action.as_str())).ok_or_else(|| {
            Kind::Invalid.because(
                format!("there is no action {}", text::quote(&action)),
                format!("use one of {}", ACTIONS.join(", ")),
            )
        })?;
    match ["task_ids", "task_id", "id"]
        .iter()
        .find_map(|name| given.get(*name).filter(|tasks| !tasks.is_null()))
    {
        // With no task named, `todo_archive` would archive every closed one.
        None => Err(missing("task_ids")),
        Some(Value::Array(tasks)) if tasks.is_empty() => Ok(or_none("")),
        Some(_) => tool.call_unbounded(runner, given, warnings),
    }
}
