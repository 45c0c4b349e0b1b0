//! The command line: arguments, the environment and printing.

mod arguments;
mod background;
mod board;
mod dispatch;
mod doctor;
mod globals;
mod help;
mod hook;
mod input;
mod logging;
mod mount;
mod output;
mod programs;
mod project;
mod recover;
mod run;
mod setup;
mod sync;
mod watch;

use std::process::ExitCode;

use self::arguments::Cli;
use self::output::Output;
use crate::model::Kind;

pub fn run() -> ExitCode {
    let words = Vec::from_iter(std::env::args_os());
    if let Some(all) = help::all_if_asked(&words) {
        return ExitCode::from(u8::from(Output::new(false).raw(all.as_bytes()).is_err()));
    }
    let parse = || Cli::parse_with(help::command(), words).unwrap_or_else(|error| error.exit());
    let cli = Cli::of_hook().unwrap_or_else(parse);
    // A mount logs to its file.
    if let Some(level) = logging::wanted_level()
        && !matches!(cli.command, arguments::CliCommand::Mount(_))
    {
        logging::start(level, std::io::stderr);
    }
    let output = Output::new(cli.globals.json);
    cli.globals
        .enter_directory()
        .and_then(|()| dispatch::run(cli.command, cli.globals, &output))
        .unwrap_or_else(|error| {
            output.error(&error);
            ExitCode::from(exit_code(error.kind))
        })
}

/// Documented in [`help::EXIT_CODES`].
fn exit_code(kind: Kind) -> u8 {
    match kind {
        Kind::NoSpace | Kind::Locked | Kind::StoreReadOnly | Kind::Outdated | Kind::Unavailable => 1,
        Kind::Invalid | Kind::Blank | Kind::Loop | Kind::NameTooLong | Kind::TooLarge => 2,
        Kind::IsDirectory | Kind::NotDirectory | Kind::NotEmpty | Kind::ReadOnly | Kind::Forbidden => 2,
        Kind::NotFound => 3,
        Kind::Busy | Kind::Exists => 4,
        Kind::NoneReady => 5,
    }
}
