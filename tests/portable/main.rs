//! The built binary with no mount and no POSIX shell, so that the same tests run on Linux, macOS and Windows.

mod host;
mod project;

mod commands;
mod exchange;
mod running;
mod servers;
mod sessions;
