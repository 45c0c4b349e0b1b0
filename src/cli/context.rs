//! Context keys.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use clap::Subcommand;

use super::files::{self, content_json};
use super::output::Output;
use super::session::{Session, read_input};
use crate::model::{Result, name};
use crate::ops::{Mode, context};
use crate::tree::{self, File};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a key's value
    Get { key: String },
    /// Save a key
    Set {
        key: String,
        /// Saved exactly [default: standard input]
        #[arg(allow_hyphen_values = true)]
        value: Option<OsString>,
    },
    /// List the keys that match a glob
    List {
        #[arg(default_value = "*")]
        pattern: String,
    },
    /// Delete the keys that match a glob, in one transaction, and list them
    Delete { pattern: String },
}

impl Command {
    pub fn run(self, session: &Session, output: &Output) -> Result<()> {
        match self {
            Self::Get { key } => {
                let bytes = session.read(|reader| tree::read(reader, &File::Key(key.clone())))?;
                if output.json {
                    output.either(&content_json("key", &key, &bytes), "")
                } else {
                    output.bytes(&bytes)
                }
            }
            Self::Set { key, value } => {
                let bytes = value.map_or_else(|| read_input(Path::new("-")), |value| Ok(value.into_vec()))?;
                files::save(
                    session,
                    |_| name::check_permanent(&key).map(|()| File::Key(key.clone())),
                    bytes,
                    Mode::Replace,
                )
                .map(drop)
            }
            Self::List { pattern } => {
                output.list(&session.read(|reader| context::matching(reader, &pattern))?)
            }
            Self::Delete { pattern } => {
                output.list(&session.write(|tx| context::delete_matching(tx, &pattern))?)
            }
        }
    }
}
