//! `~/.pgpass`: lines of `host:port:database:user:password`.

use std::fs;
use std::path::Path;

use crate::model::text;
use crate::platform::files;

/// libpq ignores such a file.
pub fn is_readable_by_others(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|file| files::is_readable_by_others(&file))
}

/// The password on the first line that matches a host, a port, a database and a user.
pub fn find(file: &Path, login: [&str; 4]) -> Option<String> {
    let bytes = fs::read(file).ok().filter(|_| !is_readable_by_others(file))?;
    text::lines(&text::decode(&bytes)).filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = fields(line).into_iter();
        let matches =
            login.iter().all(|wanted| fields.next().is_some_and(|field| field == "*" || field == *wanted));
        fields.next().filter(|_| matches)
    })
}

/// A backslash escapes a colon or itself.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    [fields, vec![field]].concat()
}
