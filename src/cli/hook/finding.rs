//! Which project a hook is about.

use std::env;
use std::path::{Path, PathBuf};

use crate::cli::globals::Globals;
use crate::cli::project::Project;
use crate::cli::project::folders::{is_home, user_hook_file};
use crate::git::Repository;
use crate::hosts::hook::HookCall;
use crate::hosts::{Host, setup};
use crate::model::session::event::HookSource;
use crate::model::{Error, Result};

/// `None` if the hook should do nothing.
pub fn project(globals: &Globals, call: &HookCall, source: HookSource) -> Result<Option<Project>> {
    let here = match call.folder() {
        Some(folder) => std::path::absolute(folder),
        None => env::current_dir(),
    };
    let here = here.map_err(|error| Error::io("find the current directory", &error))?;
    let project = match opted_in(globals, call, source, &here)? {
        Some(project) => project,
        None if source == HookSource::Project => Project::around(globals, &here, None)?,
        None => return Ok(None),
    };
    if call.is_borrowed && has_own_hooks(call.host, &project) {
        return Ok(None);
    }
    Ok(Some(project))
}

/// The agent may have left its project, for a clone inside it or for any other folder.
fn opted_in(globals: &Globals, call: &HookCall, source: HookSource, here: &Path) -> Result<Option<Project>> {
    let host = if call.is_borrowed { Host::Claude } else { call.host };
    // In the home folder, the hook file is the user's own, and says nothing of a project.
    let has_opted_in = |project: &Project| {
        project.is_in_use() || setup::is_installed(host, &project.top) && !is_home(&project.top)
    };
    let above = here
        .ancestors()
        .skip(1)
        .filter(|above| source == HookSource::Project && Repository::at(above).is_some());
    let folders = [here.to_owned()].into_iter().chain(started_in()).chain(above.map(Path::to_owned));
    for folder in folders {
        if let Some(project) = Project::containing(globals, &folder, has_opted_in)? {
            return Ok(Some(project));
        }
    }
    Ok(None)
}

fn has_own_hooks(host: Host, project: &Project) -> bool {
    setup::is_installed(host, &project.top) || user_hook_file(host).is_ok_and(|file| setup::has_hooks(&file))
}

/// The project that the host was started in, if the agent has left it for one with another store.
pub fn home_project(globals: &Globals, current: &Project) -> Option<Project> {
    for folder in started_in().filter(|folder| *folder != current.top) {
        if let Ok(Some(home)) = Project::containing(globals, &folder, Project::is_in_use)
            && home.location.to_string() != current.location.to_string()
        {
            return Some(home);
        }
    }
    None
}

/// The folder that the host was started in, where it says so.
fn started_in() -> impl Iterator<Item = PathBuf> {
    ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"].into_iter().filter_map(env::var_os).map(PathBuf::from)
}
