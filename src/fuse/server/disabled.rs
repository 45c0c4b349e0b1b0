//! Stands in for the server in a build without FUSE.

use std::io::{BufRead, Write};

use super::options::Options;
use super::unmounted::Found;
use crate::commands::Runner;
use crate::model::{Error, Result};

pub fn serve(_: Runner, _: Options, _on_mounted: impl FnOnce(Found)) -> Result<bool> {
    Err(Error::missing_feature("fuse"))
}

/// Only a server starts that helper.
pub fn touch_paths(_: impl BufRead, _: impl Write) {}
