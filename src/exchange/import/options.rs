//! What the caller asks of an import.

pub struct ImportOptions<'a> {
    /// Copy an export's tasks under new numbers, instead of merging its log.
    pub renumber: bool,
    /// Cancel the tasks whose items are no longer in the source.
    pub prune: bool,
    pub write_back: bool,
    /// The transaction will be rolled back, so no file may change.
    pub dry_run: bool,
    /// Called for each of the source's [steps](super::Source::steps).
    pub step: &'a dyn Fn(),
}

#[cfg(test)]
impl Default for ImportOptions<'_> {
    fn default() -> Self {
        Self { renumber: false, prune: false, write_back: false, dry_run: false, step: &|| {} }
    }
}
