//! A crumbfs export, which may be of any size. It is copied aside and checked, and read again to be merged.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Read, Seek};

use tempfile::SpooledTempFile;

use crate::exchange::merge::{self, Merged};
use crate::exchange::numbering;
use crate::exchange::records::{self, ExportHeader, LogRecord, Visitor};
use crate::model::{Error, Result};
use crate::store::Tx;

const IN_MEMORY_BYTES: usize = 8 << 20;

pub struct OwnExport {
    copy: RefCell<SpooledTempFile>,
    header: ExportHeader,
    /// With only the changes that create tasks.
    outline: Vec<LogRecord>,
}

fn failed(error: io::Error) -> Error {
    Error::io("copy the export to the temporary folder", &error)
}

fn scan(copy: &mut SpooledTempFile, visit: Visitor) -> Result<(ExportHeader, Vec<LogRecord>)> {
    copy.rewind().map_err(failed).and_then(|()| records::scan(copy, None, visit))
}

impl OwnExport {
    pub fn read(input: &mut dyn Read) -> Result<Self> {
        let mut copy = SpooledTempFile::new(IN_MEMORY_BYTES);
        io::copy(input, &mut copy).map_err(failed)?;
        let (header, outline) = scan(&mut copy, &mut |_, change| Ok(numbering::if_creation(change)))?;
        Ok(Self { copy: RefCell::new(copy), header, outline })
    }

    pub fn records(&self) -> Result<Vec<LogRecord>> {
        Ok(scan(&mut self.copy.borrow_mut(), &mut |_, change| Ok(Some(change)))?.1)
    }

    pub fn merge(&self, tx: &mut Tx) -> Result<Merged> {
        // An empty store on the same machine takes the old one's place, so its claims stay local.
        if tx.head()? == 0 && self.header.host == tx.caller.host {
            tx.set_meta("origin", &self.header.origin)?;
        }
        let (moves, mut outline) = (numbering::to_our_numbers(tx, &self.outline)?, Cow::from(&self.outline));
        for LogRecord { commit, changes, .. } in
            if moves.0.is_empty() { &mut [] } else { &mut outline.to_mut()[..] }
        {
            commit.subject = moves.message(&commit.subject);
            *changes = changes.iter().map(|change| moves.change(change)).collect();
        }
        merge::merge_with(tx, &outline, |tx, seqs| {
            let mut counts = vec![0; seqs.len()];
            let mut insert = |record: usize, change| {
                let Some(Some(seq)) = seqs.get(record) else { return Ok(None) };
                counts[record] += 1;
                let change = if moves.0.is_empty() { change } else { moves.change(&change) };
                tx.insert_change(*seq, counts[record] - 1, &change).map(|()| None)
            };
            scan(&mut self.copy.borrow_mut(), &mut insert).map(drop)
        })
    }
}
