//! Unlinks that are held back until their directory's `rmdir`.

use std::sync::Arc;

use crate::commands::{Runner, WriteKind};
use crate::model::task::name::TaskEntry;
use crate::model::{Kind, Result};
use crate::store::Tx;
use crate::tree::{self, Dir, File};
use crate::vfs::callers::{NamedProcess, refuse};
use crate::vfs::mount_state::MountState;
use crate::vfs::recent::activity::{StagedFile, StagedUnlinks};
use crate::vfs::recent::hidden;
use crate::vfs::save::admission::stored_version;

pub fn stage(
    mount: &MountState,
    runner: Arc<Runner>,
    process: &NamedProcess,
    dir: &Dir,
    file: File,
) -> Result<()> {
    let checked = runner.read(|reader| {
        tree::check_unlink(reader, &file)?;
        tree::stat(reader, &file)
    });
    let version = checked.map_err(|error| refuse(&runner, &file, error))?.version;
    hidden::hide(mount, process, &file);

    let now = mount.now();
    let first = StagedUnlinks {
        process: process.clone(),
        dir: dir.to_string(),
        runner,
        latest: now,
        files: Vec::new(),
    };
    let mut activity = mount.activity.lock();
    let unlinks = activity.of(process, now).staged.entry(dir.to_string()).or_insert(first);
    unlinks.latest = now;
    unlinks.files.push(StagedFile { file, version });
    Ok(())
}

/// Handles the unlinks whose `rmdir` never came, as after `find -delete`.
pub fn apply_expired(mount: &MountState) {
    let expired = mount.activity.lock().expire(mount.now());
    for StagedUnlinks { process, dir, runner, mut files, .. } in expired {
        files.retain(|staged| !staged.file.survives_unlink());
        let Some(first) = files.first() else { continue };
        let applied = runner.transact(WriteKind::Durable, |tx| {
            files.iter().try_for_each(|staged| apply_alone(tx, staged))?;
            Ok(tx.own_change())
        });
        match applied {
            // `rm -ri` may only be waiting for an answer.
            Ok(seq) => {
                mount.activity.lock().of(&process, mount.now()).applied.entry(dir).or_default().extend(seq)
            }
            Err(error) => drop(refuse(&runner, &first.file, error)),
        }
    }
}

/// A key or a scratch file is deleted. A task's own file stays, and `errors` says so.
fn apply_alone(tx: &mut Tx, staged: &StagedFile) -> Result<()> {
    let file = &staged.file;
    if stored_version(tx, file)? != Some(staged.version) {
        return Ok(());
    }
    if matches!(file, File::Task(_, TaskEntry::Key(_)) | File::Scratch(..)) {
        return tree::unlink(tx, file);
    }
    let warning = Kind::Forbidden.because(
        "this was unlinked as if its task were being removed, and the task was not, so it stays",
        format!("to delete it alone, run `crumbfs rm {file}`"),
    );
    tx.warn(file.to_string(), file.task(), warning)
}
