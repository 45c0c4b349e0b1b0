//! Stands in for the MCP server in a build without it.

use crate::commands::Runner;
use crate::model::{Error, Result};

pub fn serve(_open: Box<dyn Fn() -> Result<Runner> + Send + Sync>, _is_lean: bool) -> Result<()> {
    Err(Error::missing_feature("mcp"))
}
