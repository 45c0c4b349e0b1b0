//! How a store is to be mounted.

use std::path::PathBuf;
use std::process::Command;

use crate::commands::Relay;

pub struct MountOptions {
    pub path: PathBuf,
    pub allow_other: bool,
    pub read_only: bool,
    pub is_experimental: bool,
    /// The mount ends when this is gone: the work tree's git directory, or the work tree.
    pub anchor: PathBuf,
    /// An empty file on which the locks of all this store's mounts are taken.
    pub lock_file: PathBuf,
    /// Runs `touch_paths` on its standard input.
    pub notifier: Command,
    pub relay: Relay,
}
