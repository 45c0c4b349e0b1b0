//! What the user asked of `crumbfs setup`.

#[derive(Clone, Copy)]
pub struct Choices {
    pub mcp: bool,
    pub lean: bool,
    pub memory: bool,
    pub permissions: bool,
    /// Whether to write for every version of a host, where they differ, and not only for the one in use.
    pub for_every_version: bool,
}

impl Choices {
    /// All that any setup could have added.
    pub const EVERYTHING: Self =
        Self { mcp: true, lean: false, memory: true, permissions: true, for_every_version: true };

    /// The words after `crumbfs` that start the MCP server.
    pub fn server_arguments(self) -> Vec<&'static str> {
        if self.lean { vec!["mcp", "--lean"] } else { vec!["mcp"] }
    }
}
