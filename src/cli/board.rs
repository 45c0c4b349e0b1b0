//! `crumbfs board`: starting the board's server, and showing where it is.

use clap::Args;

use super::output::Output;
use super::project::Project;
use crate::model::Result;
use crate::web;

#[derive(Args)]
pub struct Board {
    /// The port to listen on [default: the last one used here, or else any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// Forbid every change
    #[arg(long)]
    read_only: bool,
    /// Make a new token, so that the last address no longer works
    #[arg(long)]
    new_address: bool,
}

impl Board {
    pub fn run(self, project: Project, output: &Output) -> Result<()> {
        let options = web::BoardOptions {
            project: project.top.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            port: self.port,
            is_read_only: self.read_only,
            opens_browser: !self.no_open,
            // An address that was given out for reading must never be good for writing.
            address_file: project.side_files().log.with_extension(if self.read_only {
                "read-only-board"
            } else {
                "board"
            }),
            wants_new_address: self.new_address,
        };
        web::serve(Box::new(move || project.open(&Output::new(false))), options, |started| {
            output.either(&serde_json::json!({ "url": started.url }), &started.url)?;
            output.warnings(&started.warnings);
            output.note("The board runs until you press Ctrl-C.");
            Ok(())
        })
    }
}
