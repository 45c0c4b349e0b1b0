//! Running a hook. Whatever goes wrong, it ends soon and with status 0, so that it never holds up a host.

use std::env;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::globals::Globals;
use super::input::secrets_in_environment;
use super::mount::MountArguments;
use super::output::Output;
use super::project::Project;
use super::project::folders::{claude_folders, is_home, user_hook_file};
use crate::commands::Runner;
use crate::commands::exchange::sync::{NoteRemoteTracker, RemoteTracker};
use crate::commands::session::{IsTreeInUse, RecordHook, Recorded};
use crate::commands::views::ShowResume;
use crate::fuse::{self, Health};
use crate::git::Repository;
use crate::hosts::hook::{HookCall, is_hosts_worktree, source_in};
use crate::hosts::{Hook, Host, auto_memory, setup, trail};
use crate::model::session::HookSource;
use crate::model::task::name::MOUNT_POINT;
use crate::model::{Error, Kind, Result, memory, text};
use crate::platform::{MOUNTS_BY_DEFAULT, mounting, paths, processes, within};
use crate::store::FORMAT;
use crate::view::resume;

const INPUT_TIMEOUT: Duration = Duration::from_millis(500);
const START_TIMEOUT: Duration = Duration::from_secs(8);
const STORE_TIMEOUT: Duration = Duration::from_millis(750);
const HEALTH_TIMEOUT: Duration = Duration::from_millis(300);
const SYNC_TIMEOUT: Duration = Duration::from_secs(3);
const MOUNT_TIMEOUT: Duration = Duration::from_secs(3);

struct HookRun {
    call: HookCall,
    globals: Globals,
    source: HookSource,
}

pub fn run(globals: Globals, words: &[String], output: &Output) {
    let Some(hook) = words.first().and_then(|word| word.parse().ok()) else {
        return output.note("crumbfs: usage: crumbfs hook start|prompt|before|tool|stop|end HOST");
    };
    let host = words.get(1).and_then(|name| name.parse().ok()).unwrap_or(Host::Claude);
    let input = within(INPUT_TIMEOUT, read_input).unwrap_or_default();
    let call = HookCall::new(hook, host, input, |name| env::var(name).ok());
    let run = Arc::new(HookRun { call, globals, source: source_in(words) });
    let text = match hook {
        Hook::Start => run
            .limited(START_TIMEOUT, HookRun::start)
            .unwrap_or_else(|error| format!("crumbfs could not read this project's task state: {error}\n")),
        _ => run.work(),
    };
    let _ = output.raw(run.call.reply(&text).as_bytes());
}

/// One JSON object. The host may keep the pipe open after it.
fn read_input() -> Value {
    let mut stdin = io::stdin().lock();
    // On Windows one or two byte-order marks may come first.
    if stdin.is_terminal() || stdin.skip_until(b'{').is_err() {
        return Value::Null;
    }
    Value::deserialize(&mut serde_json::Deserializer::from_reader(b"{".chain(stdin))).unwrap_or_default()
}

/// The folder that the host was started in, where it says so.
fn started_in() -> impl Iterator<Item = PathBuf> {
    ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"].into_iter().filter_map(env::var_os).map(PathBuf::from)
}

fn no_answer() -> Error {
    Kind::Locked.because("the store does not answer", "run `crumbfs doctor`")
}

