//! The address of a PostgreSQL store. Its password is never displayed, and no error quotes the URL.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_postgres::config::{Config, LoadBalanceHosts, SslMode};

use super::options::{UrlOptions, invalid};
use super::passfile;
use super::tls::Tls;
use crate::model::{Kind, Result};
use crate::platform::user::{self, POSTGRES_FILES, POSTGRES_HOST};
use crate::store::driver::TIMEOUT;

const PORT: u16 = 5432;

#[derive(Clone)]
pub struct Server {
    url: String,
    /// All but the host, the port and the use of TLS.
    config: Config,
    hosts: Vec<ServerHost>,
    pub(super) passfile: Option<PathBuf>,
    /// Holds this store's tables, so that one database can serve many projects.
    pub(super) schema: String,
    /// Whether to keep prepared statements, which a pooler in transaction mode may not.
    pub(super) prepares: bool,
    pub(super) tls: Tls,
}

#[derive(Clone)]
struct ServerHost {
    /// Or the folder of a socket.
    name: String,
    address: Option<IpAddr>,
    port: u16,
}

impl Server {
    /// As it was given, so perhaps with a password.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name: &str| {
            (!name.is_empty()).then(|| variable(name)).flatten().filter(|value| !value.is_empty())
        };
        let [home, passwords, certificates] = POSTGRES_FILES;
        let in_home = |name: &str| Some(PathBuf::from(variable(home)?).join(name));
        let options = UrlOptions::parse(url, &variable)?;
        let mut config: Config = options.for_library().parse().map_err(|error: tokio_postgres::Error| {
            let which = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
            invalid(format!("a PostgreSQL option has a value that is wrong or not supported: {which}"))
        })?;
        if let (None, Some(user)) = (config.get_user(), user::NAME_VARIABLES.into_iter().find_map(variable)) {
            config.user(user);
        }
        config.application_name(options.get("application_name").unwrap_or("crumbfs"));
        if options.get("keepalives_idle").is_none() {
            config.keepalives_idle(Duration::from_secs(10));
        }
        let schema = options.get("schema").unwrap_or("crumbfs").to_owned();
        if !(1..=63).contains(&schema.len())
            || schema.starts_with("pg_")
            || !schema.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
        {
            return Err(invalid(
                "a schema's name has 1 to 63 lower-case letters, digits and _, and does not begin with pg_",
            ));
        }
        let prepares = match options.get("prepare").map(str::to_ascii_lowercase).as_deref() {
            Some("on" | "true" | "1") => true,
            Some("off" | "false" | "0") | None => false,
            Some(_) => {
                return Err(Kind::Invalid.because(
                    "the URL's option prepare is neither on nor off",
                    "write prepare=on, or take it away",
                ));
            }
        };
        let passfile = options.get("passfile").and_then(|file| std::path::absolute(file).ok());
        Ok(Self {
            url: url.to_owned(),
            config,
            hosts: hosts(&options)?,
            passfile: passfile.or_else(|| in_home(passwords)),
            schema,
            prepares,
            tls: Tls::new(&options, in_home(certificates).as_deref())?,
        })
    }

    fn database(&self) -> &str {
        self.config.get_dbname().or(self.config.get_user()).unwrap_or_default()
    }

    /// For each host, the ways to connect to it. Both are in the order in which to try them.
    pub(super) fn attempts(&self) -> Vec<Vec<Config>> {
        let (mut hosts, mut attempts) = (self.hosts.clone(), Vec::new());
        if self.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            fastrand::shuffle(&mut hosts);
        }
        for ServerHost { name, address, port } in &hosts {
            let mut config = self.config.clone();
            config.host(name).port(*port);
            if let Some(address) = address {
                config.hostaddr(*address);
            }
            if hosts.len() > 1 && config.get_connect_timeout().is_none() {
                config.connect_timeout(TIMEOUT / hosts.len() as u32);
            }
            let host = if name == POSTGRES_HOST { "localhost" } else { name };
            let login =
                [host, &port.to_string(), self.database(), self.config.get_user().unwrap_or_default()];
            let file = self.passfile.as_deref().filter(|_| self.config.get_password().is_none());
            if let Some(password) = file.and_then(|file| passfile::find(file, login)) {
                config.password(password);
            }
            let modes = if Path::new(name).is_absolute() { &[SslMode::Disable] } else { self.tls.modes };
            attempts.push(modes.iter().map(|mode| config.ssl_mode(*mode).clone()).collect());
        }
        attempts
    }
}

fn hosts(options: &UrlOptions) -> Result<Vec<ServerHost>> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|key| options.list(key));
    let count = names.len().max(addresses.len()).max(1);
    if ![0, count].contains(&names.len())
        || ![0, count].contains(&addresses.len())
        || ![0, 1, count].contains(&ports.len())
    {
        return Err(invalid("there are not as many ports or addresses as hosts"));
    }
    let host = |index: usize| {
        let [name, address, port] = [&names, &addresses, &ports]
            .map(|list| list.get(index).or(list.first()).copied().filter(|item| !item.is_empty()));
        Ok(ServerHost {
            name: name.or(address).unwrap_or(POSTGRES_HOST).to_owned(),
            address: address
                .map(str::parse)
                .transpose()
                .map_err(|_| invalid("hostaddr is not an IP address"))?,
            port: port
                .map_or(Ok(PORT), str::parse)
                .map_err(|_| invalid("the URL's port, or PGPORT, is not a port"))?,
        })
    };
    (0..count).map(host).collect()
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (host, port) = self.hosts.first().map_or(("", PORT), |host| (&host.name, host.port));
        write!(f, "postgres://{host}:{port}/{}?schema={}", self.database(), self.schema)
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
        for url in ["postgres://al:hun?ter2@localhost/db", "postgres://localhost/db?password=hun?ter2"] {
            assert_eq!(Server::parse(url, |_| None).unwrap().config.get_password(), Some(&b"hun?ter2"[..]));
        }
        for url in [
            "postgres://al:hun@ter2@localhost/db",
            "postgres://al:hun/ter2@localhost/db",
            "postgres://al:hunter2@localhost:x/db",
            "postgres://localhost/?schema=a;b",
            "postgres://localhost/?schema=",
            "postgres://localhost/?sslmode=",
            "postgres://localhost/?sslnegotiation=direct",
            "postgres://localhost?password=hun@ter2",
            "postgres://localhost/db&password=hunter2",
            "postgres://localhost/db?password=hunter2&sslmode=require?schema=x",
        ] {
            assert!(!Server::parse(url, |_| None).err().unwrap().to_string().contains("ter2"));
        }
    }
}
