//! The program that a run starts for a task: a host with the user's flags, or any command.

use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::Host;
use super::headless::Headless;
use crate::model::{Kind, Result, text};
use crate::platform::{paths, programs};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentCommand {
    /// The host's name, or the program's.
    pub name: String,
    /// The program and all its arguments.
    pub words: Vec<String>,
    is_host: bool,
}

impl AgentCommand {
    /// From what `--agent` takes, such as `claude --model opus`.
    pub fn of_host(written: &str) -> Result<Self> {
        let mut words = shlex::split(written).unwrap_or_default().into_iter();
        let host = words.next().and_then(|name| name.parse::<Host>().ok());
        let Some((host, headless)) = host.and_then(|host| Some((host, host.adapter().headless()?))) else {
            let known = text::join(
                Host::iter().filter(|host| host.adapter().headless().is_some()).map(Host::name),
                ", ",
            );
            return Err(Kind::Invalid.because(
                format!("{} is not a host that a run can start, with its flags", text::quote(written)),
                format!("give --agent one of {known}; or any command after --"),
            ));
        };
        let own = [host.name()].into_iter().chain(headless.arguments.iter().copied()).map(str::to_owned);
        Ok(Self { name: host.name().to_owned(), words: own.chain(words).collect(), is_host: true })
    }

    /// A path is taken from `here`, since the command runs in a worktree.
    pub fn of_program(program: &str, arguments: &[String], here: &Path) -> Self {
        let path = Path::new(program);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let program = if name == program { path.to_owned() } else { here.join(path).components().collect() };
        let words = [paths::with_slashes(&program).into_owned()].into_iter().chain(arguments.iter().cloned());
        Self { name, words: words.collect(), is_host: false }
    }

    pub fn host(&self) -> Option<Host> {
        self.name.parse().ok().filter(|_| self.is_host)
    }

    pub fn headless(&self) -> Option<Headless> {
        self.host()?.adapter().headless()
    }

    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn check_installed(&self) -> Result<()> {
        if !programs::on_path(self.program()).is_empty() {
            return Ok(());
        }
        Err(Kind::NotFound.because(
            format!("there is no program {}", text::quote(self.program())),
            "install it, or mend its name",
        ))
    }

    /// As a user would type it.
    pub fn line(&self) -> String {
        text::join(self.words.iter().map(|word| text::shell_word(word)), " ")
    }
}
