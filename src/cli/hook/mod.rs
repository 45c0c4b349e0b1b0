//! Running a hook. Whatever goes wrong, it ends soon and with status 0, so that it never holds up a host. Only a
//! [waiter](waiter) lasts, and no host waits for that.

mod code;
mod delivery;
mod finding;
mod run;
mod snapshots;
mod start;
mod waiter;

use std::env;
use std::io::{self, BufRead, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

pub use self::delivery::answer_in_mount;
use self::delivery::{Delivery, HookAnswer, WantedResume, no_answer};
use self::run::HookRun;
use super::globals::Globals;
use super::input::secrets_in_environment;
use super::mount::tending;
use super::output::Output;
use super::project::Project;
use crate::commands::session::Recorded;
use crate::hosts::hook::{HookCall, is_hosts_worktree, source_in};
use crate::hosts::waking::WAKE_HOOK;
use crate::hosts::{Hook, Host, input};
use crate::model::{Kind, Result};
use crate::platform::{self, within};
use crate::view::resume;

const INPUT_TIMEOUT: Duration = Duration::from_millis(500);
const WHOLE_INPUT_TIMEOUT: Duration = Duration::from_secs(5);
const START_TIMEOUT: Duration = Duration::from_secs(8);
/// Finding the project looks at the mount point, which may be stuck.
const FINDING_TIMEOUT: Duration = Duration::from_millis(750);
const TENDING_TIMEOUT: Duration = Duration::from_secs(3);

pub fn run(globals: Globals, words: &[String], output: &Output) -> ExitCode {
    let is_waiter = words.first().is_some_and(|word| word == WAKE_HOOK);
    let hook = if is_waiter { Some(Hook::Stop) } else { words.first().and_then(|word| word.parse().ok()) };
    let Some(hook) = hook else {
        output.note("crumbfs: usage: crumbfs hook start|prompt|before|tool|stop|end|wake HOST");
        return ExitCode::SUCCESS;
    };
    let host = words.get(1).and_then(|name| name.parse().ok()).unwrap_or(Host::Claude);
    let input = match words {
        [.., flag, id] if flag == waiter::SESSION_FLAG => json!({ "session_id": id }),
        _ => read_input(),
    };
    let call = HookCall::new(hook, host, input, |name| env::var(name).ok());
    let source = source_in(words);
    let run = HookRun { call, globals, source, known: secrets_in_environment(), began: platform::now() };
    if is_waiter {
        return waiter::wait(&run, output);
    }
    answer(Arc::new(run), output);
    ExitCode::SUCCESS
}

fn answer(run: Arc<HookRun>, output: &Output) {
    let print = |reply: &str| output.raw(reply.as_bytes()).is_ok();
    if run.call.hook == Hook::Start {
        print(&run.call.reply(&start_in_time(&run)));
        return;
    }
    let Ok(Some(project)) = in_time(&run, FINDING_TIMEOUT, |run| run.project()) else {
        print(&run.call.reply(""));
        return;
    };
    tell(&run, &project, run_later_hook(&run, &project), print);
}

/// A host that gives nothing is not waited for. One that has begun may take longer over a large input.
fn read_input() -> Value {
    let has_begun =
        || !io::stdin().is_terminal() && io::stdin().lock().fill_buf().is_ok_and(|start| !start.is_empty());
    if within(INPUT_TIMEOUT, has_begun) != Some(true) {
        return Value::Null;
    }
    within(WHOLE_INPUT_TIMEOUT, || input::read_object(io::stdin().lock())).unwrap_or_default()
}

/// What a hook other than the start's has for its session.
#[derive(Default)]
struct Tidings {
    text: String,
    recorded: Recorded,
}

/// News counts as told only once it is printed.
fn tell(run: &HookRun, project: &Project, Tidings { text, recorded }: Tidings, print: impl Fn(&str) -> bool) {
    let print_after = |of_work: &str| {
        let text = format!("{of_work}{text}");
        print(&if recorded.denies_call {
            run.call.host.adapter().denial(&text)
        } else {
            run.call.reply(&text)
        })
    };
    let is_printed =
        match snapshots::mailbox(run, project).filter(|_| run.call.can_tell() && !recorded.is_repeat) {
            Some(mailbox) => mailbox.deliver(print_after),
            None => print_after(""),
        };
    if is_printed {
        run::hand_in_receipt(project, recorded);
    }
}

fn in_time<T: Send + 'static>(
    run: &Arc<HookRun>,
    timeout: Duration,
    work: impl FnOnce(&Arc<HookRun>) -> Result<T> + Send + 'static,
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

fn run_later_hook(run: &Arc<HookRun>, project: &Project) -> Tidings {
    let for_subagent = WantedResume { bytes: resume::BYTES, skips_loaded_memories: false };
    let wanted = run.call.starts_subagent_with_prompt().map(|_| for_subagent);
    let delivery = run.record(project, run.call.can_tell(), wanted);
    let mount_took_event = matches!(delivery, Delivery::ByMount(_));
    let answer = match delivery {
        Delivery::ByMount(answer) | Delivery::ByHook(answer) => answer.ok(),
        // An upgrade may take longer than a hook can wait. A new mount's process then makes it.
        Delivery::NoStore(error) if error.kind == Kind::Locked && project.location.file().is_some() => None,
        Delivery::NoStore(error) if error.kind == Kind::NotFound => return Tidings::default(),
        Delivery::NoStore(_) => {
            return Tidings { text: snapshots::take(run, project, None), ..Tidings::default() };
        }
    };
    if let Some(home) = finding::home_project(&run.globals, project) {
        run.record(&home, false, None);
    }
    let answer = match answer {
        Some(HookAnswer { recorded, .. }) if recorded.is_repeat => {
            return Tidings { text: String::new(), recorded };
        }
        answer => answer,
    };
    let recorded = answer.as_ref().map(|answer| &answer.recorded);
    let mut of_work = snapshots::take(run, project, recorded);
    of_work.extend(recorded.map(|recorded| code::after_call(run, project, recorded)));
    if recorded.is_some_and(|recorded| recorded.awaits_reply) {
        waiter::start_beside(run, project);
    }
    if run.call.hook == Hook::End && run.call.subagent().is_none() {
        project.auto_sync().start(Duration::ZERO);
    }
    let to_tend = project.clone();
    let _ = in_time(run, TENDING_TIMEOUT, move |run| tend_mounts(run, &to_tend, mount_took_event));
    let HookAnswer { recorded, resume } = answer.unwrap_or_default();
    Tidings { text: of_work + resume.as_ref().unwrap_or(&recorded.message), recorded }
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
