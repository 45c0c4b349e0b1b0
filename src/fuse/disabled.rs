//! Stands in for the mount's process in a build without FUSE.

use std::ffi::OsString;

use super::options::Options;
use crate::commands::Runner;
use crate::model::{Error, Result};

pub fn serve(_: Runner, _: Options, _on_mounted: impl FnOnce(&[OsString])) -> Result<bool> {
    Err(Error::missing_feature("fuse"))
}
