//! Reading git's files, and running git. No other module starts a git process.

mod changes;
mod command;
mod repository;

pub use self::changes::changes_since;
pub use self::command::run;
pub use self::repository::{Checkout, Repository};
