//! crumbfs and `psql` on one table of URLs. Each must connect exactly where the other does, apart from the
//! differences that docs/postgresql.md lists.

use crate::harness::{Project, eventually};
use crate::server::Server;

/// `bare`, `old` and `client` follow the PostgreSQL manual's "Creating Certificates", which names a host only in the
/// common name. Before OpenSSL 3.2, a certificate with no extension is of X.509 version 1.
const CERTIFICATES: &str = r#"set -e; exec 2>/dev/null
    request() { openssl req -new -newkey rsa:2048 -nodes -out $1.csr -keyout $1.key -subj "/CN=$2"; }
    sign() { openssl x509 -req -in $1.csr -text -days ${DAYS:-2} -CA $2.crt -CAkey $2.key -CAcreateserial -out $1.crt "${@:3}"; }
    authority=(-extfile /etc/ssl/openssl.cnf -extensions v3_ca)
    echo subjectAltName=DNS:localhost > named.ext
    openssl req -new -x509 -days 2 -nodes -text -out bare.crt -keyout bare.key -subj /CN=localhost
    openssl req -new -x509 -days 2 -nodes -out self.crt -keyout self.key -subj /CN=localhost -addext $(cat named.ext)
    for name in root other; do
        request $name root.example; openssl x509 -req -in $name.csr -text -days 2 "${authority[@]}" -signkey $name.key -out $name.crt
    done
    request middle middle.example; sign middle root "${authority[@]}"
    request signed localhost; sign signed root -extfile named.ext
    request chained localhost; sign chained middle -extfile named.ext; cat middle.crt >> chained.crt
    request expired localhost; DAYS=-1 sign expired root -extfile named.ext
    request forged localhost; sign forged signed -extfile named.ext; cat signed.crt >> forged.crt
    request modern localhost; sign modern root -extfile <(echo 'subjectAltName=DNS:elsewhere.example,IP:127.0.0.1')
    request pinned pinned.example
    openssl req -x509 -key pinned.key -days 2 -subj /CN=pinned.example -addext basicConstraints=critical,CA:FALSE -out pinned.crt
    request vouched localhost; sign vouched pinned -extfile <(echo 'subjectAltName=DNS:localhost')
    request lapsed lapsed.example; openssl x509 -req -in lapsed.csr -days -1 "${authority[@]}" -signkey lapsed.key -out lapsed.crt
    request orphan localhost; sign orphan lapsed -extfile named.ext
    request stale localhost; openssl x509 -req -in stale.csr -days -1 -extfile named.ext -signkey stale.key -out stale.crt
    request old localhost; sign old root
    request unnamed localhost; sign unnamed root -extfile <(echo basicConstraints=CA:FALSE)
    request mighty localhost; sign mighty root "${authority[@]}"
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

    /// A command that connects with crumbfs alone.
    fn stats(&self, host: &str, mode: &str, root: &str) -> String {
        let port = self.server.port();
        format!(
            "crumbfs stats --db 'postgres://secure@{host}:{port}/postgres?sslmode={mode}&sslrootcert={root}.crt'"
        )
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
        ("orphan", "TLSv1.3", "lapsed", false, [false, false]),
        ("stale", "TLSv1.3", "stale", false, [false, false]),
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
fn any_certificate_in_the_root_file_is_trusted() {
    let table = Table::new();
    for (name, root) in [("chained", "middle"), ("signed", "signed")] {
        table.serve(name, "TLSv1.3");
        table.project.cli(&table.stats("localhost", "verify-full", root));
        table.project.cli_refuses(&table.stats("127.0.0.1", "verify-full", root), 1, "subjectAltName");
        table.project.cli_refuses(&table.stats("localhost", "verify-ca", "pinned"), 1, "trusted authority");
        table.project.cli_refuses(&table.stats("localhost", "verify-ca", "other"), 1, "does not match");
    }
}

#[test]
fn the_manuals_certificates_work_where_no_authority_or_name_is_checked() {
    let table = Table::new();
    for version in ["TLSv1.2", "TLSv1.3"] {
        for name in ["bare", "old", "mighty"] {
            table.serve(name, version);
            table.check("", "secure@localhost", true);
            table.check("", "secure@localhost?sslmode=require", true);
            table.project.cli(&table.stats("localhost", "verify-ca", name));
        }
    }
}

#[test]
fn a_certificate_that_only_psql_accepts_is_refused_with_a_fix_that_works() {
    let table = Table::new();
    let is_version_1 = table.project.cli("openssl x509 -in old.crt -noout -text").contains("Version: 1");
    let fault_of_old = if is_version_1 { "X.509 version 1" } else { "subjectAltName" };
    for (name, host, root, fault) in [
        ("old", "localhost", "root", fault_of_old),
        ("unnamed", "localhost", "root", "does not have localhost in its subjectAltName"),
        ("mighty", "localhost", "root", "CA:TRUE"),
        ("bare", "localhost", "bare", "does not have localhost in its subjectAltName"),
        ("signed", "127.0.0.1", "root", "does not have 127.0.0.1 in its subjectAltName"),
    ] {
        table.serve(name, "TLSv1.3");
        let stats = table.stats(host, "verify-full", root);
        table.project.cli_refuses(&stats, 1, fault);

        let refusal = table.project.cli(&format!("{stats} 2>&1 || true"));
        let mut fix = refusal.split('`').nth(1).unwrap();
        if root == name {
            fix = fix.strip_suffix(" -CA root.crt -CAkey root.key").unwrap();
        }
        table.project.cli(&format!("cp {name}.key server.key && {fix} 2>&1 && cp server.crt {name}.crt"));
        table.serve(name, "TLSv1.3");
        table.check("", &format!("secure@{host}?sslmode=verify-full&sslrootcert={root}.crt"), true);
    }
}

#[test]
fn a_client_logs_in_exactly_where_psql_does() {
    let table = Table::new();
    table.serve("old", "TLSv1.3");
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
