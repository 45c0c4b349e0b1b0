//! Stands in for the mount's process in a build without FUSE.

use super::options::Options;
use super::unmounted::Found;
use crate::commands::Runner;
use crate::model::{Error, Result};

pub fn serve(_: Runner, _: Options, _on_mounted: impl FnOnce(Found)) -> Result<bool> {
    Err(Error::missing_feature("fuse"))
}
