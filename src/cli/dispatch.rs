//! Running the command that was asked for, and printing its result.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::CommandFactory;
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

use super::arguments::{Add, Cli, CliCommand, ContextCommand, HookWords, WatchFlag};
use super::globals::Globals;
use super::input::{read_file, read_stdin};
use super::mount;
use super::mount::relay::{self, RelayReply, RelayRequest};
use super::output::{Output, Printed};
use super::programs::{editor, hold, land, verify};
use super::project::Project;
use super::sync::unattended;
use super::{doctor, help, hook, recover, watch};
use crate::commands::code::ShowDiff;
use crate::commands::code::why::Why;
use crate::commands::exchange::sync::{RemoteTracker, SyncRemote};
use crate::commands::exchange::{Export, Import};
use crate::commands::files::SaveFile;
use crate::commands::maintenance::UpgradeStore;
use crate::commands::task::add::AddPlan;
use crate::commands::task::keys::SetKey;
use crate::commands::task::lead::{AddNote, ShowAgents, ShowInbox};
use crate::commands::verify::{Planned, VerifyStep};
use crate::commands::views::{ExplainQueue, ShowReady, ShowResume, ShowRoster};
use crate::commands::work::handoff::HandOff;
use crate::commands::work::keeping::TrimSnapshots;
use crate::commands::{Command, Content, Relayed, Runner};
use crate::model::caller::Channel;
use crate::model::memory::Memory;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Error, Kind, Result, text};
use crate::platform::processes;
use crate::supervisor::notifier::Notifier;
use crate::view::task::preview::Preview;

const NO_AGENTS: &str = "No session is running, and no task is claimed.";
const EMPTY_TRAIL: &str = "No hook on this machine has seen anything of that in the last two weeks.";
const EMPTY_INBOX: &str = "Nothing waits on you.";

pub fn run(command: CliCommand, globals: Globals, output: &Output) -> Result<ExitCode> {
    run_or_relay(command, std::env::args_os().collect(), None, &globals, output)
}

/// `words` are the command's line, for the mount. `input` stands in for standard input.
fn run_or_relay(
    command: CliCommand,
    words: Vec<OsString>,
    input: Option<Vec<u8>>,
    globals: &Globals,
    output: &Output,
) -> Result<ExitCode> {
    let cli = Dispatcher {
        globals,
        output,
        may_relay: relay::is_allowed(&command),
        relayed: None,
        input: input.map(OnceCell::from).unwrap_or_default(),
        has_opened: Cell::new(false),
    };
    execute(&cli, command).or_else(|error| {
        // In a sandbox a SQLite store is read-only and a server is unreachable, so both failures are relayed. But a
        // user who typed `--db URL` must learn that this URL does not work.
        let is_typed = globals.db != std::env::var_os("CRUMBFS_DB").map(PathBuf::from);
        let is_unreachable = error.kind == Kind::Unavailable && !cli.has_opened.get() && !is_typed;
        let is_shut_out = error.kind == Kind::StoreReadOnly || is_unreachable;
        let request = RelayRequest { words, agent: globals.agent.clone() };
        let send = || request.send(cli.input.get().map_or(&[], Vec::as_slice), &cli.project().ok()?, output);
        (cli.may_relay && is_shut_out).then(send).flatten().unwrap_or(Err(error)).map(|()| ExitCode::SUCCESS)
    })
}

/// `verify` must run its command inside any sandbox, so each of its steps is relayed alone.
fn take_verify_step(step: &VerifyStep, globals: &Globals) -> Result<Option<Planned>> {
    let (words, output) = (["crumbfs", "verify-step", "--json"].map(OsString::from), Output::captured(true));
    let input = serde_json::to_vec(step).map_err(not_a_step)?;
    run_or_relay(CliCommand::VerifyStep, words.into(), Some(input), globals, &output)?;
    serde_json::from_slice(&output.into_printed().output).map_err(not_a_step)
}

fn not_a_step(error: serde_json::Error) -> Error {
    Kind::Invalid.because(format!("this is not a step of verify: {error}"), "use `crumbfs verify`")
}

