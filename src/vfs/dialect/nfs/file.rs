//! An open file that is locked for one request.

use super::cache::ClientCache;
use crate::model::Result;
use crate::vfs::contents::image::FileImage;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::{Handle, HandleState};

pub struct NfsFile<'a> {
    pub mount: &'a MountState,
    pub handle: &'a Handle,
    pub state: &'a mut HandleState,
    pub cache: &'a mut ClientCache,
}

impl NfsFile<'_> {
    pub fn fresh_image(&self) -> Result<FileImage> {
        self.mount.contents.image(&self.handle.runner, &self.handle.file)
    }

    /// The content that the client was last shown.
    pub fn seen(&self) -> &[u8] {
        self.state.image.as_ref().map_or(&[], |image| &image.bytes)
    }
}