impl HookRun {
    fn limited<T: Send + 'static>(
        self: &Arc<Self>,
        timeout: Duration,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let run = Arc::clone(self);
        within(timeout, move || work(&run)).unwrap_or_else(|| Err(no_answer()))
    }

    /// The project that the hook is about, or `None` if the hook should do nothing.
    fn project(&self) -> Result<Option<Project>> {
        let here = self.call.folder().map_or_else(env::current_dir, std::path::absolute);
        let here = here.map_err(|error| Error::io("find the current directory", &error))?;
        let host = if self.call.is_borrowed { Host::Claude } else { self.call.host };
        // In the home folder, the hook file is the user's own, and says nothing of a project.
        let has_opted_in = |project: &Project| {
            project.is_in_use() || setup::is_installed(host, &project.top) && !is_home(&project.top)
        };
        let mut found = Project::containing(&self.globals, &here, has_opted_in)?;
        // The agent may have left its project, for a clone inside it or for any other folder.
        let is_projects = self.source == HookSource::Project;
        let above = here.ancestors().skip(1).filter(|above| is_projects && Repository::at(above).is_some());
        for folder in started_in().chain(above.map(Path::to_owned)) {
            if found.is_none() {
                found = Project::containing(&self.globals, &folder, has_opted_in)?;
            }
        }
        let project = match found {
            Some(project) => project,
            None if !is_projects => return Ok(None),
            None => Project::around(&self.globals, &here, None)?,
        };
        let has_own_hooks = || {
            setup::is_installed(self.call.host, &project.top)
                || user_hook_file(self.call.host).is_ok_and(|file| setup::has_hooks(&file))
        };
        Ok(if self.call.is_borrowed && has_own_hooks() { None } else { Some(project) })
    }

    fn record(&self, runner: &Runner, can_tell: bool) -> Result<Recorded> {
        let ancestors = processes::above_this_one();
        let actor = runner.caller();
        let seen = match actor.trail.is_on() {
            true => trail::seen_in(&self.call, &actor.top, &secrets_in_environment(), &*actor.checkout),
            false => None,
        };
        runner.run(RecordHook { event: self.call.event(self.source, ancestors), can_tell, seen })
    }

    /// Mounts, registers the session, and returns its resume.
    fn start(&self) -> Result<String> {
        let Some(project) = self.project()? else { return Ok(String::new()) };
        let on_remote = project.ask_remote_before_making_store();
        if let Some(tracker @ RemoteTracker::Found(_)) = &on_remote {
            let _ = project.guard(None);
            // With no store, nothing records which hook came first.
            let is_repeat = self.source != HookSource::Project
                && setup::is_installed(self.call.host, &project.top)
                && self.call.folder().is_some_and(|folder| paths::resolve(folder) == project.top);
            return Ok(if is_repeat { String::new() } else { format!("# Resume\n{tracker}\n") });
        }
        let is_stuck =
            matches!(fuse::health_within(&project.mount_point, MOUNT_TIMEOUT), Health::Unresponsive);
        let stuck = || Kind::Locked.because("the mount does not answer", "run `crumbfs unmount`");
        let mounted = if is_stuck { Err(stuck()) } else { MountArguments::default().start(&project) };
        let runner = match mounted.is_ok() || MOUNTS_BY_DEFAULT {
            true => match (project.open_as_it_is(), &mounted) {
                // The mount would have made the store, so its error has the cause.
                (Err(error), Err(cause)) if error.kind == Kind::NotFound => return Err(cause.clone()),
                (opened, _) => opened?,
            },
            // A mount's process makes and upgrades the store. On a system that does not mount, the hook must.
            false => project.create_store().and_then(|_| project.open(&Output::captured(false)))?,
        };
        if let Some(tracker) = on_remote {
            let _ = runner.run(NoteRemoteTracker(tracker));
        }
        if self.call.subagent().is_none() {
            project.auto_sync().start(SYNC_TIMEOUT);
        }
        if mounted.is_err() && !is_stuck {
            let _ = project.guard(Some(&runner));
        }
        let notice = mounted.as_ref().err().filter(|_| MOUNTS_BY_DEFAULT).map_or(String::new(), |error| {
            format!(
                "You cannot use .crumbs ({}). Use the same paths through the CLI: crumbfs cat, ls, \
                write, append, mkdir and rm -r.\n\n",
                text::shorten(&error.cause, 200)
            )
        });
        let rescued = project
            .check_none_rescued()
            .err()
            .map(|error| format!("Tell the user that {}\n\n", text::shorten(&error.to_string(), 1500)));
        let notice = notice + &rescued.unwrap_or_default();
        // A store that cannot be written can still give its resume.
        let session = match self.record(&runner, false) {
            Ok(Recorded { is_repeat: true, .. }) => return Ok(String::new()),
            recorded => recorded.ok().and_then(|recorded| recorded.session),
        };
        let mut resume = runner.in_session(session).run(ShowResume {})?;
        // Claude Code loads the list of memories by itself after this hook, so the resume has only the rest.
        if self.call.host == Host::Claude
            && self.call.subagent().is_none()
            && mounted.is_ok()
            && auto_memory::chosen_folder(&project.top, &claude_folders())
                == Some(project.mount_point.join("memory"))
        {
            resume.memory = memory::beyond_claudes_limit(&resume.memory).to_owned();
        }
        Ok(format!("{notice}{}", resume.text(resume::BYTES - notice.len())))
    }

    /// Runs any other hook, and returns its news.
    fn work(self: &Arc<Self>) -> String {
        // These hooks have no time for an upgrade.
        let open =
            |run: &Self| run.project()?.map(|project| Ok((project.open_as_it_is()?, project))).transpose();
        let Ok(Some((runner, project))) = self.limited(STORE_TIMEOUT, open) else { return String::new() };
        let runner = Arc::new(runner);
        let writer = Arc::clone(&runner);
        let news = self.limited(STORE_TIMEOUT, move |run| run.record(&writer, run.call.can_tell()));
        if let Some(home) = self.home_project(&project) {
            let _ = self.limited(STORE_TIMEOUT, move |run| run.record(&home.open_as_it_is()?, false));
        }
        if news.as_ref().is_ok_and(|recorded| recorded.is_repeat) {
            return String::new();
        }
        if self.call.hook == Hook::End && self.call.subagent().is_none() {
            project.auto_sync().start(Duration::ZERO);
        }
        let reader = Arc::clone(&runner);
        let _ = self.limited(MOUNT_TIMEOUT, move |run| run.tend_mounts(&project, &runner));
        let Ok(Recorded { session, message, .. }) = news else { return String::new() };
        if self.call.starts_subagent_with_prompt().is_none() {
            return message;
        }
        let resume = move |_: &Self| reader.in_session(session).run(ShowResume {});
        self.limited(START_TIMEOUT, resume).map(|resume| resume.to_string()).unwrap_or_default()
    }

    fn tend_mounts(&self, project: &Project, runner: &Runner) -> Result<()> {
        match self.call.hook {
            Hook::Before if self.call.removes_worktree() => {
                unmount_unless_used(project, runner, self.call.session_id())
            }
            Hook::End if is_hosts_worktree(&project.top) => unmount_unless_used(project, runner, None),
            Hook::Before | Hook::Prompt => {
                heal(project, runner, true)?;
                let Some(folder) = self.call.folder_of_file().filter(|folder| *folder != project.top) else {
                    return Ok(());
                };
                let other = Project::around(&self.globals, &folder, None)?;
                let is_sibling = other.top == folder && other.shares_repository_with(project);
                if is_sibling { heal(&other, runner, true) } else { Ok(()) }
            }
            // Settings written by release 0.1 have no hook before a call, so a dead mount is replaced after one too.
            Hook::Tool => heal(project, runner, self.call.enters_worktree())
                .and(self.guard_new_worktrees(project, runner)),
            Hook::Start | Hook::Stop | Hook::End => Ok(()),
        }
    }

    /// An agent can make a worktree and write in it with no hook running there.
    fn guard_new_worktrees(&self, project: &Project, runner: &Runner) -> Result<()> {
        let mut tops = project.repository.as_ref().map(Repository::work_trees).unwrap_or_default();
        tops.retain(|top| *top != project.top);
        let mounts = if tops.is_empty() { Vec::new() } else { mounting::mounts() };
        for top in tops {
            let path = top.join(MOUNT_POINT);
            if !mounts.iter().any(|mounted| mounted.path == path) && !fuse::has_guards(&path) {
                let other = Project::around(&self.globals, &top, None)?;
                if other.top == top && other.shares_repository_with(project) {
                    other.guard(Some(runner))?;
                }
            }
        }
        Ok(())
    }

    /// The project that the host was started in, if the agent has left it for one with another store.
    fn home_project(&self, current: &Project) -> Option<Project> {
        let mut homes = started_in()
            .filter_map(|folder| Project::containing(&self.globals, &folder, Project::is_in_use).ok()?);
        homes.find(|home| home.location.to_string() != current.location.to_string())
    }
}

/// Replaces a mount that has died or is too old for the store. With `if_absent`, it also mounts where there
/// is none.
fn heal(project: &Project, runner: &Runner, if_absent: bool) -> Result<()> {
    let is_due = match fuse::health_within(&project.mount_point, HEALTH_TIMEOUT) {
        Health::Absent => if_absent,
        Health::Dead => true,
        // Asking the store costs a second connection, so the mount is asked first.
        Health::Answers(_) => {
            fuse::is_too_old_for(&project.mount_point, FORMAT)
                && fuse::is_too_old_for(&project.mount_point, runner.format()?)
        }
        Health::Unresponsive => false,
    };
    if !is_due || fuse::check_available(false).and_then(|()| MountArguments::default().start(project)).is_ok()
    {
        return Ok(());
    }
    project.guard(Some(runner))
}

/// A host cannot remove a worktree that has a mount in it.
fn unmount_unless_used(project: &Project, runner: &Runner, except: Option<String>) -> Result<()> {
    let is_worktree = project.repository.as_ref().is_some_and(Repository::is_linked_worktree);
    project.check_mount_point()?;
    if is_worktree && !runner.run(IsTreeInUse { except: except.as_deref() })? {
        fuse::end(&project.mount_point)?;
    }
    Ok(())
}