/// Runs, in the mount's process, what a hook or a sandboxed CLI has sent.
fn run_relayed(relayed: Relayed) -> Vec<u8> {
    if let Ok((request, _)) = relay::parse(relayed.request) {
        return serde_json::to_vec(&hook::answer_in_mount(request, &relayed)).unwrap_or_default();
    }
    let reply = run_relayed_command(&relayed);
    let reply = reply.unwrap_or_else(|error| RelayReply { printed: Printed::default(), result: Err(error) });
    serde_json::to_vec(&reply).unwrap_or_default()
}

fn run_relayed_command(relayed: &Relayed) -> Result<RelayReply> {
    let (request, input): (RelayRequest, _) = relay::parse(relayed.request)?;
    let Cli { globals, command } = match Cli::parse_with(Cli::command(), request.words) {
        Ok(parsed) if relay::is_allowed(&parsed.command) => parsed,
        _ => {
            return Err(
                Kind::Forbidden.because("the mount does not run this command", "run it outside the sandbox")
            );
        }
    };
    let agent = request.agent.filter(|name| !name.is_empty());
    let runner =
        relayed.runner.traced_to(relayed.clues)?.through(Channel::Relay).acting_as(agent.as_deref())?;
    let output = Output::captured(globals.json);
    let cli = Dispatcher {
        globals: &globals,
        output: &output,
        may_relay: false,
        relayed: Some(runner),
        input: input.to_vec().into(),
        has_opened: Cell::new(true),
    };
    let result = execute(&cli, command).map(drop);
    Ok(RelayReply { printed: output.into_printed(), result })
}

