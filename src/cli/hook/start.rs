//! The start hook: it mounts, registers the session, and gives it its resume.

use std::sync::Arc;
use std::time::Duration;

use super::delivery::{Delivery, WantedResume};
use super::run::HookRun;
use crate::cli::mount::tending;
use crate::cli::project::Project;
use crate::cli::project::folders::claude_folders;
use crate::commands::exchange::sync::{NoteRemoteTracker, RemoteTracker};
use crate::hosts::{Host, auto_memory, setup};
use crate::model::session::event::HookSource;
use crate::model::{Error, Kind, Result, text};
use crate::platform::{MOUNTS_BY_DEFAULT, paths};
use crate::view::resume;

const SYNC_TIMEOUT: Duration = Duration::from_secs(3);

/// Returns what to tell the session.
pub fn start(run: &Arc<HookRun>) -> Result<String> {
    let Some(project) = run.project()? else { return Ok(String::new()) };
    let on_remote = project.ask_remote_before_making_store();
    if let Some(tracker @ RemoteTracker::Found(_)) = &on_remote {
        return Ok(in_fresh_clone(run, &project, tracker));
    }
    let mount_error = tending::mount(&project).err();
    if let Some(error) = &mount_error {
        do_without_mount(&project, error)?;
    }
    if let Some(tracker) = on_remote {
        let _ = project.open_quietly()?.run(NoteRemoteTracker(tracker));
    }
    if run.call.subagent().is_none() {
        project.auto_sync().start(SYNC_TIMEOUT);
    }
    let notices = notices(&project, mount_error.as_ref());
    let wanted = WantedResume {
        bytes: resume::BYTES - notices.len(),
        skips_loaded_memories: mount_error.is_none() && loads_memories_itself(run, &project),
    };
    match run.record(&project, false, Some(wanted)) {
        Delivery::ByMount(answer) | Delivery::ByHook(answer) => match answer?.resume {
            Some(resume) => Ok(notices + &resume),
            // Another hook or a run's prompt has given it.
            None => Ok(String::new()),
        },
        // The mount would have made the store, so its error has the cause.
        Delivery::NoStore(error) if error.kind == Kind::NotFound => Err(mount_error.unwrap_or(error)),
        Delivery::NoStore(error) => Err(error),
    }
}

/// The project's tasks are on its remote, so no store is made.
fn in_fresh_clone(run: &HookRun, project: &Project, tracker: &RemoteTracker) -> String {
    let _ = project.guard(None);
    // With no store, nothing records which hook came first. So the project's own speaks, if it runs.
    let is_at_top = run.call.folder().is_some_and(|folder| paths::resolve(folder) == project.top);
    if run.source != HookSource::Project && is_at_top && setup::is_installed(run.call.host, &project.top) {
        return String::new();
    }
    format!("# Resume\n{tracker}\n")
}

fn do_without_mount(project: &Project, mount_error: &Error) -> Result<()> {
    // Elsewhere a mount's process makes the store.
    if !MOUNTS_BY_DEFAULT {
        project.create_store()?;
    }
    let is_stuck = mount_error.kind == Kind::Locked;
    if !is_stuck && let Ok(runner) = project.open_quietly() {
        let _ = project.guard(Some(&runner));
    }
    Ok(())
}

/// What the session must know before it reads its resume.
fn notices(project: &Project, mount_error: Option<&Error>) -> String {
    let mut notices = String::new();
    if MOUNTS_BY_DEFAULT && let Some(error) = mount_error {
        notices += &format!(
            "You cannot use .crumbs ({}). Use the same paths through the CLI: crumbfs cat, ls, \
             write, append, mkdir and rm -r.\n\n",
            text::shorten(&error.cause, 200)
        );
    }
    if let Err(error) = project.check_none_rescued() {
        notices += &format!("Tell the user that {}\n\n", text::shorten(&error.to_string(), 1500));
    }
    notices
}

fn loads_memories_itself(run: &HookRun, project: &Project) -> bool {
    run.call.host == Host::Claude
        && run.call.subagent().is_none()
        && auto_memory::chosen_folder(&project.top, &claude_folders())
            == Some(project.mount_point.join("memory"))
}
