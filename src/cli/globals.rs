//! The options that every command takes.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};

use crate::model::{Error, Result};

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The store: a file, or a postgres:// URL
    #[arg(long, global = true, env = "CRUMBFS_DB", hide_env_values = true, value_name = "STORE")]
    #[arg(value_parser = OsStringValueParser::new().map(PathBuf::from))]
    pub db: Option<PathBuf>,
    /// Act under this agent's name
    #[arg(long = "as", global = true, env = "CRUMBFS_AGENT", hide_env_values = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Run as if started in this directory
    #[arg(short = 'C', long = "dir", global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
}

impl Globals {
    pub fn enter_directory(&self) -> Result<()> {
        let Some(dir) = self.directory.as_deref().filter(|dir| !dir.as_os_str().is_empty()) else {
            return Ok(());
        };
        std::env::set_current_dir(dir)
            .map_err(|error| Error::io(format_args!("enter {}", dir.display()), &error))
    }
}
