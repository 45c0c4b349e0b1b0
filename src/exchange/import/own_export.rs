//! A crumbfs export, which may be of any size. It is copied aside and checked, and read again to be merged.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Read, Seek};

use tempfile::SpooledTempFile;

use crate::exchange::merge::{self, Adoption, Merged};
use crate::exchange::numbering;
use crate::exchange::records::{self, ExportHeader, LogRecord, RecordTaker, Visitor};
use crate::model::history::change::Seq;
use crate::model::history::renumbering::Renumbering;
use crate::model::{Error, Result};
use crate::store::Tx;

const IN_MEMORY_BYTES: usize = 8 << 20;

pub struct OwnExport {
    copy: RefCell<SpooledTempFile>,
    header: ExportHeader,
    change_count: usize,
    /// The commits that create tasks, with only those changes.
    creations: Vec<LogRecord>,
}

fn failed(error: io::Error) -> Error {
    Error::io("copy the export to the temporary folder", &error)
}

fn scan(copy: &mut SpooledTempFile, visit: Visitor, take: RecordTaker) -> Result<ExportHeader> {
    copy.rewind().map_err(failed)?;
    records::scan(copy, None, visit, take)
}

impl OwnExport {
    pub fn read(input: &mut dyn Read) -> Result<Self> {
        let mut copy = SpooledTempFile::new(IN_MEMORY_BYTES);
        io::copy(input, &mut copy).map_err(failed)?;
        let mut change_count = 0;
        let mut creations = Vec::new();
        let mut keep_creation = |_, change| {
            change_count += 1;
            Ok(numbering::if_creation(change))
        };
        let header = scan(&mut copy, &mut keep_creation, &mut |mut record| {
            record.changes.shrink_to_fit();
            creations.extend(Some(record).filter(|record| !record.changes.is_empty()));
            Ok(())
        })?;
        Ok(Self { copy: RefCell::new(copy), header, change_count, creations })
    }

    pub fn records(&self) -> Result<Vec<LogRecord>> {
        let mut records = Vec::new();
        scan(&mut self.copy.borrow_mut(), &mut |_, change| Ok(Some(change)), &mut |record| {
            records.push(record);
            Ok(())
        })?;
        Ok(records)
    }

    pub fn merge(&self, tx: &mut Tx) -> Result<Merged> {
        tx.announce_work(self.change_count)?;
        // An empty store on the same machine takes the old one's place, so its claims stay local.
        if tx.head()? == 0 && self.header.host == tx.caller.host {
            tx.set_meta("origin", &self.header.origin)?;
        }
        let moves = numbering::to_our_numbers(tx, &self.creations)?;
        let mut creations = Cow::from(&self.creations);
        if !moves.0.is_empty() {
            for LogRecord { changes, .. } in creations.to_mut() {
                *changes = changes.iter().map(|change| moves.change(change)).collect();
            }
        }
        merge::merge_with(tx, &creations, |adoption| {
            let seqs = self.adopt_commits(adoption, &moves)?;
            self.insert_changes(adoption.tx, &seqs, &moves)
        })
    }

    /// Returns the seq of each that is new here.
    fn adopt_commits(&self, adoption: &mut Adoption, moves: &Renumbering) -> Result<Vec<Option<Seq>>> {
        let mut seqs = Vec::new();
        scan(&mut self.copy.borrow_mut(), &mut |_, _| Ok(None), &mut |mut record| {
            record.commit.subject = moves.message(&record.commit.subject);
            seqs.push(adoption.take(&record)?);
            Ok(())
        })?;
        Ok(seqs)
    }

    /// One commit can hold a whole store, so its changes are read by themselves.
    fn insert_changes(&self, tx: &Tx, seqs: &[Option<Seq>], moves: &Renumbering) -> Result<()> {
        let mut counts = vec![0; seqs.len()];
        let mut insert = |record: usize, change| {
            let Some(Some(seq)) = seqs.get(record) else { return Ok(None) };
            counts[record] += 1;
            let change = if moves.0.is_empty() { change } else { moves.change(&change) };
            tx.insert_change(*seq, counts[record] - 1, &change).map(|()| None)
        };
        scan(&mut self.copy.borrow_mut(), &mut insert, &mut |_| Ok(())).map(drop)
    }
}
