//! What the store needs from a database engine. Code that uses these traits writes each query once for both
//! engines, with `?1` placeholders.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::model::time::Time;
use crate::model::{Error, Kind, Result, TaskId};

/// How long a call waits for a locked or unreachable store.
pub const TIMEOUT: Duration = Duration::from_secs(4);

pub trait Engine: Send + Sync {
    fn connect(&self) -> Result<Box<dyn Connection>>;

    /// Fails once the store that was opened is no longer the one at its address.
    fn check_present(&self) -> Result<()>;

    /// Whether the store would be whole again if an open connection emptied its write-ahead log into it.
    fn can_be_made_whole(&self) -> bool {
        false
    }

    /// The store's state now, if that can be seen with no transaction.
    fn mark(&self) -> Option<StoreMark> {
        None
    }

    /// True only if it can be seen, with no transaction, that nobody has the write lock.
    fn is_write_lock_free(&self) -> bool {
        false
    }

    /// Whether several hosts use this store at once.
    fn is_shared(&self) -> bool;

    /// A path next to the store's own file, if it has one.
    fn file_beside(&self, _suffix: &str) -> Option<PathBuf> {
        None
    }
}

/// Two marks are equal only if nothing was committed between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoreMark(pub(super) [u8; 48]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On disk before the commit returns.
    Synced,
    /// Atomic, but a power cut may lose it.
    Unsynced,
}

/// What a transaction that runs [ahead](super::writer::ahead) of a server's write lock reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// Each read sees what others have committed by then.
    Latest,
    /// One snapshot. The commit fails if a row that it writes has been changed since, or stays locked for a moment. It
    /// cannot change the log.
    Snapshot,
}

pub trait Connection: Send {
    fn begin_read(&self) -> Result<()>;

    fn end_read(&self) -> Result<()> {
        self.roll_back("ROLLBACK")
    }

    /// Takes the store's one write lock, waiting for it until the deadline. Like [`execute`](Self::execute),
    /// it may return early. The next call that needs a reply then does the waiting.
    fn begin_write(&self, durability: Durability, deadline: Instant) -> Result<()>;

    /// On a server, sends the queries that `reads` makes, which get no rows. Their answers arrive together, and serve
    /// the same queries until something is written.
    fn prefetch(&self, _reads: &mut dyn FnMut()) {}

    /// On a server, a query of `read` that has no answer yet is only sent, and fails. Returns whether one did.
    fn deferring(&self, read: &mut dyn FnMut()) -> bool {
        read();
        false
    }

    /// Waits for the answers to the deferred queries. It fails inside [`deferring`](Self::deferring), whose caller waits.
    fn await_deferred(&self) -> Result<()> {
        Ok(())
    }

    /// Frees those answers, unless it is called inside [`deferring`](Self::deferring).
    fn forget_deferred(&self) {}

    /// Begins a transaction that takes no lock and holds its writes back. Only a server can. Its reads see none of its
    /// own writes.
    fn begin_ahead(&self, _reads: Reads) -> Result<()> {
        Err(Kind::Invalid.because("only a server takes writes ahead of its lock", "make an ordinary write"))
    }

    /// Sends the writes that were held back, and the commit, all at once. If they are `Synced`, the write lock is taken
    /// before them.
    fn commit_ahead(&self, _durability: Durability) -> Result<()> {
        self.control("COMMIT")
    }

    /// Known once a transaction has begun, if there is a server.
    fn server_time(&self) -> Option<Time> {
        None
    }

    /// Runs a statement, perhaps without waiting. If it then fails, so does every call until a rollback.
    fn execute(&self, sql: &str, params: &[Param]) -> Result<()> {
        self.count(sql, params).map(drop)
    }

    /// Waits for the outcome of every statement so far.
    fn wait_for_pending(&self) -> Result<()> {
        Ok(())
    }

    /// Runs a statement, and returns the number of rows that it changed.
    fn count(&self, sql: &str, params: &[Param]) -> Result<u64>;