fn execute(cli: &Dispatcher, command: CliCommand) -> Result<ExitCode> {
    let (globals, output) = (cli.globals, cli.output);
    match command {
        CliCommand::Resume => cli.print(ShowResume {}),
        CliCommand::Trail(command) => cli.print_tasks(&cli.run(command)?, EMPTY_TRAIL),
        CliCommand::Roster(watch) => cli.follow(ShowRoster {}, watch, Span::minutes(1), ""),
        CliCommand::Board(command) => cli.open().map(drop).and_then(|()| command.run(cli.project()?, output)),
        CliCommand::Agents(watch) => cli.follow(ShowAgents {}, watch, Span(1), NO_AGENTS),
        CliCommand::Inbox { notify: Some(command), inbox, .. } => {
            let runner = cli.open()?;
            let mut notifier = Notifier::start(&runner, command)?;
            let notify = || {
                notifier
                    .check(&runner)
                    .iter()
                    .for_each(|failure| output.note(format_args!("crumbfs: {failure}")))
            };
            watch::show(
                &runner,
                &ShowInbox { skips_git: true, ..inbox },
                Span(1),
                EMPTY_INBOX,
                output,
                notify,
            )
        }
        CliCommand::Inbox { watch, inbox, notify: None } => {
            cli.follow(ShowInbox { skips_git: watch.watch, ..inbox }, watch, Span(1), EMPTY_INBOX)
        }
        CliCommand::Ready(command) => cli.ready(command),
        CliCommand::Stats(command) => cli.print(command),
        CliCommand::Graph(command) => cli.print(command),
        CliCommand::Log(command) => cli.print(command),
        CliCommand::Errors(command) => cli.print(command),
        CliCommand::Show { show, diff: false } => cli.print(show),
        CliCommand::Show { show, diff: true } => cli.print(ShowDiff { task: show.task }),
        CliCommand::Why(command) => cli.print(Why { folder: cli.own_folder(), ..command }),
        CliCommand::Land(arguments) => land::run(&cli.open()?, arguments, output),
        CliCommand::Run(arguments) => {
            return super::run::run(arguments, &cli.open()?, &cli.project()?, globals, output);
        }
        CliCommand::RunWorker => super::run::work(globals),
        CliCommand::List(command) => cli.print_tasks(&cli.run(command)?, ""),
        CliCommand::Search(command) => cli.print(command),

        CliCommand::Add(Add { from: None, task, .. }) => output.list(&cli.run(task)?.ids),
        CliCommand::Add(Add { from: Some(file), task, dry_run }) => {
            let source = text::decode(cli.input(|| read_file(&file))?).into_owned();
            let added = cli.run(AddPlan { source, fields: task.fields, dry_run })?;
            if dry_run { cli.print_tasks(&Preview::new(added.tasks), "") } else { output.list(&added.ids) }
        }
        CliCommand::Edit(command) if command.changes_nothing() => {
            editor::edit(&cli.open()?, command.tasks, output)
        }
        CliCommand::Edit(command) => cli.print(command),
        CliCommand::Start(command) => cli.print(command.to(Status::InProgress)),
        CliCommand::Done(command) => cli.print(command.to(Status::Done)),
        CliCommand::Cancel(command) => cli.print(command.to(Status::Cancelled)),
        CliCommand::Reopen(command) => cli.print(command.to(Status::Open)),
        CliCommand::Block(command) => cli.print(command),
        CliCommand::Note(remark) => cli.print(AddNote(remark)),
        CliCommand::Ask(remark) => cli.print(remark.into_question()),
        CliCommand::Review(remark) => cli.print(remark.into_review()),
        CliCommand::Answer(remark) => cli.print(remark.into_answer()),
        CliCommand::Verify { task, command } => {
            return verify::run(task, command, |step| take_verify_step(&step, globals), output);
        }
        CliCommand::VerifyStep => {
            let step: VerifyStep = serde_json::from_slice(cli.input(read_stdin)?).map_err(not_a_step)?;
            output.either(&cli.run(step)?, "")
        }
        CliCommand::Archive(command) => cli.print(command),
        CliCommand::Restore(command) => cli.print(command),

        CliCommand::Claim(command) => output.view(&cli.run(command)?.id),
        CliCommand::Release(command) => cli.print(command),
        CliCommand::Heartbeat(command) => cli.print(command),
        CliCommand::Hold { task, command } => {
            return hold::run(&cli.open()?, &cli.project()?, task, &command, output);
        }
        CliCommand::Assign(command) => cli.print(command),
        CliCommand::Reclaim(command) => cli.print(command),

        CliCommand::Cat(command) => {
            let files = cli.run(command)?;
            output.content(&files, files.iter().map(|file| &file.content.0[..]))
        }
        CliCommand::Ls(command) => {
            let entries = cli.run(command)?;
            output.either(&entries, text::join(entries.iter().map(|entry| &entry.name), "\n"))
        }
        CliCommand::Write(command) => cli.save(command),
        CliCommand::Append(command) => cli.save(SaveFile { append: true, ..command }),
        CliCommand::Mkdir(command) => cli.print(command),
        CliCommand::Rm(command) => cli.run(command),
        CliCommand::Context(ContextCommand::Get(command)) => {
            let key = cli.run(command)?;
            output.content(&key, [&key.value.0[..]])
        }
        CliCommand::Context(ContextCommand::Set(SetKey { key, value })) => cli.run(SetKey {
            key,
            value: Some(
                value.map_or_else(|| cli.input(read_stdin).map(|bytes| Content(bytes.to_vec())), Ok)?,
            ),
        }),
        CliCommand::Context(ContextCommand::List(command)) => output.list(&cli.run(command)?),
        CliCommand::Context(ContextCommand::Delete(command)) => output.list(&cli.run(command)?),

        CliCommand::Remember(command) => cli.print(command),
        CliCommand::Memories(command) => {
            let all = cli.run(command)?;
            output.either(&all, text::join(all.iter().map(Memory::index_line), "\n"))
        }
        CliCommand::Forget(command) => cli.print(command),

        CliCommand::History(command) => output.list(&cli.run(command)?),
        CliCommand::Undo(command) => cli.print(command),
        CliCommand::Purge(command) => cli.print(command),
        CliCommand::Gc(command) => cli.print(command),

        CliCommand::Recover(command) => recover::run(&cli.project()?, command, output),
        CliCommand::Handoff(command) => cli.hand_off(command),
        CliCommand::TrimSnapshots { session_key } => cli.run(TrimSnapshots { session_key }),

        CliCommand::Sync(command) => cli.sync(command),
        CliCommand::Push(command) => cli.sync(SyncRemote { pull: false, ..command }),
        CliCommand::Pull(command) => cli.sync(SyncRemote { push: false, ..command }),
        CliCommand::SyncUnattended => unattended::run(&cli.project()?),
        CliCommand::Backup(command) => cli.print(command),
        CliCommand::Export(command) => cli.export(command),
        CliCommand::Import(command) => cli.import(command),

        CliCommand::Init => cli.init(),
        CliCommand::Mount(command) => command.run(globals, output, run_relayed),
        CliCommand::Unmount { dir } => mount::unmount(&Project::at(globals, dir.as_deref())?, output),
        CliCommand::NudgeWatchers => {
            crate::fuse::touch_paths(io::stdin().lock(), io::stdout());
            Ok(())
        }
        CliCommand::Doctor(command) => return doctor::run(&cli.project()?, command, output),
        CliCommand::Upgrade(command) => cli.upgrade(command),
        CliCommand::Config(command) => cli.print(command),
        CliCommand::Setup(command) => return command.run(&Project::at(globals, None)?, output),
        CliCommand::Mcp { dir, lean } => cli.serve_mcp(dir, lean),
        CliCommand::Hook(HookWords { words }) => return Ok(hook::run(globals.clone(), &words, output)),
        CliCommand::Completions { shell } => output.raw(&help::completions(shell)),
        CliCommand::Man { markdown: true } => output.raw(help::reference().as_bytes()),
        CliCommand::Man { markdown: false } => output.raw(&help::man_page()?),
    }
    .map(|()| ExitCode::SUCCESS)
}

