//! Where particular programs take a secret that no name gives away.

pub enum Place {
    /// After one of these flags, with or without a space.
    Flag(&'static str),
    /// After this flag with no space. With a space, the program asks for the password.
    Joined(&'static str),
    /// In `user:secret` or `user%secret`, after one of these flags.
    Login(&'static str),
    /// In an argument of the form `user/secret@database`.
    AfterSlash,
    /// In the last argument that is no flag, if there are at least so many.
    Last(usize),
}

pub struct Program {
    /// Any of these, separated by spaces, as are the other lists.
    pub names: &'static str,
    /// If there are any, one of them must follow the name.
    pub subcommands: &'static str,
    pub place: Place,
}

const fn program(names: &'static str, subcommands: &'static str, place: Place) -> Program {
    Program { names, subcommands, place }
}

pub const PROGRAMS: &[Program] = &[
    program(
        "mysql mysqladmin mysqlcheck mysqldump mysqlimport mariadb mariadb-dump",
        "",
        Place::Joined("-p"),
    ),
    program("7z 7za 7zz rar unrar", "", Place::Joined("-p")),
    program("mongo mongodump mongoexport mongoimport mongorestore mongosh", "", Place::Flag("-p")),
    program("cqlsh cypher-shell rabbitmqadmin sshpass supabase useradd usermod", "", Place::Flag("-p")),
    program("az buildah cf docker helm nerdctl oc oras podman skopeo", "login", Place::Flag("-p")),
    program("bcp ipmitool mosquitto_pub mosquitto_sub osql sqlcmd unzip zip", "", Place::Flag("-P")),
    program("keydb-cli redis-benchmark redis-cli valkey-cli", "", Place::Flag("-a")),
    program("ldapadd ldapdelete ldapmodify ldappasswd ldapsearch ldapwhoami", "", Place::Flag("-w")),
    program("ldappasswd slappasswd", "", Place::Flag("-s")),
    program("ssh-keygen", "", Place::Flag("-N -P")),
    program("openssl", "", Place::Flag("-k")),
    program("nmcli", "", Place::Flag("password")),
    program("snmpget snmpset snmpwalk", "", Place::Flag("-c -A -X")),
    program("security", "add-generic-password add-internet-password", Place::Flag("-w")),
    program("security", "create-keychain import unlock-keychain", Place::Flag("-p -P")),
    program("doctl flyctl influx vercel", "", Place::Flag("-t")),
    program("twine", "upload", Place::Flag("-p")),
    program("nuget", "push", Place::Flag("-k")),
    program("curl lftp smbclient rpcclient", "", Place::Login("-u -U --user --proxy-user")),
    program("http https xh", "", Place::Login("-a --auth")),
    program("ab", "", Place::Login("-A")),
    program("expdp impdp rman sqlldr sqlplus", "", Place::AfterSlash),
    program("htpasswd mosquitto_passwd", "-b -bc -cb -bB -Bb -bcB -cbB -Bbc", Place::Last(3)),
    program("htpasswd", "-nb -bn -nbB -Bbn -bnB", Place::Last(2)),
    program("cargo vault", "login", Place::Last(1)),
    program("vault", "unseal", Place::Last(1)),
    program("snyk", "auth", Place::Last(1)),
    program("openssl", "passwd", Place::Last(1)),
    program("redis-cli valkey-cli", "auth", Place::Last(1)),
    program("mysqladmin", "password", Place::Last(1)),
    program("rabbitmqctl", "add_user authenticate_user change_password", Place::Last(2)),
    program("wpa_passphrase", "", Place::Last(2)),
    program("mc", "alias", Place::Last(5)),
    program("net", "user", Place::Last(2)),
    program("convertto-securestring", "", Place::Last(1)),
];
