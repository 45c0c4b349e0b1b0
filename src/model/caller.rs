//! Who is asking, and from where. A front end works this out once for each request, and passes it down.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::claim::holder::is_same_name;
use super::run::is_workers_name;
use super::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    pub login: String,
    /// An agent's name, if one was given: by `--as`, by `CRUMBFS_AGENT`, or in a path such as `tasks/42@alice`.
    pub name: Option<String>,
    pub session: Option<CallerSession>,
    pub channel: Channel,
    /// The machine's name.
    pub host: String,
    /// The top of the work tree.
    pub top: PathBuf,
    /// It is read just before a transaction that may change the log, and is empty otherwise.
    pub checkout: Checkout,
    /// Whether to work out tasks' times, which costs a walk through the log. Only JSON output shows them.
    pub wants_times: bool,
}

/// How a request reaches the store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Channel {
    /// The CLI or a hook.
    #[default]
    Direct,
    /// A form or a card of the board.
    Board,
    /// A file of the mount. Its writer gets only an errno, so a hook must explain a refusal.
    File,
    /// The mount runs a command for a process that a sandbox keeps from the store.
    Relay,
    /// The text stands for one client of an MCP server, which has no session unless it has hooks.
    Mcp(String),
}

/// The session that a request was traced to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallerSession {
    pub name: String,
    /// The session that its claims belong to: itself, or the one that it acts for.
    pub principal: String,
    /// Every session whose claims it may use: itself, those that it acts for, and those in its process that
    /// cannot be told from it.
    pub acts_for: Vec<String>,
    /// The work tree that its main agent is in.
    pub tree: String,
    pub began: Time,
    /// Whether its latest running call replaces a whole `task.md`, `notes` or memory.
    pub is_overwriting: bool,
}

/// What a work tree has checked out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkout {
    pub branch: Option<String>,
    pub revision: Option<String>,
}

impl Caller {
    /// The work tree as the store records it.
    pub fn tree(&self) -> Cow<'_, str> {
        self.top.to_string_lossy()
    }

    /// The name that the log shows.
    pub fn author_name(&self) -> &str {
        match (&self.name, &self.session) {
            (Some(name), _) => name,
            (None, Some(session)) => &session.name,
            (None, None) => &self.login,
        }
    }

    /// The same caller under this name, or as it is if none is given.
    pub fn named(&self, name: Option<&str>) -> Self {
        let mut caller = self.clone();
        if let Some(name) = name {
            caller.name = Some(name.to_owned());
        }
        caller
    }

    /// Whether this name stands for the caller's session, and so is no label of the user's choice.
    pub fn is_session_name(&self, name: &str) -> bool {
        let Some(session) = &self.session else { return false };
        session.acts_for.iter().any(|own| is_same_name(own, name))
    }

    /// Whether there is evidence that no person is asking. Some decisions are only for a person to make.
    pub fn is_agent(&self) -> bool {
        self.session.is_some() || self.is_by_proxy()
    }

    /// The name of the run's worker that it is or acts for. An agent in a container may show nothing but that name.
    pub fn worker(&self) -> Option<&str> {
        let sessions = self.session.iter().flat_map(|session| &session.acts_for);
        sessions.chain(&self.name).map(String::as_str).find(|name| is_workers_name(name))
    }

    /// Whether the mount or an MCP server acts for an agent, from outside that agent's sandbox.
    pub fn is_by_proxy(&self) -> bool {
        matches!(self.channel, Channel::Relay | Channel::Mcp(_))
    }

    /// A refusal's fix, in terms of what this caller has at hand.
    pub fn advice(&self, usual: impl Into<String>, on_board: impl Into<String>) -> String {
        if self.channel == Channel::Board { on_board.into() } else { usual.into() }
    }

    pub fn mcp_client(&self) -> Option<&str> {
        match &self.channel {
            Channel::Mcp(client) => Some(client),
            Channel::Direct | Channel::Board | Channel::File | Channel::Relay => None,
        }
    }

    /// Its session, if that must hear of a refusal from a hook.
    pub fn session_to_tell(&self) -> Option<String> {
        match (&self.session, &self.channel) {
            (Some(session), Channel::File) => Some(session.name.clone()),
            _ => None,
        }
    }
}