    fn query(&self, sql: &str, params: &[Param], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()>;

    /// Runs a statement that commits or sets a savepoint, and waits for all earlier statements.
    fn control(&self, sql: &str) -> Result<()>;

    /// Runs statements that are written with SQLite's types, and waits for them.
    fn change_schema(&self, statements: &str) -> Result<()>;

    /// Makes the table `search_grams`, with the engine's own index of its words.
    fn create_gram_index(&self) -> Result<()>;

    /// The condition for the rows of `search_grams` that have all the words of `?1`.
    fn has_all_grams(&self) -> &'static str;

    fn empty_gram_index(&self) -> Result<()>;

    /// Runs a rollback statement, whether or not the earlier statements failed.
    fn roll_back(&self, sql: &str) -> Result<()> {
        self.control(sql)
    }

    /// Housekeeping between transactions.
    fn tidy(&self) {}

    /// Whether the connection is lost, which leaves a failed commit's outcome unknown.
    fn is_broken(&self) -> bool {
        false
    }

    /// What the engine's own integrity check finds.
    fn integrity_errors(&self) -> Result<Vec<String>>;

    /// Rewrites the store so that deleted bytes are gone from its files.
    fn compact(&mut self) -> Result<()>;

    /// Copies one snapshot into a new, empty file while writers carry on.
    fn copy_into(&self, _target: &Path) -> Result<()> {
        Err(Kind::Invalid
            .because("a PostgreSQL store cannot be copied as a file", "use `crumbfs export`, or pg_dump"))
    }

    /// Moves all that the write-ahead log holds into the store's own file.
    fn empty_log(&self) -> Result<()> {
        Ok(())
    }
}

impl dyn Connection + '_ {
    pub fn all<T>(
        &self,
        sql: &str,
        params: &[Param],
        read: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.query(sql, params, &mut |row| read(row).map(|value| found.push(value)))?;
        Ok(found)
    }

    /// For a query of at most one row.
    pub fn first<T>(
        &self,
        sql: &str,
        params: &[Param],
        read: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.query(sql, params, &mut |row| read(row).map(|value| found = Some(value)))?;
        Ok(found)
    }

    /// For a query of one number, which is 0 where there is no row or a null.
    pub fn number(&self, sql: &str, params: &[Param]) -> Result<i64> {
        Ok(self.first(sql, params, |row| row.maybe_int(0))?.flatten().unwrap_or(0))
    }
}

pub trait Row {
    fn maybe_int(&self, column: usize) -> Result<Option<i64>>;
    fn maybe_text(&self, column: usize) -> Result<Option<&str>>;
    fn maybe_blob(&self, column: usize) -> Result<Option<&[u8]>>;

    fn int(&self, column: usize) -> Result<i64> {
        required(self.maybe_int(column)?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        required(self.maybe_text(column)?)
    }

    fn string(&self, column: usize) -> Result<String> {
        self.text(column).map(str::to_owned)
    }

    fn blob(&self, column: usize) -> Result<&[u8]> {
        required(self.maybe_blob(column)?)
    }

    fn task(&self, column: usize) -> Result<TaskId> {
        required(u64::try_from(self.int(column)?).ok().and_then(TaskId::new))
    }
}

pub fn damaged(how: impl Display) -> Error {
    Kind::Unavailable.because(format!("the store is damaged: {how}"), "run `crumbfs doctor`")
}

pub fn locked() -> Error {
    Kind::Locked.because("another process keeps the store locked", "let it finish or end it, then save again")
}

pub fn required<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| damaged("a row has a missing or impossible value"))
}

/// Nulls keep their type, which PostgreSQL needs.
#[derive(Clone, Copy, Debug)]
pub enum Param<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
    Blob(Option<&'a [u8]>),
}

pub trait ToParam {
    fn to_param(&self) -> Param<'_>;
}

impl<T: ToParam + ?Sized> ToParam for &T {
    fn to_param(&self) -> Param<'_> {
        T::to_param(self)
    }
}

macro_rules! to_param {
    ($($type:ty: $value:ident => $param:expr,)*) => {$(
        impl ToParam for $type {
            fn to_param(&self) -> Param<'_> {
                let $value = self;
                $param
            }
        }
    )*};
}

to_param! {
    i64: value => Param::Int(Some(*value)),
    Option<i64>: value => Param::Int(*value),
    Time: value => Param::Int(Some(value.0)),
    TaskId: value => Param::Int(Some(value.get() as i64)),
    Option<TaskId>: value => Param::Int(value.map(|id| id.get() as i64)),
    str: value => Param::Text(Some(value)),
    String: value => Param::Text(Some(value)),
    Option<String>: value => Param::Text(value.as_deref()),
    [u8]: value => Param::Blob(Some(value)),
    Option<&[u8]>: value => Param::Blob(*value),
}

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$($crate::store::driver::ToParam::to_param(&$value)),*]
    };
}
pub(super) use params;
