//! crumbfs and `psql` on one table of URLs. Each must connect exactly where the other does.

use crate::harness::{Project, eventually};
use crate::server::Server;

/// The recipes of the PostgreSQL manual's "Creating Certificates", and some that must be refused.
const CERTIFICATES: &str = r#"set -e; exec 2>/dev/null
    request() { openssl req -new -newkey rsa:2048 -nodes -out $1.csr -keyout $1.key -subj "/CN=$2"; }
    sign() { openssl x509 -req -in $1.csr -text -days ${DAYS:-2} -CA $2.crt -CAkey $2.key -CAcreateserial -out $1.crt "${@:3}"; }
    authority=(-extfile /etc/ssl/openssl.cnf -extensions v3_ca)
    openssl req -new -x509 -days 2 -nodes -text -out self.crt -keyout self.key -subj /CN=localhost
    for name in root other; do
        request $name root.example; openssl x509 -req -in $name.csr -text -days 2 "${authority[@]}" -signkey $name.key -out $name.crt
    done
    request middle middle.example; sign middle root "${authority[@]}"
    request signed localhost; sign signed root
    request chained localhost; sign chained middle; cat middle.crt >> chained.crt
    request expired localhost; DAYS=-1 sign expired root
    request forged localhost; sign forged signed; cat signed.crt >> forged.crt
    request modern localhost; sign modern root -extfile <(echo 'subjectAltName=DNS:elsewhere.example,IP:127.0.0.1')
    request pinned pinned.example
    openssl req -x509 -key pinned.key -days 2 -subj /CN=pinned.example -addext basicConstraints=critical,CA:FALSE -out pinned.crt
    request vouched localhost; sign vouched pinned -extfile <(echo 'subjectAltName=DNS:localhost')
    request client holder; sign client root; chmod 600 ./*.key"#;

const ACCESS: &str = "hostssl all holder all cert\nhost all keeper all scram-sha-256\nhostssl all secure all trust\n\
    hostnossl all plain all trust\nhost all tester all trust\n";

struct Table {
    server: Server,
    project: Project,
}

impl Table {
    fn new() -> Self {
        let table = Self { server: Server::start(), project: Project::empty() };
        table.project.cli(CERTIFICATES);
        table.project.cli(&format!("crumbfs init --db {}", table.server.url));
        table.server.sql("CREATE ROLE holder LOGIN SUPERUSER; CREATE ROLE secure LOGIN SUPERUSER; CREATE ROLE plain LOGIN SUPERUSER;
            CREATE ROLE keeper LOGIN SUPERUSER PASSWORD 'a:b\\c'");
        std::fs::write(table.server.dir.path().join("data/pg_hba.conf"), ACCESS).unwrap();
        table
    }

    fn serve(&self, name: &str, highest_version: &str) {
        let data = self.server.dir.path().join("data").display().to_string();
        self.project.cli(&format!("cat {name}.crt > {data}/server.crt; cat {name}.key > {data}/server.key; cat root.crt > {data}/ca.crt"));
        let loaded = self.server.sql("SELECT pg_conf_load_time()");
        for setting in
            ["ssl_ca_file = 'ca.crt'".to_owned(), format!("ssl_max_protocol_version = '{highest_version}'")]
        {
            self.server.sql(&format!("ALTER SYSTEM SET {setting}"));
        }
        self.server.sql("SELECT pg_reload_conf()");
        eventually("the reload", || self.server.sql("SELECT pg_conf_load_time()") != loaded);
    }

    /// Whether `psql` and crumbfs connect. `setup` runs first, with an empty home. The port is in `PGPORT`.
    fn connect(&self, setup: &str, place: &str) -> String {
        self.project.cli(&format!(
            "export HOME=$(mktemp -d $TOP/home.XXX) PGPORT={} PGDATABASE=postgres; mkdir ~/.postgresql; {setup}
            url='postgres://{place}'; psql -Xwc '' \"$url\" >&2 && printf 1 || printf 0; crumbfs stats --db \"$url\" >&2 && printf 1 || printf 0",
            self.server.port()
        ))
    }

    fn check(&self, setup: &str, place: &str, connects: bool) {
        assert_eq!(self.connect(setup, place), if connects { "11" } else { "00" }, "{setup} {place}");
    }
}

#[test]
fn a_server_is_trusted_exactly_where_psql_trusts_it() {
    let table = Table::new();
    for (name, version, root, is_valid, hosts) in [
        ("self", "TLSv1.3", "self", true, [true, false]),
        ("signed", "TLSv1.3", "root", true, [true, false]),
        ("signed", "TLSv1.2", "root", true, [true, false]),
        ("chained", "TLSv1.3", "root", true, [true, false]),
        ("modern", "TLSv1.3", "root", true, [false, true]),
        ("expired", "TLSv1.3", "root", false, [false, false]),
        ("vouched", "TLSv1.3", "pinned", false, [false, false]),
        ("forged", "TLSv1.3", "root", false, [false, false]),
    ] {
        table.serve(name, version);
        let check =
            |setup: &str, place: &str, connects| table.check(&format!(": {name}; {setup}"), place, connects);
        for mode in ["", "sslmode=allow", "sslmode=require"] {
            check("", &format!("secure@localhost?{mode}"), true);
        }
        for mode in ["prefer", "require", "verify-ca", "verify-full"] {
            let connects = is_valid && (mode != "verify-full" || hosts[0]);
            check("", &format!("secure@localhost?sslmode={mode}&sslrootcert={root}.crt"), connects);
            check("", &format!("secure@localhost?sslmode={mode}&sslrootcert=other.crt"), false);
        }
        check("", &format!("secure@127.0.0.1?sslmode=verify-full&sslrootcert={root}.crt"), hosts[1]);
        check(
            "",
            &format!("secure@localhost?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={root}.crt"),
            hosts[0],
        );
        check(
            &format!("cp {root}.crt ~/.postgresql/root.crt"),
            "secure@localhost?sslmode=verify-ca",
            is_valid,
        );
        check("cp other.crt ~/.postgresql/root.crt", "secure@localhost?sslmode=require", false);
        check("", "secure@localhost?sslmode=verify-full", false);
        check("", "secure@localhost?ssl_min_protocol_version=TLSv1.3", version == "TLSv1.3");
    }
    table.serve("modern", "TLSv1.3");
    // `psql` knows this value from version 16 on.
    for mode in ["", "&sslmode=prefer", "&sslmode=require", "&sslmode=verify-ca", "&sslmode=verify-full"] {
        assert!(table.connect("", &format!("secure@127.0.0.1?sslrootcert=system{mode}")).ends_with('0'));
    }
    assert!(
        table.connect("export SSL_CERT_FILE=root.crt", "secure@127.0.0.1?sslrootcert=system").ends_with('1')
    );
}

#[test]
fn a_client_logs_in_exactly_where_psql_does() {
    let table = Table::new();
    table.serve("signed", "TLSv1.3");
    let passfile = |line: &str, mode: &str| {
        format!(
            "printf '# note\\r\\nelsewhere:*:*:*:no\\r\\n%s\\r\\n' \"{line}\" > ~/.pgpass; chmod {mode} ~/.pgpass"
        )
    };
    let (password, line) = ("export PGPASSWORD='a:b\\c'", r"localhost:$PGPORT:*:keeper:a\:b\\\\c");
    for (setup, place, connects) in [
        ("", "plain@localhost", true),
        ("", "plain@localhost?sslmode=require", false),
        ("", "plain@localhost?ssl=true", false),
        ("export PGREQUIRESSL=1", "plain@localhost", false),
        ("", "secure@localhost?sslmode=disable", false),
        ("", "secure@localhost:1,localhost:2", false),
        ("PGPORT=1,$PGPORT", "secure@/?host=localhost,localhost", true),
        ("", "holder@localhost", false),
        ("", "holder@localhost?sslcert=client.crt&sslkey=client.key", true),
        ("export PGSSLCERT=client.crt PGSSLKEY=other.key", "holder@localhost", false),
        (
            "cp client.crt ~/.postgresql/postgresql.crt; cp client.key ~/.postgresql/postgresql.key",
            "holder@localhost",
            true,
        ),
        ("", "keeper@localhost", false),
        ("", "keeper:a%3Ab%5Cc@localhost", true),
        (&passfile(line, "600"), "keeper@localhost", true),
        (&passfile(line, "600"), "keeper@127.0.0.1", false),
        (&passfile(line, "644"), "keeper@localhost", false),
        (&(passfile(line, "600") + "; mv ~/.pgpass ~/f; export PGPASSFILE=~/f"), "keeper@localhost", true),
        (password, "keeper@localhost?channel_binding=require", true),
        (password, "keeper@localhost?channel_binding=require&sslmode=disable", false),
        ("", "secure@localhost?channel_binding=require", false),
        ("export PGCHANNELBINDING=require", "secure@localhost", false),
        ("", "secure@localhost?target_session_attrs=read-write", true),
        ("", "secure@localhost?target_session_attrs=read-only", false),
        ("export PGTARGETSESSIONATTRS=read-only", "secure@localhost", false),
        (
            "",
            "secure@localhost?application_name=x&connect_timeout=5&keepalives_count=3&gssencmode=disable",
            true,
        ),
        ("", "secure@localhost?nonsense=1", false),
    ] {
        table.check(setup, place, connects);
    }
}
