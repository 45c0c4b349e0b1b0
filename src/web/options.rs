//! How the board is started.

use std::path::PathBuf;

use crate::model::Error;

pub struct BoardOptions {
    /// The project's name, for the page.
    pub project: String,
    pub port: Option<u16>,
    pub is_read_only: bool,
    pub opens_browser: bool,
    /// Where the port and the token are kept between runs.
    pub address_file: PathBuf,
    pub wants_new_address: bool,
}

pub struct Started {
    pub url: String,
    pub warnings: Vec<Error>,
}
