//! Stands in for the board in a build without it.

#[path = "options.rs"]
mod options;

pub use self::options::{BoardOptions, Started};
use crate::commands::OpenStore;
use crate::model::{Error, Result};

pub fn serve(
    _open: Box<OpenStore>,
    _: BoardOptions,
    _on_started: impl FnOnce(Started) -> Result<()>,
) -> Result<()> {
    Err(Error::missing_feature("web"))
}
