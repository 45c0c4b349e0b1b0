//! What a call means for a task's code: the commits that it made, and the files that another agent has changed too.
//!
//! Both are rare, so the hook opens the store itself, and only once it has found a sign of one.

use std::sync::Arc;
use std::time::Duration;

use super::run::HookRun;
use super::snapshots;
use crate::cli::project::Project;
use crate::commands::code::{KeepCommits, overlap};
use crate::commands::session::Recorded;
use crate::model::Result;
use crate::model::code::ShellCall;
use crate::model::time::Time;
use crate::model::work::SnapshotMoment;
use crate::platform::within;

/// What is not stored by then is found at the task's review or its closing.
const TIME_LIMIT: Duration = Duration::from_millis(1500);

/// Returns its news.
pub fn after_call(run: &Arc<HookRun>, project: &Project, recorded: &Recorded) -> String {
    if run.call.snapshot_moment() != Some(SnapshotMoment::AfterCall) {
        return String::new();
    }
    let project = project.clone();
    let recorded = recorded.clone();
    let run = Arc::clone(run);
    let news = within(TIME_LIMIT, move || {
        let _ = keep_commits(&run, &project, &recorded);
        news_of_overlaps(&run, &project, &recorded).ok()
    });
    news.flatten().unwrap_or_default()
}

fn keep_commits(run: &HookRun, project: &Project, recorded: &Recorded) -> Result<()> {
    let tasks = recorded.tasks_of_call();
    let (Some(repository), Some(command)) = (&project.repository, run.call.shell_command()) else {
        return Ok(());
    };
    let Some(began) = recorded.call_began.filter(|_| !tasks.is_empty()) else { return Ok(()) };
    // The store's clock may be a server's.
    let began = Time(run.began.0.saturating_sub(recorded.at.0.saturating_sub(began.0)));
    let others = if command.contains("git ") { repository.work_trees() } else { Vec::new() };
    let mut trees = others.iter().filter_map(|top| repository.sibling(top)).chain([repository.clone()]);
    if !trees.any(|tree| tree.may_have_moved_since(began)) {
        return Ok(());
    }
    let runner = project.open_quietly()?.in_session(recorded.session.clone());
    runner.run(KeepCommits { tasks, call: ShellCall { began, command: command.to_owned() } })
}

fn news_of_overlaps(run: &HookRun, project: &Project, recorded: &Recorded) -> Result<String> {
    let Some(session) = &recorded.session else { return Ok(String::new()) };
    let overlaps = project.workspace()?.new_overlaps(&snapshots::key_of(run), &session.name, recorded.at)?;
    if overlaps.is_empty() {
        return Ok(String::new());
    }
    overlap::news_of(&project.open_quietly()?, &overlaps)
}
