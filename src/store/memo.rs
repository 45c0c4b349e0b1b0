//! What a transaction asks again and again. On a server each question is a round trip.

use super::driver::{Connection, params, required};
use super::{Reader, schema};
use crate::model::Result;
use crate::model::card::Card;
use crate::model::change::{CommitId, Seq};

/// Whatever changes one of these answers must mend it or drop it.
#[derive(Default)]
pub(super) struct Memo {
    pub tip: Option<Tip>,
    /// The last one read.
    pub card: Option<Card>,
}

/// What a new commit follows on from.
#[derive(Clone)]
pub(super) struct Tip {
    pub origin: String,
    pub head: Seq,
    pub latest: CommitId,
}

impl Tip {
    /// Checks the format too. Every write begins with this, because an old mount outlives an upgraded CLI.
    pub fn read(connection: &dyn Connection) -> Result<Self> {
        let select = "SELECT (SELECT value FROM meta WHERE name = 'format'),
                             (SELECT value FROM meta WHERE name = 'origin'),
                             (SELECT max(seq) FROM commits), (SELECT max(id) FROM commits)";
        required(connection.first(select, params![], |row| {
            schema::check_format(row.maybe_text(0)?)?;
            let latest = row.maybe_text(3)?.map_or(Some(CommitId::default()), CommitId::parse);
            Ok(Self {
                origin: row.string(1)?,
                head: row.maybe_int(2)?.unwrap_or(0),
                latest: required(latest)?,
            })
        })?)
    }
}

impl Reader<'_> {
    pub(super) fn tip(&self) -> Result<Tip> {
        let mut memo = self.memo.borrow_mut();
        let tip = memo.tip.take().map_or_else(|| Tip::read(self.sql), Ok)?;
        Ok(memo.tip.insert(tip).clone())
    }

    /// The random id that tells this store from its replicas.
    pub fn origin(&self) -> Result<String> {
        Ok(self.tip()?.origin)
    }

    /// The last commit's seq, or 0.
    pub fn head(&self) -> Result<Seq> {
        Ok(self.tip()?.head)
    }
}
