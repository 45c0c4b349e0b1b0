//! The options that every command takes.

use std::path::PathBuf;

use clap::Args;

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The store: a file, or a postgres:// URL
    #[arg(long, global = true, env = "CRUMBFS_DB", hide_env_values = true, value_name = "STORE")]
    pub db: Option<PathBuf>,
    /// Act under this agent's name
    #[arg(long = "as", global = true, env = "CRUMBFS_AGENT", hide_env_values = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}