struct Dispatcher<'a> {
    globals: &'a Globals,
    output: &'a Output,
    /// Whether the mount may run the command, if this process is shut out of the store.
    may_relay: bool,
    /// The mount's runner, if this is the mount's process.
    relayed: Option<Runner>,
    /// What the command read from standard input or a file.
    input: OnceCell<Vec<u8>>,
    has_opened: Cell<bool>,
}

impl Dispatcher<'_> {
    fn project(&self) -> Result<Project> {
        Project::find(self.globals)
    }

    /// The mount does not know where the sender of a command is.
    fn own_folder(&self) -> Option<PathBuf> {
        std::env::current_dir().ok().filter(|_| self.relayed.is_none())
    }

    fn open(&self) -> Result<Runner> {
        if let Some(runner) = &self.relayed {
            return Ok(runner.acting_as(None)?.wanting_times(self.output.json));
        }
        let project = self.project()?;
        // In a fresh clone there is no store, and the fix is not to make one.
        let runner =
            project.open(self.output).map_err(|error| match project.ask_remote_before_making_store() {
                Some(tracker @ RemoteTracker::Found(_)) => Error { fix: tracker.to_string(), ..error },
                _ => error,
            })?;
        self.has_opened.set(true);
        let runner = runner.traced_to(&processes::OwnClues::default())?;
        // Gemini CLI's sandbox hides the host's process and gives no session id, but the mount can still see who asks.
        // This error has the command relayed to it. The user sees the error only if that fails.
        if self.may_relay
            && runner.caller().session.is_none()
            && relay::is_only_way_to_write(&project)
            && !runner.read(|reader| reader.live_sessions())?.is_empty()
        {
            return Err(Kind::StoreReadOnly.because("the mount stopped answering", "run this again"));
        }
        Ok(runner.wanting_times(self.output.json))
    }

    fn input(&self, read: impl FnOnce() -> Result<Vec<u8>>) -> Result<&[u8]> {
        self.input
            .get()
            .map_or_else(|| read().map(|bytes| self.input.get_or_init(|| bytes)), Ok)
            .map(Vec::as_slice)
    }

    fn run<C: Command>(&self, command: C) -> Result<C::Output> {
        let runner = self.open()?;
        runner.run(command).inspect(|_| self.output.warnings(&runner.take_warnings()))
    }

    fn print<C: Command<Output: Display>>(&self, command: C) -> Result<()> {
        self.output.view(&self.run(command)?)
    }

    /// Scripts loop on the standard output, so what an empty list means goes to standard error.
    fn print_tasks(&self, view: &(impl Serialize + Display), if_empty: &str) -> Result<()> {
        let text = view.to_string();
        if text.is_empty() && !if_empty.is_empty() {
            self.output.note(if_empty);
        }
        self.output.either(view, &text).map(|()| self.output.explain_glyphs(&text))
    }

    fn follow<C: Command<Output: Display> + Clone>(
        &self,
        command: C,
        watch: WatchFlag,
        every: Span,
        if_empty: &str,
    ) -> Result<()> {
        match watch.watch {
            true => watch::show(&self.open()?, &command, every, if_empty, self.output, || {}),
            false => self.print_tasks(&self.run(command)?, if self.output.json { "" } else { if_empty }),
        }
    }

    fn ready(&self, command: ShowReady) -> Result<()> {
        let (wants_any, is_filtered, runner) =
            (command.limit != Some(0), !command.filter.is_empty(), self.open()?);
        let ready = runner.run(command)?;
        let why = match ready.0.is_empty() && wants_any {
            false => String::new(),
            true if is_filtered => "No ready task matches.".to_owned(),
            true => format!("Nothing is ready. {}", runner.run(ExplainQueue {})?.join(" ")),
        };
        self.print_tasks(&ready, &why)
    }

    fn save(&self, command: SaveFile) -> Result<()> {
        let bytes = command.text.map_or_else(
            || self.input(read_stdin).map(<[u8]>::to_vec),
            |text| Ok([text.0, vec![b'\n']].concat()),
        )?;
        let claimed = self.run(SaveFile { text: Some(Content(bytes)), ..command })?;
        claimed.map_or(Ok(()), |id| self.output.view(&id))
    }

    fn init(&self) -> Result<()> {
        let project = Project::at(self.globals, None)?;
        let made = project.init(self.output)?;
        self.output.warnings(project.guard(Some(&made.runner)).err().as_slice());
        if let Some(tracker) = &made.on_remote {
            self.output.note(format_args!("crumbfs: {tracker}"));
        }
        let created = made.is_new;
        let store = project.location.to_string();
        let message = if created {
            format!("Made the store {store}")
        } else {
            format!("The store {store} is there already")
        };
        self.output.either(&serde_json::json!({ "store": store, "created": created }), message)
    }

    fn upgrade(&self, command: UpgradeStore) -> Result<()> {
        let project = self.project()?;
        let upgraded = project.open_to_upgrade()?.run(command)?;
        project.replace_old_mounts(self.output, None);
        self.output.view(&upgraded)
    }

    fn sync(&self, command: SyncRemote) -> Result<()> {
        let project = self.project()?;
        if project.repository.is_none() {
            let fix = "run this in one, or move the store with export and import";
            return Err(Kind::Invalid.because("this is not a git work tree", fix));
        }
        if command.pull {
            project.create_store()?;
        }
        self.print(command)
    }

    fn hand_off(&self, mut command: HandOff) -> Result<()> {
        if self.output.has_person() && !command.dry_run {
            command.ask = Some(|words| {
                Output::new(false).confirms(&format!(
                    "{words}Send these words too? Whoever can read the remote will see them."
                ))
            });
        }
        self.print(command)
    }

    fn export(&self, command: Export) -> Result<()> {
        let file = command.file.as_deref().filter(|file| *file != "-");
        // A device or a pipe cannot be replaced by a rename, as a file is.
        let is_stream = |file: &Path| file.metadata().is_ok_and(|there| !there.is_file() && !there.is_dir());
        let runner = match self.open() {
            Err(error) if error.kind == Kind::Forbidden => self.project()?.open_to_export()?,
            opened => opened?,
        };
        if !file.is_none_or(is_stream) {
            return self.output.view(&runner.run(command)?);
        }
        let mut whole = Vec::new();
        command.write_to(&runner, &mut whole)?;
        match file {
            Some(file) => std::fs::write(file, whole).map_err(|error| Error::io("write the export", &error)),
            None => self.output.bytes(&whole),
        }
    }

    fn import(&self, command: Import) -> Result<()> {
        // It shows only on a terminal, and is cleared when the command drops it.
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let on_progress = move |total: usize| {
            bar.update(|state| state.set_len(total as u64));
            bar.inc(1);
        };
        self.print(Import { on_progress: Some(Box::new(on_progress)), ..command })
    }

    fn serve_mcp(&self, dir: Option<PathBuf>, is_lean: bool) -> Result<()> {
        let from_host = std::env::var_os("CLAUDE_PROJECT_DIR")
            .map(PathBuf::from)
            .filter(|_| self.globals.directory.is_none());
        if let Some(dir) = dir.or(from_host) {
            std::env::set_current_dir(&dir)
                .map_err(|error| Error::io(format_args!("enter {}", dir.display()), &error))?;
        }
        let project = self.project()?;
        crate::mcp::serve(Box::new(move || project.open(&Output::new(false))), is_lean)
    }
}
