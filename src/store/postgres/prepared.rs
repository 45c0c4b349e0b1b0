//! The prepared statements of one connection.

use std::collections::HashMap;

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Statement};

use super::pipeline::Pipeline;
use crate::model::Result;
use crate::store::driver::TIMEOUT;

/// Some SQL has task numbers in it, so there is no end to the statements.
const MAX_PREPARED: usize = 256;

/// The SQL that a connection has run. Each is prepared at its second use, because that costs a round trip.
#[derive(Default)]
pub struct Prepared(HashMap<(String, Vec<Type>), Option<Statement>>);

impl Prepared {
    pub fn get(
        &mut self,
        client: &Client,
        pipeline: &Pipeline,
        sql: &str,
        types: Vec<Type>,
    ) -> Result<Option<Statement>> {
        let key = (sql.to_owned(), types);
        let Some(known) = self.0.get_mut(&key) else {
            if self.0.len() >= MAX_PREPARED {
                self.0.clear();
            }
            self.0.insert(key, None);
            return Ok(None);
        };
        if known.is_none() {
            *known = Some(pipeline.call(TIMEOUT, client.prepare_typed(sql, &key.1))?);
        }
        Ok(known.clone())
    }
}
