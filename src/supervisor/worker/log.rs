//! An attempt's log. It is written a block at a time, since a secret may have several lines.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use crate::commands::run::job::Job;
use crate::model::secrets::KnownValues;
use crate::model::text;
use crate::model::trail::keeping::{keepable, keepable_end, keepable_ends};

const FLUSH_EVERY: Duration = Duration::from_secs(1);
/// Of what is printed between two flushes, only this much of the end is kept.
const BLOCK_BYTES: usize = 32 << 10;
const LINE_BYTES: usize = 2000;

pub struct AttemptLog<'l> {
    job: &'l Job,
    known: &'l KnownValues,
    block: RefCell<String>,
    flushed: Cell<Instant>,
}

impl<'l> AttemptLog<'l> {
    pub fn new(job: &'l Job, known: &'l KnownValues) -> Self {
        Self { job, known, block: RefCell::default(), flushed: Cell::new(Instant::now()) }
    }

    pub fn add(&self, line: &str) {
        let mut block = self.block.borrow_mut();
        match line.len() > LINE_BYTES {
            true => block.push_str(&keepable_ends(line, LINE_BYTES, self.known)),
            false => block.push_str(line),
        }
        block.push('\n');
        if block.len() > 4 * BLOCK_BYTES {
            *block = text::tail(&block, 2 * BLOCK_BYTES).to_owned();
        }
    }

    /// A line of the worker's own.
    pub fn add_heading(&self, words: &str) {
        self.flush();
        self.add(&format!("[crumbfs] {words}"));
        self.flush();
    }

    pub fn flush_if_due(&self) {
        if self.flushed.get().elapsed() > FLUSH_EVERY {
            self.flush();
        }
    }

    pub fn flush(&self) {
        self.flushed.set(Instant::now());
        let block = self.block.take();
        if block.len() > BLOCK_BYTES {
            self.job.add_to_log("[crumbfs] some output is left out here\n");
        }
        if !block.is_empty() {
            self.job.add_to_log(&text::ended(&text::printable(&keepable_end(
                &block,
                BLOCK_BYTES,
                self.known,
            ))));
        }
    }

    /// For words that go anywhere else.
    pub fn masked(&self, words: &str) -> String {
        keepable(words, LINE_BYTES, self.known)
    }

    pub fn masked_end(&self, output: &str, bytes: usize) -> String {
        keepable_end(output, bytes, self.known)
    }
}
