//! A statement with its values. It borrows nothing, so it can outlive the call that makes it.

use std::collections::HashMap;
use std::sync::Arc;

use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};

use super::link::Link;
use crate::model::Result;
use crate::store::driver::{Param, TIMEOUT};

/// Some SQL has task numbers in it, so there is no end to the statements.
const MAX_PREPARED: usize = 256;

/// The SQL that a connection has run. Each is prepared at its second use, because that costs a round trip.
#[derive(Default)]
pub struct Prepared(HashMap<(String, Vec<Type>), Option<tokio_postgres::Statement>>);

type Value = (Box<dyn ToSql + Send + Sync>, Type);

pub struct Statement {
    client: Arc<Client>,
    sql: String,
    prepared: Option<tokio_postgres::Statement>,
    values: Vec<Value>,
}

impl Statement {
    pub fn new(link: &Link, sql: &str, params: &[Param]) -> Result<Self> {
        let (sql, values) = (sql.replace('?', "$"), Vec::from_iter(params.iter().map(value_of)));
        let prepared =
            link.prepared.as_ref().map(|all| all.borrow_mut().get(link, &sql, &values)).transpose()?;
        Ok(Self { client: Arc::clone(&link.client), sql, prepared: prepared.flatten(), values })
    }

    pub async fn execute(self) -> std::result::Result<u64, Error> {
        match &self.prepared {
            Some(prepared) => self.client.execute(prepared, &self.plain_values()).await,
            None => self.client.execute_typed(&self.sql, &self.typed_values()).await,
        }
    }

    pub async fn query(self) -> std::result::Result<Vec<Row>, Error> {
        match &self.prepared {
            Some(prepared) => self.client.query(prepared, &self.plain_values()).await,
            None => self.client.query_typed(&self.sql, &self.typed_values()).await,
        }
    }

    fn plain_values(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.values.iter().map(|(value, _)| &**value as _).collect()
    }

    fn typed_values(&self) -> Vec<(&(dyn ToSql + Sync), Type)> {
        self.values.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect()
    }
}

impl Prepared {
    fn get(&mut self, link: &Link, sql: &str, values: &[Value]) -> Result<Option<tokio_postgres::Statement>> {
        let types = Vec::from_iter(values.iter().map(|(_, kind)| kind.clone()));
        let key = (sql.to_owned(), types);
        let Some(known) = self.0.get_mut(&key) else {
            if self.0.len() >= MAX_PREPARED {
                self.0.clear();
            }
            self.0.insert(key, None);
            return Ok(None);
        };
        if known.is_none() {
            *known = Some(link.pipeline.call(TIMEOUT, link.client.prepare_typed(sql, &key.1))?);
        }
        Ok(known.clone())
    }
}

fn value_of(param: &Param) -> Value {
    match *param {
        Param::Int(value) => (Box::new(value), Type::INT8),
        Param::Text(value) => (Box::new(value.map(str::to_owned)), Type::TEXT),
        Param::Blob(value) => (Box::new(value.map(<[u8]>::to_vec)), Type::BYTEA),
    }
}
