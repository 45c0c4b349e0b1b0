//! Running a hook. Whatever goes wrong, it ends soon and with status 0, so that it never holds up a host.

mod delivery;
mod finding;
mod run;
mod snapshots;
mod start;

use std::env;
use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

pub use self::delivery::answer_in_mount;
use self::delivery::{Delivery, WantedResume, no_answer};
use self::run::HookRun;
use super::globals::Globals;
use super::mount::tending;
use super::output::Output;
use super::project::Project;
use crate::hosts::hook::{HookCall, is_hosts_worktree, source_in};
use crate::hosts::{Hook, Host};
use crate::model::{Kind, Result};
use crate::platform::within;
use crate::view::resume;

const INPUT_TIMEOUT: Duration = Duration::from_millis(500);
const START_TIMEOUT: Duration = Duration::from_secs(8);
/// Finding the project looks at the mount point, which may be stuck.
const FINDING_TIMEOUT: Duration = Duration::from_millis(750);
const TENDING_TIMEOUT: Duration = Duration::from_secs(3);

pub fn run(globals: Globals, words: &[String], output: &Output) {
    let Some(hook) = words.first().and_then(|word| word.parse().ok()) else {
        return output.note("crumbfs: usage: crumbfs hook start|prompt|before|tool|stop|end HOST");
    };
    let host = words.get(1).and_then(|name| name.parse().ok()).unwrap_or(Host::Claude);
    let input = within(INPUT_TIMEOUT, read_input).unwrap_or_default();
    let call = HookCall::new(hook, host, input, |name| env::var(name).ok());
    let run = Arc::new(HookRun { call, globals, source: source_in(words) });
    let text = if hook == Hook::Start { start_in_time(&run) } else { run_later_hook(&run) };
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

fn in_time<T: Send + 'static>(
    run: &Arc<HookRun>,
    timeout: Duration,
    work: impl FnOnce(&HookRun) -> Result<T> + Send + 'static,
) -> Result<T> {
    let run = Arc::clone(run);
    within(timeout, move || work(&run)).unwrap_or_else(|| Err(no_answer()))
}

fn start_in_time(run: &Arc<HookRun>) -> String {
    match in_time(run, START_TIMEOUT, start::start) {
        Ok(text) => text,
        Err(error) => format!("crumbfs could not read this project's task state: {error}\n"),
    }
}

/// Runs any hook but the start's, and returns what to tell the session.
fn run_later_hook(run: &Arc<HookRun>) -> String {
    let Ok(Some(project)) = in_time(run, FINDING_TIMEOUT, HookRun::project) else { return String::new() };
    let for_subagent = WantedResume { bytes: resume::BYTES, skips_loaded_memories: false };
    let wanted = run.call.starts_subagent_with_prompt().map(|_| for_subagent);
    let delivery = run.record(&project, run.call.can_tell(), wanted);
    let mount_took_event = matches!(delivery, Delivery::ByMount(_));
    let answer = match delivery {
        Delivery::ByMount(answer) | Delivery::ByHook(answer) => answer.ok(),
        // An upgrade may take longer than a hook can wait. A new mount's process then makes it.
        Delivery::NoStore(error) if error.kind == Kind::Locked && project.location.file().is_some() => None,
        Delivery::NoStore(error) if error.kind == Kind::NotFound => return String::new(),
        Delivery::NoStore(_) => return snapshots::take(run, &project, None),
    };
    if let Some(home) = finding::home_project(&run.globals, &project) {
        run.record(&home, false, None);
    }
    if answer.as_ref().is_some_and(|answer| answer.recorded.is_repeat) {
        return String::new();
    }
    let of_work = snapshots::take(run, &project, answer.as_ref().map(|answer| &answer.recorded));
    if run.call.hook == Hook::End && run.call.subagent().is_none() {
        project.auto_sync().start(Duration::ZERO);
    }
    let _ = in_time(run, TENDING_TIMEOUT, move |run| tend_mounts(run, &project, mount_took_event));
    match answer {
        Some(answer) => of_work + &answer.resume.unwrap_or(answer.recorded.message),
        None => of_work,
    }
}

fn tend_mounts(run: &HookRun, project: &Project, mount_took_event: bool) -> Result<()> {
    let call = &run.call;
    let heal = |if_absent: bool| if mount_took_event { Ok(()) } else { tending::heal(project, if_absent) };
    match call.hook {
        Hook::Before if call.removes_worktree() => {
            tending::unmount_unless_used(project, call.session_id().as_deref())
        }
        Hook::End if is_hosts_worktree(&project.top) => tending::unmount_unless_used(project, None),
        Hook::Before | Hook::Prompt => {
            heal(true)?;
            match call.folder_of_file() {
                Some(top) => tending::heal_sibling(&run.globals, project, &top),
                None => Ok(()),
            }
        }
        Hook::Tool => {
            let healed = heal(call.enters_worktree());
            tending::guard_new_worktrees(&run.globals, project).and(healed)
        }
        Hook::Start | Hook::Stop | Hook::End => Ok(()),
    }
}
