//! There is no mount on Windows.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::model::{Kind, Result};
use crate::platform::{Client, Mounted};

pub const CLIENT: Option<Client> = None;

pub fn mounts() -> Vec<Mounted> {
    Vec::new()
}

pub fn source_name(location: String) -> String {
    location
}

pub fn probe(_: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn detach(_: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn check_permitted() -> Result<()> {
    Err(Kind::Unavailable.because(
        "crumbfs has no mount on Windows",
        "run `crumbfs init`; then `crumbfs cat`, `ls`, `write`, `append`, `mkdir` and `rm` take the tree's paths",
    ))
}
