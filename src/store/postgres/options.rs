//! A connection's options, as libpq reads them from a URL and the environment. No error quotes a value.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use crate::model::{Error, Kind, Result};

enum Support {
    /// The client library reads it.
    Library,
    Own,
    /// Any other value asks for something that crumbfs cannot do.
    Only(&'static [&'static str]),
}

use Support::{Library, Only, Own};

/// Each option, with the variable that stands in for it.
const OPTIONS: &[(&str, &str, Support)] = &[
    ("host", "PGHOST", Own),
    ("hostaddr", "PGHOSTADDR", Own),
    ("port", "PGPORT", Own),
    ("dbname", "PGDATABASE", Library),
    ("user", "PGUSER", Library),
    ("password", "PGPASSWORD", Library),
    ("passfile", "PGPASSFILE", Own),
    ("schema", "", Own),
    ("prepare", "", Own),
    ("options", "PGOPTIONS", Library),
    ("application_name", "PGAPPNAME", Library),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Library),
    ("tcp_user_timeout", "", Library),
    ("keepalives", "", Library),
    ("keepalives_idle", "", Library),
    ("keepalives_interval", "", Library),
    ("keepalives_retries", "", Library),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Library),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Library),
    ("channel_binding", "PGCHANNELBINDING", Library),
    ("sslnegotiation", "PGSSLNEGOTIATION", Library),
    ("sslmode", "PGSSLMODE", Own),
    ("sslrootcert", "PGSSLROOTCERT", Own),
    ("sslcert", "PGSSLCERT", Own),
    ("sslkey", "PGSSLKEY", Own),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Own),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Only(&["TLSv1.3"])),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow"])),
    ("sslcompression", "", Only(&["0"])),
    ("sslsni", "", Only(&["1"])),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("client_encoding", "", Only(&["utf8", "utf-8"])),
    ("sslcrl", "PGSSLCRL", Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Only(&[])),
    ("require_auth", "PGREQUIREAUTH", Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Only(&[])),
];

pub fn invalid(cause: impl Into<String>) -> Error {
    Kind::Invalid
        .because(cause, "write it like postgres://user@host:5432/database?sslmode=require&schema=name")
}

pub fn unsupported(what: &str) -> Error {
    Kind::Invalid
        .because(format!("{what} is not supported"), "take it away; docs/postgresql.md lists what is")
}

pub struct UrlOptions(BTreeMap<String, String>);

impl UrlOptions {
    pub fn parse(url: &str, variable: &impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut options = parse_url(url)?;
        // An empty option counts as not given. But an empty `schema` or `sslmode` is kept so that it is
        // refused later: it is a mistake, such as a shell variable that was not set.
        options.retain(|key, value| !value.is_empty() || ["schema", "sslmode"].contains(&key.as_str()));
        let old_ways =
            [options.remove("ssl"), options.remove("requiressl").or_else(|| variable("PGREQUIRESSL"))];
        if old_ways.iter().flatten().any(|value| ["true", "1"].contains(&value.as_str()))
            && variable("PGSSLMODE").is_none()
        {
            options.entry("sslmode".to_owned()).or_insert_with(|| "require".to_owned());
        }
        if let Some(count) = options.remove("keepalives_count") {
            options.insert("keepalives_retries".to_owned(), count);
        }
        if let Some(key) = options.keys().find(|key| OPTIONS.iter().all(|(known, ..)| known != key)) {
            // Anything else may be part of a password.
            let is_name =
                key.len() < 40 && key.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
            return Err(if is_name { unsupported(&format!("the URL's option {key}")) } else { unreadable() });
        }
        for (key, name, support) in OPTIONS {
            let (source, value) = match options.get(*key) {
                Some(value) => (format!("the URL's option {key}"), Some(value.clone())),
                None => ((*name).to_owned(), variable(name)),
            };
            let Some(value) = value else { continue };
            if matches!(support, Only(values) if !values.iter().any(|known| known.eq_ignore_ascii_case(&value)))
            {
                return Err(unsupported(&source));
            }
            options.insert((*key).to_owned(), value);
        }
        if variable("PGSERVICE").is_some() && !options.contains_key("host") {
            return Err(unsupported("PGSERVICE"));
        }
        Ok(Self(options))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn list(&self, key: &str) -> Vec<&str> {
        self.get(key).into_iter().flat_map(|list| list.split(',')).collect()
    }

    /// Those that the client library reads, as a connection string.
    pub fn for_library(&self) -> String {
        let keys = OPTIONS.iter().filter(|(.., support)| matches!(support, Library));
        let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        keys.filter_map(|(key, ..)| Some(format!("{key}='{}' ", quoted(self.get(key)?)))).collect()
    }
}

fn unreadable() -> Error {
    invalid("the PostgreSQL URL cannot be read")
}

/// The client library cannot be used for this, because it fills in a port and does not say so.
fn parse_url(url: &str) -> Result<BTreeMap<String, String>> {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let (credentials, rest) =
        rest.split_once('@').filter(|(before, _)| !before.contains('/')).unwrap_or(("", rest));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    // Part of a password would be read as the host or the database, and be shown.
    if place.contains(['@', '=']) || credentials.split_once('?').is_some_and(|(_, after)| after.contains('='))
    {
        return Err(invalid(
            "the URL has a character out of place; in a password, write @ as %40, / as %2F and ? as %3F",
        ));
    }
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
    let (hosts, ports): (Vec<&str>, Vec<&str>) = hosts
        .split(',')
        .map(|host| host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let ports = if ports.concat().is_empty() { String::new() } else { ports.join(",") };
    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports),
        ("dbname", database),
    ];
    let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('='));
    let decode = |part: &str| Some(percent_decode_str(part).decode_utf8().ok()?.into_owned());
    let all = parts.into_iter().map(Some).chain(pairs);
    all.map(|pair| pair.and_then(|(key, value)| decode(key).zip(decode(value))))
        .collect::<Option<_>>()
        .ok_or_else(unreadable)
}
