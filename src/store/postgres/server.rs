//! The address of a PostgreSQL store. Its password is never displayed, and no error quotes the URL.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Config, Host, SslMode};

use super::tls::Trust;
use crate::model::{Error, Kind, Result};

#[derive(Clone)]
pub struct Server {
    url: String,
    pub(super) config: Config,
    /// Holds this store's tables, so that one database can serve many projects.
    pub(super) schema: String,
    pub(super) trust: Trust,
}

fn invalid(cause: &str) -> Error {
    Kind::Invalid
        .because(cause, "write it like postgres://user@host:5432/database?sslmode=require&schema=name")
}

impl Server {
    /// As it was given, so perhaps with a password.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        // crumbfs handles these options itself; the client library handles the rest.
        let (base, query) =
            url.rsplit_once('?').filter(|(_, query)| query.contains('=')).unwrap_or((url, ""));
        let (ours, theirs): (Vec<&str>, Vec<&str>) = query.split('&').partition(|pair| {
            ["schema=", "sslmode=", "sslrootcert="].iter().any(|key| pair.starts_with(key))
        });
        let ours: HashMap<&str, &str> = ours.iter().filter_map(|pair| pair.split_once('=')).collect();
        let option =
            |key: &str| ours.get(key).map(|value| percent_decode_str(value).decode_utf8_lossy().into_owned());
        // An unescaped @ or / would make part of a password read as the host or the database, and be shown.
        let authority = base.split_once("://").map_or("", |(_, rest)| rest);
        if authority.rsplit_once('@').is_some_and(|(credentials, _)| credentials.contains(['@', '/']))
            || query.contains('@') && !authority.contains('/')
        {
            return Err(invalid("the URL's password has a character that must be escaped, such as @ as %40"));
        }
        let plain = format!("{base}?{}", theirs.join("&"));
        let mut config: Config =
            plain.trim_end_matches('?').parse().map_err(|_| invalid("the PostgreSQL URL cannot be read"))?;

        if config.get_hosts().is_empty() {
            config.host(variable("PGHOST").as_deref().unwrap_or("/var/run/postgresql"));
        }
        let names_port = authority
            .split('/')
            .next()
            .and_then(|part| part.rsplit('@').next()?.rsplit(']').next())
            .is_some_and(|host| host.contains(':'));
        if let Some(port) = variable("PGPORT").filter(|_| !names_port && !query.contains("port=")) {
            config = with_port(&config, port.parse().map_err(|_| invalid("PGPORT is not a port"))?);
        }
        if let (None, Some(user)) = (config.get_user(), variable("PGUSER").or_else(|| variable("USER"))) {
            config.user(user);
        }
        if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
            config.password(password);
        }
        if let (None, Some(database)) = (config.get_dbname(), variable("PGDATABASE")) {
            config.dbname(database);
        }
        config.application_name("crumbfs").keepalives_idle(Duration::from_secs(10));

        let roots = option("sslrootcert")
            .or_else(|| variable("PGSSLROOTCERT"))
            .filter(|roots| roots != "system")
            .map(Into::into);
        let (mode, trust) =
            match option("sslmode").or_else(|| variable("PGSSLMODE")).as_deref().unwrap_or("prefer") {
                "disable" => (SslMode::Disable, Trust::Anyone),
                "allow" | "prefer" => (SslMode::Prefer, Trust::Anyone),
                "require" if roots.is_none() => (SslMode::Require, Trust::Anyone),
                "require" | "verify-ca" => (SslMode::Require, Trust::Signed { roots, checks_name: false }),
                "verify-full" => (SslMode::Require, Trust::Signed { roots, checks_name: true }),
                _ => {
                    return Err(invalid(
                        "sslmode is not disable, allow, prefer, require, verify-ca or verify-full",
                    ));
                }
            };
        config.ssl_mode(mode);
        let schema = option("schema").unwrap_or_else(|| "crumbfs".to_owned());
        if schema.is_empty()
            || schema.len() > 63
            || !schema.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
        {
            return Err(invalid("a schema's name has only lower-case letters, digits and _"));
        }
        Ok(Self { url: url.to_owned(), config, schema, trust })
    }
}

/// The library gives a URL's host the default port, and has no way to replace it.
fn with_port(config: &Config, port: u16) -> Config {
    let mut fresh = Config::new();
    for host in config.get_hosts() {
        fresh.host(host_name(host)).port(port);
    }
    config.get_user().map(|user| fresh.user(user));
    config.get_password().map(|password| fresh.password(password));
    config.get_dbname().map(|database| fresh.dbname(database));
    config.get_options().map(|options| fresh.options(options));
    fresh
}

fn host_name(host: &Host) -> String {
    match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let host = self.config.get_hosts().first().map(host_name).unwrap_or_default();
        let (port, user) =
            (self.config.get_ports().first().unwrap_or(&5432), self.config.get_user().unwrap_or_default());
        write!(
            f,
            "postgres://{host}:{port}/{}?schema={}",
            self.config.get_dbname().unwrap_or(user),
            self.schema
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_fill_the_gaps_and_a_password_is_never_shown() {
        let variable = |name: &str| {
            Some(
                match name {
                    "PGPORT" => "6543",
                    "PGPASSWORD" => "hunter2",
                    "PGDATABASE" => "work",
                    _ => return None,
                }
                .to_owned(),
            )
        };
        let server = Server::parse("postgres://al@localhost?schema=x", variable).unwrap();
        assert_eq!(
            (server.to_string().as_str(), server.config.get_password()),
            ("postgres://localhost:6543/work?schema=x", Some(&b"hunter2"[..]))
        );
        for url in [
            "postgres://al:hun@ter2@localhost/db",
            "postgres://al:hun/ter2@localhost/db",
            "postgres://al:hunter2@localhost:x/db",
            "postgres://localhost/?schema=a;b",
        ] {
            assert!(!Server::parse(url, |_| None).err().unwrap().to_string().contains("ter2"));
        }
    }
}
