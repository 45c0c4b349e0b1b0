//! Stands in for the MCP server in a build without it.

use crate::commands::OpenStore;
use crate::model::{Error, Result};

pub fn serve(_open: Box<OpenStore>, _is_lean: bool) -> Result<()> {
    Err(Error::missing_feature("mcp"))
}
