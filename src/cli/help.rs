//! Help, completions, the man page and the reference in `docs/cli.md`, all generated from one definition.

use std::ffi::OsString;

use clap::CommandFactory;

use super::arguments::Cli;
use crate::model::{Error, Result};

const GROUPS: [(&str, &[&str]); 11] = [
    ("Tasks", &["resume", "roster", "ready", "add", "show", "list", "edit", "start", "done", "search"]),
    ("Setting up", &["setup", "mount", "unmount", "init", "doctor", "upgrade", "config"]),
    ("Uncommitted work", &["recover", "handoff"]),
    ("More on tasks", &["note", "block", "cancel", "reopen", "archive", "restore", "stats", "graph"]),
    ("Several agents", &["claim", "release", "heartbeat", "hold", "assign", "reclaim"]),
    ("Leading agents", &["run", "board", "agents", "inbox", "ask", "answer", "review", "verify", "land"]),
    ("Files, with no mount", &["cat", "ls", "write", "append", "mkdir", "rm", "context"]),
    ("Memory", &["remember", "memories", "forget"]),
    ("History", &["log", "why", "trail", "errors", "history", "undo", "purge", "gc"]),
    ("Moving data", &["sync", "push", "pull", "backup", "export", "import"]),
    ("For hosts and shells", &["mcp", "hook", "completions", "man"]),
];

/// Those that `--help` lists.
const EVERYDAY: [(&str, &[&str]); 4] = [
    ("To begin", &["setup", "import", "doctor"]),
    ("Tasks", &["add", "list", "ready", "show", "edit", "note", "claim", "done", "search"]),
    ("When work is lost", &["resume", "recover", "undo"]),
    ("Leading agents", &["run", "board", "agents", "inbox", "answer", "land"]),
];

pub const EXIT_CODES: [(u8, &str); 6] = [
    (0, "success"),
    (1, "the store or the system failed"),
    (2, "bad usage, or a value was refused"),
    (3, "not found"),
    (4, "held by another agent, waiting, or already there"),
    (5, "no task is ready"),
];

/// The command line, with a top-level help that lists the everyday commands.
pub fn command() -> clap::Command {
    with_listing(&EVERYDAY, "`crumbfs help all` lists every command. `crumbfs help COMMAND` explains one.")
}

/// For `crumbfs help all`, which clap would take for an unknown command.
pub fn all_if_asked(words: &[OsString]) -> Option<String> {
    let is_asked = words.get(1..).is_some_and(|words| words == ["help", "all"] || words == ["--help", "all"]);
    is_asked.then(|| {
        with_listing(&GROUPS, "`crumbfs help COMMAND` has details and examples.").render_help().to_string()
    })
}

fn with_listing(groups: &[(&str, &[&str])], ending: &str) -> clap::Command {
    let root = Cli::command();
    let line = |name: &&str| Some(format!("  {name:<13}{}\n", root.find_subcommand(name)?.get_about()?));
    let group = |(title, names): &(&str, &[&str])| {
        format!("{title}:\n{}\n", String::from_iter(names.iter().filter_map(line)))
    };
    let groups: String = groups.iter().map(group).collect();
    root.max_term_width(100).help_template(format!(
        "{{about}}\n\nUsage: crumbfs [OPTIONS] COMMAND\n\n{groups}Options:\n{{options}}\n\n{ending}"
    ))
}

pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crumbfs", &mut script);
    script
}

pub fn man_page() -> Result<Vec<u8>> {
    let mut page = Vec::new();
    write_man_page(&mut page).map(|()| page).map_err(|error| Error::io("write the man page", &error))
}

/// Each command's name and help, in the order of the groups, without the options that all of them share.
fn pages() -> Vec<(&'static str, Vec<(&'static str, String)>)> {
    fn help(command: &clap::Command, path: &str) -> String {
        let mut own = command
            .clone()
            .bin_name(path.to_owned())
            .disable_help_flag(true)
            .disable_help_subcommand(true)
            .term_width(100);
        let inner = command
            .get_subcommands()
            .map(|inner| format!("\n{}", help(inner, &format!("{path} {}", inner.get_name()))));
        let lines: Vec<String> =
            own.render_help().to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect();
        lines.concat() + &inner.collect::<String>()
    }
    let root = Cli::command();
    let page =
        |name: &&'static str| Some((*name, help(root.find_subcommand(name)?, &format!("crumbfs {name}"))));
    GROUPS.iter().map(|(title, names)| (*title, names.iter().filter_map(page).collect())).collect()
}

fn write_man_page(page: &mut Vec<u8>) -> std::io::Result<()> {
    use clap_mangen::roff::{Roff, roman};
    let manual = clap_mangen::Man::new(Cli::command());
    manual.render_title(page)?;
    manual.render_name_section(page)?;
    manual.render_synopsis_section(page)?;
    manual.render_options_section(page)?;
    let mut roff = Roff::new();
    for (title, commands) in pages() {
        roff.control("SH", [title.to_uppercase().as_str()]);
        for (name, help) in commands {
            roff.control("SS", [name]).control("nf", []).text([roman(help)]).control("fi", []);
        }
    }
    roff.control("SH", ["EXIT STATUS"]);
    for (code, meaning) in EXIT_CODES {
        roff.control("TP", []).text([roman(code.to_string())]).text([roman(meaning)]);
    }
    roff.to_writer(page)
}

pub fn reference() -> String {
    let mut page = String::from(
        "# Commands\n\n<!-- Generated: crumbfs man --markdown > docs/cli.md -->\n\n\
         Only `mount` needs FUSE. \
         A task is named by its number, its alias, or `@NAME` for the task that this agent claimed last, or holds.\n\n\
         | Option on every command | Variable | Meaning |\n|---|---|---|\n",
    );
    for option in Cli::command().get_arguments() {
        let variable = option.get_env().map_or(String::new(), |name| format!("`{}`", name.display()));
        let help = option.get_help().map(ToString::to_string).unwrap_or_default();
        let short = option.get_short().map_or(String::new(), |short| format!("`-{short}`, "));
        page.push_str(&format!(
            "| {short}`--{}` | {variable} | {help} |\n",
            option.get_long().unwrap_or_default()
        ));
    }
    page.push_str(
        "\nWith `--json`, an error is `{\"error\": {\"kind\", \"cause\", \"fix\"}}` on standard error. \
         A warning has the same\n\
         form under `\"warning\"`. Colour is used only on a terminal, and not under `NO_COLOR`.\n\n\
         | Exit code | Meaning |\n|---|---|\n",
    );
    page.extend(EXIT_CODES.map(|(code, meaning)| format!("| {code} | {meaning} |\n")));
    page.push_str("\n`hold` and `verify` exit with their command's status, and `hook` always with 0.\n");
    for (title, commands) in pages() {
        page.push_str(&format!("\n## {title}\n"));
        page.extend(commands.iter().map(|(name, help)| format!("\n### {name}\n\n```text\n{help}```\n")));
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group_and_has_an_example() {
        command().debug_assert();
        let root = Cli::command();
        let visible: Vec<_> = root.get_subcommands().filter(|command| !command.is_hide_set()).collect();
        let mut names: Vec<&str> = visible.iter().map(|command| command.get_name()).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        names.sort();
        grouped.sort();
        assert_eq!(names, grouped);
        for command in visible {
            assert!(command.get_after_help().is_some(), "{} has no example", command.get_name());
        }
    }
}
