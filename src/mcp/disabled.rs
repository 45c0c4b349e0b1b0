//! Stands in for the MCP server in a build without it.

use crate::commands::Opener;
use crate::model::{Error, Result};

pub fn serve(_open: Box<Opener>, _is_lean: bool) -> Result<()> {
    Err(Error::missing_feature("mcp"))
}
