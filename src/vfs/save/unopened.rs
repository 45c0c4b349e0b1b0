//! Changes that are made by a file's name, with no open file.

use crate::commands::{Runner, WriteKind};
use crate::model::error::optional;
use crate::model::{Kind, Result, limits};
use crate::ops::Mode;
use crate::platform::Thread;
use crate::tree::{self, File};
use crate::vfs::callers::refuse;
use crate::vfs::mount_state::MountState;

/// A truncation that is a save of its own.
pub fn truncate(mount: &MountState, thread: Thread, file: &File, size: u64) -> Result<()> {
    let runner = mount.callers.writer_of(thread, file)?;
    let saved = runner.transact(WriteKind::Durable, |tx| {
        limits::check_size(size)?;
        let mut bytes = tree::read(tx, file)?;
        bytes.resize(size as usize, 0);
        tree::save(tx, file, &bytes, Mode::Replace)
    });
    match saved.map_err(|error| refuse(&runner, file, error)) {
        Err(error) if error.kind != Kind::Blank => Err(error),
        _ => Ok(()),
    }
}

/// Touching `owner` renews its lease. Touching any other file does nothing.
pub fn touch(mount: &MountState, thread: Thread, file: &File) -> Result<()> {
    if !file.may_renew() {
        return Ok(());
    }
    let runner = mount.callers.writer_of(thread, file)?;
    renew(&runner, file).map_err(|error| refuse(&runner, file, error))
}

fn renew(runner: &Runner, file: &File) -> Result<()> {
    if runner.ahead(&mut |tx| tree::touch_ahead(tx, file))?.is_none() {
        optional(runner.transact(WriteKind::Renewal, |tx| tree::touch(tx, file)))?;
    }
    Ok(())
}
