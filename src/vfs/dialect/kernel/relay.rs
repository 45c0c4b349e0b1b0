//! The command file. A hook, or a CLI whose sandbox keeps it from the store, writes its request to this file. It reads
//! the result back through the same descriptor.

use crate::commands::Relayed;
use crate::model::Result;
use crate::vfs::contents::image::{FileImage, part};
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::Handle;

pub fn write_request(handle: &Handle, offset: u64, data: &[u8]) -> Result<()> {
    handle.state.lock().draft.buffer.write_at(offset, data)
}

/// The first read after a request was written runs it.
pub fn read_reply(mount: &MountState, handle: &Handle, offset: usize, size: usize) -> Vec<u8> {
    let mut state = handle.state.lock();
    let request = state.draft.take();
    if !request.is_empty()
        && let Some(relay) = mount.relay
    {
        let sender = handle.opener.pid;
        let clues = mount.callers.clues(sender);
        let relayed = Relayed {
            request: &request,
            runner: mount.runner(),
            sender: sender.map(|pid| pid.0),
            clues: &clues,
        };
        state.image = Some(FileImage::new(relay(relayed)));
    }
    match &state.image {
        Some(reply) => part(&[&reply.bytes], offset, size),
        None => Vec::new(),
    }
}
