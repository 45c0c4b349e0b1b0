//! Running a hook. Whatever goes wrong, it ends soon and with status 0, so that it never holds up a host.

use std::io::{self, IsTerminal};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::globals::Globals;
use super::mount::Mount;
use super::output::Output;
use super::project::Project;
use crate::commands::views::ShowResume;
use crate::fuse;
use crate::hosts::hook::{self, Event};
use crate::hosts::{Host, setup};
use crate::model::{Kind, Result, text};
use crate::platform::within;
use crate::view::resume;

pub fn run(globals: Globals, words: &[String], output: &Output) {
    let (event, timeout) = match words.first().map(String::as_str) {
        Some("start") => (Event::Start, Duration::from_secs(8)),
        Some("tool") => (Event::Tool, Duration::from_millis(750)),
        _ => return output.note("crumbfs: usage: crumbfs hook start|tool HOST"),
    };
    let host = words.get(1).and_then(|name| name.parse().ok()).unwrap_or(Host::Claude);
    let input = within(Duration::from_millis(500), read_input).unwrap_or_default();
    if let Some(dir) = input["cwd"].as_str().or(input["workspace_roots"][0].as_str()) {
        let _ = std::env::set_current_dir(dir);
    }
    let response = within(timeout, move || respond(&globals, host, event, &input));
    let text = match response
        .unwrap_or_else(|| Err(Kind::Locked.because("the store does not answer", "run `crumbfs doctor`")))
    {
        Ok(text) => text,
        Err(error) if event == Event::Start => {
            format!("crumbfs could not read this project's task state: {error}\n")
        }
        Err(_) => String::new(),
    };
    let _ = output.raw(hook::reply(host, event, &text).as_bytes());
}

/// One JSON object. The host may keep the pipe open after it.
fn read_input() -> Value {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        Value::Null
    } else {
        Value::deserialize(&mut serde_json::Deserializer::from_reader(stdin.lock())).unwrap_or_default()
    }
}

fn respond(globals: &Globals, host: Host, event: Event, input: &Value) -> Result<String> {
    let project = Project::find(globals, None)?;
    // Cursor runs Claude Code's hooks as well as its own.
    if host == Host::Claude
        && std::env::var_os("CURSOR_VERSION").is_some()
        && setup::is_installed(Host::Cursor, &project.top)
    {
        return Ok(String::new());
    }
    if event == Event::Tool {
        // This hook has no time for an upgrade. But after one, an older release's mount refuses every write.
        let runner = project.open_as_it_is()?;
        let reminders = hook::after_tool(&runner, input);
        if fuse::is_too_old_for(&project.mount_point, runner.format()?) {
            Mount::default().start(&project)?;
        }
        return reminders;
    }
    let notice = Mount::default().start(&project).err().map_or(String::new(), |error| {
        format!(
            "Nothing is mounted at .crumbs ({}). Use the same paths through the CLI: crumbfs cat, ls, \
            write, append, mkdir and rm -r.\n\n",
            text::shorten(&error.cause, 200)
        )
    });
    let resume = project.open_as_it_is()?.run(ShowResume { with_git: false })?;
    Ok(format!("{notice}{}", resume.text(resume::BYTES - notice.len())))
}
