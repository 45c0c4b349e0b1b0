//! `run`: what the supervisor and its workers need of the environment.

mod console;

use std::env;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};

use self::console::{RunConsole, end_mount};
use super::globals::Globals;
use super::input::secrets_in_environment;
use super::mount::tending;
use super::output::Output;
use super::project::{Project, current_dir, folders};
use crate::commands::Runner;
use crate::commands::run::Yard;
use crate::hosts::{Host, setup};
use crate::model::session::ID_VARIABLES;
use crate::model::{Error, Kind, Result, text};
use crate::platform::{DAEMON_VARIABLE, MOUNTS_BY_DEFAULT, paths, programs};
use crate::supervisor::Overseer;
use crate::supervisor::notifier::Notifier;
use crate::supervisor::options::RunArguments;
use crate::supervisor::preview::RunPreview;
use crate::supervisor::summary::Halt;
use crate::supervisor::worker::{self, Outfit};

/// If an agent has started the run, these would tie the run's own agents to that one's session and project.
const INHERITED: [&str; 6] = [
    "CRUMBFS_AGENT",
    DAEMON_VARIABLE,
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_PROJECT_DIR",
    "GEMINI_PROJECT_DIR",
];

/// `caller` has been traced to its session, if it has one.
pub fn run(
    mut arguments: RunArguments,
    caller: &Runner,
    project: &Project,
    globals: &Globals,
    output: &Output,
) -> Result<ExitCode> {
    let notify = arguments.notify.take();
    let is_dry = arguments.dry_run;
    let has_user_hooks = |host: Host| folders::user_hook_file(host).is_ok_and(|file| setup::has_hooks(&file));
    let (plan, mut queue) = arguments.plan(caller, yard_of(project)?, &current_dir()?, has_user_hooks)?;
    let runner = caller.in_session(None);
    if is_dry {
        return output.view(&RunPreview::load(&runner, &plan, &mut queue)?).map(|()| ExitCode::SUCCESS);
    }
    let is_interrupted = catch_interrupts().map_err(|error| Error::io("catch Ctrl-C", &error))?;
    let notifier = notify.map(|command| Notifier::start(&runner, command)).transpose()?;
    let output = &Output::outlasting_reader(output.json);
    let console = RunConsole::new(globals, output);
    let command = || worker_command(project, globals);
    let summary = Overseer::new(&runner, plan, queue, &console, &command).run(notifier, &is_interrupted)?;
    output.view(&summary)?;
    if let Some(Halt::Fault(error)) = &summary.halt {
        output.error(error);
    }
    Ok(ExitCode::from(summary.exit_code()))
}

/// Each store of each repository has its own.
fn yard_of(project: &Project) -> Result<Yard> {
    let state = folders::state()
        .ok_or_else(|| Kind::Invalid.because("there is no home folder for the worktrees", "set HOME"))?;
    let home = project.main_tree();
    let name = text::slug(&home.file_name().unwrap_or_default().to_string_lossy(), 40);
    let mark = text::fingerprint(format!("{} {}", home.display(), project.location).bytes()) as u32;
    let folder = paths::resolve(&state.join("crumbfs").join("worktrees")).join(format!("{name}-{mark:08x}"));
    Ok(Yard { folder, home: home.to_owned() })
}

/// A second one ends this process at once. The workers then stop by themselves.
fn catch_interrupts() -> io::Result<Arc<AtomicBool>> {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, Arc::clone(&is_interrupted))?;
        signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
    }
    Ok(is_interrupted)
}

fn worker_command(project: &Project, globals: &Globals) -> io::Result<Command> {
    let mut command = programs::this_one()?;
    command.arg("run-worker").current_dir(project.main_tree());
    for name in INHERITED.iter().chain(&ID_VARIABLES) {
        command.env_remove(name);
    }
    // A worktree finds the usual store by itself, and a project's own tests had better not know of it.
    let is_in_git =
        |store: &Path| project.repository.as_ref().is_some_and(|git| store.starts_with(&git.common));
    if globals.db.is_some() || !project.location.file().is_some_and(is_in_git) {
        command.env("CRUMBFS_DB", project.location.address());
    }
    // The agents' hooks and their prompt name `crumbfs`.
    if programs::on_path("crumbfs").is_empty() {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let own = env::current_exe()?.parent().map(Path::to_owned);
        command
            .env("PATH", env::join_paths(env::split_paths(&inherited).chain(own)).map_err(io::Error::other)?);
    }
    Ok(command)
}

pub fn work(globals: &Globals) -> Result<()> {
    let open_in = |folder: &Path| Project::around(globals, folder, None)?.open_quietly();
    let mount = |folder: &Path| {
        if MOUNTS_BY_DEFAULT {
            let _ = Project::around(globals, folder, None).and_then(|project| tending::mount(&project));
        }
    };
    worker::work(&Outfit {
        open_in: &open_in,
        mount: &mount,
        end_mount: &end_mount,
        known: secrets_in_environment(),
    })
}
