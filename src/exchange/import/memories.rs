//! Another tracker's memories. The log says which version came from an import.

use std::collections::HashSet;

use super::report::ImportReport;
use crate::exchange::source::short_fingerprint;
use crate::model::history::change::{Address, Commit, Scope};
use crate::model::{Result, text};
use crate::ops::{Mode, memory};
use crate::store::{Reader, Tx};

/// A file that is older than the last import only adds what is new.
pub fn import(
    tx: &mut Tx,
    memories: &[(String, String)],
    is_older: bool,
    report: &mut ImportReport,
) -> Result<()> {
    let mut used = HashSet::new();
    for (key, value) in memories {
        let stem = memory::stem(key, Some(&text::slug(key, 100)));
        let [plain, own] = [format!("{stem}.md"), format!("{stem}-{}.md", short_fingerprint(key))]
            .map(|file| Scope::Memory.address(file));
        // Keys such as `a.b` and `a_b` have one plain name, and a memory that was written here may have it too.
        let is_plain = !tx.is_logged(&own)?
            && used.insert(stem)
            && (has_had(tx, &plain, value)? || !was_first_written_here(tx, &plain)?);
        let address = if is_plain { &plain } else { &own };
        let is_new = !tx.is_logged(address)?;
        if is_new && !is_plain {
            report.warn(key, format_args!("memory/{} is another memory, so this is {address}", plain.name));
        }
        if has_had(tx, address, value)? || is_older && !is_new {
            // Nothing is new at the source.
        } else if is_new || is_as_imported(tx, address)? {
            memory::save(tx, &address.name, value.as_bytes(), Mode::Replace)?;
        } else {
            report
                .warn(key, format_args!("it changed at the source, but {address} stays as it was left here"));
        }
        report.memories += 1;
    }
    Ok(())
}

fn has_had(reader: &Reader, address: &Address, value: &str) -> Result<bool> {
    Ok(reader.logged_edits(address)?.iter().any(|logged| logged.edit.bytes() == Some(value.as_bytes())))
}

fn was_first_written_here(reader: &Reader, address: &Address) -> Result<bool> {
    let edits = reader.logged_edits(address)?;
    edits.first().map_or(Ok(false), |first| Ok(!is_import(reader, first.seq)?))
}

fn is_as_imported(reader: &Reader, address: &Address) -> Result<bool> {
    reader.stat(address)?.map_or(Ok(false), |stat| is_import(reader, stat.seq))
}

/// The import that is under way is not in the log yet.
fn is_import(reader: &Reader, seq: i64) -> Result<bool> {
    Ok(reader.commit(seq)?.is_none_or(|commit| commit.verb == Commit::IMPORT_VERB))
}
