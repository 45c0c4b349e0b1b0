//! Who is using the store, and from where.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use crate::git::Checkout;

#[derive(Clone)]
pub struct Actor {
    /// The login, recorded when no agent's name is given.
    pub user: String,
    /// An agent's name. It is recorded in the log, and the claim check refuses it on tasks that another name
    /// holds.
    pub name: Option<String>,
    pub host: String,
    /// The top of the work tree.
    pub top: PathBuf,
    /// Returns the git branch and revision. It is called at each commit, since they change while a mount
    /// runs.
    pub checkout: Arc<dyn Fn() -> Checkout + Send + Sync>,
}

impl Actor {
    /// The work tree as the store records it.
    pub fn tree(&self) -> Cow<'_, str> {
        self.top.to_string_lossy()
    }

    pub fn named(&self, name: Option<&str>) -> Self {
        Self { name: name.map(str::to_owned).or_else(|| self.name.clone()), ..self.clone() }
    }
}
