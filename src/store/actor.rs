//! Who is using the store, and from where.

use std::sync::Arc;

#[derive(Clone)]
pub struct Actor {
    /// The login, recorded when no agent's name is given.
    pub user: String,
    /// An agent's name. It is recorded, and it is fenced out of tasks that another name holds.
    pub name: Option<String>,
    pub host: String,
    /// The top of the work tree.
    pub tree: String,
    /// Asked at each commit, since a mount outlives many checkouts.
    pub checkout: Arc<dyn Fn() -> Checkout + Send + Sync>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkout {
    pub branch: Option<String>,
    pub revision: Option<String>,
}

impl Actor {
    pub fn named(&self, name: Option<&str>) -> Self {
        Self { name: name.map(str::to_owned).or_else(|| self.name.clone()), ..self.clone() }
    }
}
