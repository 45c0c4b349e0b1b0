//! The command line: arguments, the environment and printing. Each command translates to ops and views.

mod agents;
mod claims;
mod context;
mod doctor;
mod exchange;
mod files;
mod git;
mod help;
mod history;
mod hook;
mod log_file;
mod memory;
mod mount;
mod output;
mod project;
mod session;
mod tasks;
mod views;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, FromArgMatches, Parser, Subcommand};

use self::output::Output;
use self::session::Session;
use crate::model::{Kind, Result};

#[derive(Parser)]
#[command(name = "crumbfs", version, about = "Working memory for coding agents that survives any crash")]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Globals {
    /// The store: a file, or a postgres:// URL
    #[arg(long, global = true, env = "CRUMBFS_DB", hide_env_values = true, value_name = "STORE")]
    db: Option<PathBuf>,
    /// Act under this agent's name
    #[arg(long = "as", global = true, env = "CRUMBFS_AGENT", hide_env_values = true, value_name = "NAME")]
    agent: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, made once")]
enum Command {
    #[command(flatten)]
    Mount(mount::Command),
    #[command(flatten)]
    Tasks(tasks::Command),
    #[command(flatten)]
    Claims(claims::Command),
    #[command(flatten)]
    Views(views::Command),
    #[command(flatten)]
    Files(files::Command),
    /// Get, set, list and delete context keys
    #[command(subcommand, after_help = "Example:\n  crumbfs context delete 'task_#42_*'")]
    Context(context::Command),
    #[command(flatten)]
    Memory(memory::Command),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    History(history::Command),
    #[command(flatten)]
    Exchange(exchange::Command),
    #[command(flatten)]
    Help(help::Command),
}

pub fn run() -> ExitCode {
    let cli = Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit());
    let output = Output::new(cli.globals.json);
    match dispatch(cli, &output) {
        Ok(code) => code,
        Err(error) => {
            output.error(&error);
            ExitCode::from(exit_code(error.kind))
        }
    }
}

fn dispatch(Cli { globals, command }: Cli, output: &Output) -> Result<ExitCode> {
    let open = || Session::open(&globals);
    match command {
        Command::Mount(command) => return command.run(&globals, output),
        Command::Claims(command) => return command.run(&open()?, output),
        Command::Agents(command) => return command.run(globals, output),
        Command::Memory(command) => command.run(&open()?, output),
        Command::History(command) => command.run(&open()?, output),
        Command::Exchange(command) => command.run(&globals, output),
        Command::Tasks(command) => command.run(&open()?, output),
        Command::Views(command) => command.run(&open()?, output),
        Command::Files(command) => command.run(&open()?, output),
        Command::Context(command) => command.run(&open()?, output),
        Command::Help(command) => command.run(output),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// Documented in [`help::EXIT_CODES`].
fn exit_code(kind: Kind) -> u8 {
    match kind {
        Kind::NoSpace | Kind::Locked | Kind::StoreReadOnly | Kind::Unavailable => 1,
        Kind::Invalid | Kind::Blank | Kind::Loop | Kind::NameTooLong | Kind::TooLarge => 2,
        Kind::IsDirectory | Kind::NotDirectory | Kind::NotEmpty | Kind::ReadOnly | Kind::Forbidden => 2,
        Kind::NotFound => 3,
        Kind::Busy | Kind::Exists => 4,
        Kind::NoneReady => 5,
    }
}
