//! Long-lived memory.

use clap::Subcommand;

use super::output::Output;
use super::session::Session;
use crate::model::memory::Memory;
use crate::model::{Result, text};
use crate::ops::memory;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Keep a lasting lesson, and print its file's name
    #[command(after_help = "Example:\n  crumbfs remember 'The vendor signs before it compresses'")]
    Remember {
        #[arg(required = true)]
        text: Vec<String>,
        /// The file's name; one that exists is replaced [default: the first words]
        #[arg(long)]
        name: Option<String>,
        /// Such as user, feedback or reference [default: project]
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
    },
    /// List memories
    #[command(after_help = "Example:\n  crumbfs memories")]
    Memories,
    /// Delete a memory and its line in the index
    #[command(after_help = "Example:\n  crumbfs forget signing")]
    Forget { name: String },
}

impl Command {
    pub fn run(self, session: &Session, output: &Output) -> Result<()> {
        match self {
            Self::Remember { text, name, kind } => output.view(
                &session
                    .write(|tx| memory::remember(tx, &text.join(" "), name.as_deref(), kind.as_deref()))?,
            ),
            Self::Memories => {
                let all = session.read(memory::all)?;
                output.either(&all, text::join(all.iter().map(Memory::index_line), "\n"))
            }
            Self::Forget { name } => output.view(&session.write(|tx| memory::forget(tx, &name))?),
        }
    }
}
