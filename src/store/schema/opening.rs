//! Opening a store. One of an older format is upgraded here, at the door, or is refused.

use std::path::Path;

use super::upgrade::Upgrade;
use super::{FORMAT, not_upgraded, read_format};
use crate::model::{Error, Kind, Result};
use crate::store::database::Database;
use crate::store::driver::Engine;
use crate::store::sqlite::{MemoryCopy, Sqlite};
use crate::store::writer::Writer;
use crate::store::{Location, Opened, Store, Surroundings};

impl Store {
    /// A SQLite store of an older format is backed up and upgraded. If it is itself a backup, or cannot be upgraded, it
    /// is read through an upgraded copy. An older store on a server is refused, because upgrading it locks out the
    /// older releases of other machines.
    pub fn open(location: &Location, surroundings: Surroundings) -> Result<Self> {
        let mut store = Self::connect(location, surroundings)?;
        let format = store.stored_format()?;
        if format == FORMAT {
            return Ok(store);
        }
        let Some(file) = location.file() else { return Err(not_upgraded(format)) };
        // Someone who looks into a backup must still be able to go back to it.
        if file.extension().is_some_and(|extension| extension == "bak") {
            let cause = format!("this is a backup of format {format}, which can only be read");
            let refusal =
                Kind::Forbidden.because(cause, "copy it to a name that does not end in .bak, and use that");
            return store.into_upgraded_copy(file, refusal);
        }
        match store.upgrade() {
            Ok(()) => Ok(store),
            Err(error) => store.into_upgraded_copy(file, error.at("the store was not upgraded")),
        }
    }

    /// Never upgrades the store. An older SQLite store is read through an upgraded copy.
    pub fn open_unchanged(location: &Location, surroundings: Surroundings) -> Result<Self> {
        let store = Self::connect(location, surroundings)?;
        match (store.stored_format()?, location.file()) {
            (FORMAT, _) => Ok(store),
            (format, Some(file)) => {
                let cause = format!("the store has format {format}, and was opened only to be read");
                store.into_upgraded_copy(file, Kind::StoreReadOnly.because(cause, "run `crumbfs upgrade`"))
            }
            (format, None) => Err(not_upgraded(format)),
        }
    }

    /// Opens any store, and upgrades it or fails.
    pub fn open_to_upgrade(location: &Location, surroundings: Surroundings) -> Result<Self> {
        let mut store = Self::connect(location, surroundings)?;
        if store.stored_format()? < FORMAT {
            store.upgrade()?;
        }
        Ok(store)
    }

    fn connect(location: &Location, surroundings: Surroundings) -> Result<Self> {
        let engine: Box<dyn Engine> = match location {
            Location::File(path) => Box::new(Sqlite::open(path)?),
            Location::Server(server) => server.engine(),
        };
        Ok(Self::on_engine(engine, location.clone(), surroundings))
    }

    fn on_engine(engine: Box<dyn Engine>, location: Location, surroundings: Surroundings) -> Self {
        let database = Database::new(engine, surroundings);
        Self { database, location, writer: Writer::default(), opened: Opened::AsItWas }
    }

    fn stored_format(&self) -> Result<u32> {
        let connection = self.database.engine.connect()?;
        let format = read_format(&*connection)?;
        self.database.keep(connection);
        Ok(format)
    }

    fn into_upgraded_copy(self, file: &Path, refusal: Error) -> Result<Self> {
        let Self { database, location, .. } = self;
        let surroundings = database.surroundings.clone();
        drop(database);
        let mut copy = Self::on_engine(Box::new(MemoryCopy::of(file)?), location, surroundings);
        copy.upgrade_tables(None)?;
        copy.opened = Opened::AsCopy { refusal };
        Ok(copy)
    }

    fn upgrade(&mut self) -> Result<()> {
        let upgrade = self.upgrade_tables(self.location.file())?;
        // Another process may have come first.
        if upgrade.from_format < FORMAT {
            self.opened = Opened::Upgraded(upgrade);
        }
        Ok(())
    }

    /// The upgrade that opening the store made, if it made one.
    pub fn upgrade_at_open(&self) -> Option<&Upgrade> {
        match &self.opened {
            Opened::Upgraded(upgrade) => Some(upgrade),
            Opened::AsItWas | Opened::AsCopy { .. } => None,
        }
    }

    /// Why only a copy of the store is open, if that is so.
    pub fn why_only_a_copy(&self) -> Option<&Error> {
        match &self.opened {
            Opened::AsCopy { refusal } => Some(refusal),
            Opened::AsItWas | Opened::Upgraded(_) => None,
        }
    }
}
