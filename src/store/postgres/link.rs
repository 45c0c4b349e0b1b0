//! Opening a socket to the server, and logging in.

use std::cell::RefCell;
use std::sync::Arc;

use tokio_postgres::Client;
use tokio_postgres::config::{Config, Host};

use super::pipeline::{Outage, Pipeline, describe};
use super::prepared::Prepared;
use super::server::Server;
use super::{passfile, tls};
use crate::model::{Error, Result, text};
use crate::store::driver::TIMEOUT;

pub struct ServerLink {
    pub client: Arc<Client>,
    pub pipeline: Pipeline,
    /// If the URL asks for prepared statements.
    pub prepared: Option<RefCell<Prepared>>,
}

impl ServerLink {
    pub fn open(server: &Server, outage: &Outage) -> Result<Self> {
        let pipeline = Pipeline::new(server.to_string(), outage)?;
        let connector = server.tls.connector()?;
        let mut failures: Vec<String> = Vec::new();
        let mut certificate_fix = None;
        let connect = async {
            for ways in server.attempts() {
                for config in ways {
                    let error = match config.connect(connector.clone()).await {
                        Ok(connected) => return Ok(Some(connected)),
                        Err(error) => error,
                    };
                    match refused_certificate(&error, &config) {
                        Some(refusal) => {
                            failures.push(refusal.cause);
                            certificate_fix = Some(refusal.fix);
                        }
                        None => failures.push(describe(&error)),
                    }
                    // Only the server's own refusal is a reason to go without TLS.
                    if error.as_db_error().is_none() {
                        break;
                    }
                }
            }
            Ok(None)
        };
        let Some((client, socket)) = pipeline.call(TIMEOUT, connect)? else {
            failures.dedup();
            let error = pipeline.unreachable(&failures.join(", and then "));
            return Err(match certificate_fix {
                Some(fix) => Error { fix, ..error },
                None => with_login_fix(server, error),
            });
        };
        pipeline.runtime.spawn(socket);
        Ok(Self { client: Arc::new(client), pipeline, prepared: server.prepares.then(RefCell::default) })
    }

    pub fn is_broken(&self) -> bool {
        self.pipeline.is_lost() || self.client.is_closed()
    }
}

fn refused_certificate(error: &tokio_postgres::Error, config: &Config) -> Option<Error> {
    let [Host::Tcp(host)] = config.get_hosts() else { return None };
    tls::explain_refusal(error, host)
}

fn with_login_fix(server: &Server, error: Error) -> Error {
    let ignored = server.passfile.as_ref().filter(|file| passfile::is_readable_by_others(file));
    let fix = match ignored {
        _ if ["certificate", "TLS", "alert"].iter().any(|word| error.cause.contains(word)) => {
            "check sslmode, sslrootcert, sslcert and sslkey".to_owned()
        }
        _ if !error.cause.contains("password") => return error,
        Some(file) => format!(
            "others can read the password file, so it is ignored; run `chmod 600 {}`",
            text::shell_word(&file.to_string_lossy())
        ),
        None => "give the password in ~/.pgpass or PGPASSWORD".to_owned(),
    };
    Error { fix, ..error }
}
