//! Stands in for the server in a build without FUSE.

use std::io::{BufRead, Write};

use super::options::MountOptions;
use super::unmounted::StrayFiles;
use crate::commands::Runner;
use crate::model::{Error, Result};

pub fn serve(_: Runner, _: MountOptions, _on_mounted: impl FnOnce(StrayFiles)) -> Result<bool> {
    Err(Error::missing_feature("fuse"))
}

/// Only a server starts that helper.
pub fn touch_paths(_: impl BufRead, _: impl Write) {}
