//! A filesystem that gives AI coding agents a working memory that survives any crash.
//!
//! The product is the `crumbfs` command and the tree that it mounts. The library is its implementation, and
//! offers nothing but [`run`]. Imports point only down this list of modules' layers:
//!
//! `cli` · `fuse`, `mcp` · `hosts`, `exchange` · `vfs` · `tree` · `view` · `ops` · `store` · `model`

mod cli;
mod exchange;
mod fuse;
mod hosts;
mod mcp;
mod model;
mod ops;
mod store;
mod tree;
mod vfs;
mod view;

/// Runs the `crumbfs` command with this process's arguments and environment.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
