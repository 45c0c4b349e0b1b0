//! What a sync is asked to do.

/// How many unused task numbers a store keeps reserved.
pub const SPARE: u64 = 300;

#[derive(Clone, Copy)]
pub struct SyncRequest<'a> {
    pub pull: bool,
    pub push: bool,
    /// How many unused numbers this store should have afterwards.
    pub spare: u64,
    /// The branch to use from now on. An empty name means none.
    pub branch: Option<&'a str>,
    pub renumber: bool,
    /// Whether the user named the remote, and so accepts the URL that it has now.
    pub is_named: bool,
    /// The files in which a person says that there is no secret.
    pub allowed: &'a [String],
}

impl SyncRequest<'_> {
    /// What a plain `crumbfs sync` asks for.
    pub const PLAIN: Self = Self {
        pull: true,
        push: true,
        spare: SPARE,
        branch: None,
        renumber: false,
        is_named: false,
        allowed: &[],
    };
}
