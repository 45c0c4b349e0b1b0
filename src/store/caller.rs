//! Who is using the store, and from where.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use super::files::finder_files::FinderFiles;
use crate::git::Checkout;
use crate::local::trail::TrailFolder;
use crate::model::session::Identity;
use crate::platform::Machine;

#[derive(Clone)]
pub struct Caller {
    /// The login, recorded when there is no agent's name and no session.
    pub user: String,
    /// An agent's name. It is recorded in the log, and the claim check refuses it on tasks that another name
    /// holds.
    pub name: Option<String>,
    pub session: Option<Identity>,
    /// Stands for one client of an MCP server, which without hooks has no session.
    pub connection: Option<String>,
    /// Whether the mount acts for a process that a sandbox keeps from the store.
    pub is_relayed: bool,
    pub host: String,
    pub machine: Arc<dyn Machine>,
    pub trail: TrailFolder,
    /// The top of the work tree.
    pub top: PathBuf,
    /// Returns the git branch and revision. It is called at each commit, since they change while a mount
    /// runs.
    pub checkout: Arc<dyn Fn() -> Checkout + Send + Sync>,
    /// Says whether advice may name files, which takes a mount. The one on macOS does not count, because a shell there
    /// would not hear that it had lost a claim.
    pub uses_files: Arc<dyn Fn() -> bool + Send + Sync>,
    /// A mount's process has these.
    pub finder_files: Option<Arc<FinderFiles>>,
    /// Whether to work out tasks' times, which costs a walk through the log. Only JSON output shows them.
    pub wants_times: bool,
}

impl Caller {
    /// The work tree as the store records it.
    pub fn tree(&self) -> Cow<'_, str> {
        self.top.to_string_lossy()
    }

    /// Whether there is evidence that no person is asking. Some decisions are only for a person to make.
    pub fn is_agent(&self) -> bool {
        self.session.is_some() || self.is_by_proxy()
    }

    /// Whether the mount or an MCP server acts for an agent. They are outside its sandbox, and `config` is not on offer.
    pub fn is_by_proxy(&self) -> bool {
        self.connection.is_some() || self.is_relayed
    }

    /// What the log calls a caller that gives no name.
    pub fn default_name(&self) -> &str {
        self.session.as_ref().map_or(&self.user, |session| &session.name)
    }

    /// Its session, if that gets only an errno for a refusal and must hear the rest from a hook.
    pub fn session_to_tell(&self) -> Option<String> {
        self.session.as_ref().filter(|session| session.uses_mount).map(|session| session.name.clone())
    }

    pub fn named(&self, name: Option<&str>) -> Self {
        Self { name: name.map(str::to_owned).or_else(|| self.name.clone()), ..self.clone() }
    }
}
