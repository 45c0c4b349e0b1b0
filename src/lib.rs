//! A filesystem that gives AI coding agents a working memory that survives any crash.
//!
//! The product is the `crumbfs` command and the tree that it mounts. The library is its implementation, and
//! offers nothing but [`run`]. `docs/architecture.md` describes the layers of these modules.

// A build that leaves a feature out has no use for some of the code that the feature shares.
#![cfg_attr(
    not(all(feature = "mount", feature = "postgres", feature = "mcp", feature = "web")),
    allow(dead_code, unused_imports)
)]

mod cli;
mod commands;
mod exchange;
mod fuse;
mod git;
mod hosts;
mod local;
#[cfg_attr(not(feature = "mcp"), path = "mcp/disabled.rs")]
mod mcp;
mod model;
mod ops;
mod platform;
mod store;
mod supervisor;
mod tree;
#[cfg(feature = "mount")]
mod vfs;
mod view;
#[cfg_attr(not(feature = "web"), path = "web/disabled.rs")]
mod web;
mod work;

/// Runs the `crumbfs` command with this process's arguments and environment.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
