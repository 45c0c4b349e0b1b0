//! Where particular programs take a secret that no name gives away.

pub enum ArgumentPlace {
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
    pub place: ArgumentPlace,
}

const fn program(names: &'static str, subcommands: &'static str, place: ArgumentPlace) -> Program {
    Program { names, subcommands, place }
}

pub const PROGRAMS: &[Program] = &[
    program(
        "mysql mysqladmin mysqlcheck mysqldump mysqlimport mariadb mariadb-dump",
        "",
        ArgumentPlace::Joined("-p"),
    ),
    program("7z 7za 7zz rar unrar", "", ArgumentPlace::Joined("-p")),
    program("mongo mongodump mongoexport mongoimport mongorestore mongosh", "", ArgumentPlace::Flag("-p")),
    program(
        "cqlsh cypher-shell rabbitmqadmin sshpass supabase useradd usermod",
        "",
        ArgumentPlace::Flag("-p"),
    ),
    program("az buildah cf docker helm nerdctl oc oras podman skopeo", "login", ArgumentPlace::Flag("-p")),
    program("bcp ipmitool mosquitto_pub mosquitto_sub osql sqlcmd unzip zip", "", ArgumentPlace::Flag("-P")),
    program("keydb-cli redis-benchmark redis-cli valkey-cli", "", ArgumentPlace::Flag("-a")),
    program("ldapadd ldapdelete ldapmodify ldappasswd ldapsearch ldapwhoami", "", ArgumentPlace::Flag("-w")),
    program("ldappasswd slappasswd", "", ArgumentPlace::Flag("-s")),
    program("ssh-keygen", "", ArgumentPlace::Flag("-N -P")),
    program("openssl", "", ArgumentPlace::Flag("-k")),
    program("nmcli", "", ArgumentPlace::Flag("password")),
    program("snmpget snmpset snmpwalk", "", ArgumentPlace::Flag("-c -A -X")),
    program("security", "add-generic-password add-internet-password", ArgumentPlace::Flag("-w")),
    program("security", "create-keychain import unlock-keychain", ArgumentPlace::Flag("-p -P")),
    program("doctl flyctl influx vercel", "", ArgumentPlace::Flag("-t")),
    program("twine", "upload", ArgumentPlace::Flag("-p")),
    program("nuget", "push", ArgumentPlace::Flag("-k")),
    program("curl lftp smbclient rpcclient", "", ArgumentPlace::Login("-u -U --user --proxy-user")),
    program("http https xh", "", ArgumentPlace::Login("-a --auth")),
    program("ab", "", ArgumentPlace::Login("-A")),
    program("expdp impdp rman sqlldr sqlplus", "", ArgumentPlace::AfterSlash),
    program("htpasswd mosquitto_passwd", "-b -bc -cb -bB -Bb -bcB -cbB -Bbc", ArgumentPlace::Last(3)),
    program("htpasswd", "-nb -bn -nbB -Bbn -bnB", ArgumentPlace::Last(2)),
    program("cargo vault", "login", ArgumentPlace::Last(1)),
    program("vault", "unseal", ArgumentPlace::Last(1)),
    program("snyk", "auth", ArgumentPlace::Last(1)),
    program("openssl", "passwd", ArgumentPlace::Last(1)),
    program("redis-cli valkey-cli", "auth", ArgumentPlace::Last(1)),
    program("mysqladmin", "password", ArgumentPlace::Last(1)),
    program("rabbitmqctl", "add_user authenticate_user change_password", ArgumentPlace::Last(2)),
    program("wpa_passphrase", "", ArgumentPlace::Last(2)),
    program("mc", "alias", ArgumentPlace::Last(5)),
    program("net", "user", ArgumentPlace::Last(2)),
    program("convertto-securestring", "", ArgumentPlace::Last(1)),
];
