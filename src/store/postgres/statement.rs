//! A statement with its values. It borrows nothing, so it can outlive the call that makes it.

use std::sync::Arc;

use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};

use super::link::ServerLink;
use crate::model::Result;
use crate::store::driver::Param;

type ParamValue = (Box<dyn ToSql + Send + Sync>, Type);

pub struct Statement {
    client: Arc<Client>,
    sql: String,
    prepared: Option<tokio_postgres::Statement>,
    values: Vec<ParamValue>,
}

impl Statement {
    pub fn new(link: &ServerLink, sql: &str, params: &[Param]) -> Result<Self> {
        let (sql, values) = (sql.replace('?', "$"), Vec::from_iter(params.iter().map(value_of)));
        let prepared = match &link.prepared {
            Some(all) => {
                let types = values.iter().map(|(_, kind)| kind.clone()).collect();
                all.borrow_mut().get(&link.client, &link.pipeline, &sql, types)?
            }
            None => None,
        };
        Ok(Self { client: Arc::clone(&link.client), sql, prepared, values })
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

fn value_of(param: &Param) -> ParamValue {
    match *param {
        Param::Int(value) => (Box::new(value), Type::INT8),
        Param::Text(value) => (Box::new(value.map(str::to_owned)), Type::TEXT),
        Param::Blob(value) => (Box::new(value.map(<[u8]>::to_vec)), Type::BYTEA),
    }
}
