//! A store beside a folder of files to import.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use crate::exchange::import::{ImportOptions, ImportReport, Source};
use crate::model::Result;
use crate::store::Stage;
use crate::tree::testing::Fixture;

pub struct Project(Fixture);

impl Deref for Project {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.0
    }
}

impl Project {
    pub fn new() -> Self {
        Self::around(Fixture::new())
    }

    pub fn around(f: Fixture) -> Self {
        let top = f.folder.path().join("project");
        fs::create_dir(&top).unwrap();
        Self(f.in_tree(top.to_str().unwrap()))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.caller.top.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn import_with(&self, name: &str, options: ImportOptions) -> Result<ImportReport> {
        let source = Source::read(&self.path(name))?;
        self.change(|tx| source.apply(tx, &options))
    }

    #[track_caller]
    pub fn import(&self, name: &str) -> ImportReport {
        self.import_with(name, ImportOptions::default()).unwrap()
    }

    #[track_caller]
    pub fn prune(&self, name: &str) -> ImportReport {
        self.import_with(name, ImportOptions { prune: true, ..ImportOptions::default() }).unwrap()
    }

    pub fn write_back(&self, name: &str) -> Result<ImportReport> {
        self.import_with(name, ImportOptions { write_back: true, ..ImportOptions::default() })
    }

    /// Writes the file, and imports it.
    #[track_caller]
    pub fn load(&self, name: &str, content: &str) -> ImportReport {
        self.write(name, content);
        self.import(name)
    }

    pub fn ready(&self) -> Vec<String> {
        self.get("ready").lines().filter_map(|line| Some(line.split_once("○ ")?.1.to_owned())).collect()
    }

    /// Closes what is ready until nothing is, and returns each round's titles.
    pub fn rounds(&self) -> Vec<String> {
        let round = || {
            let (ready, titles) = (self.get("ready"), self.ready().join(", "));
            for number in ready.split("«#").skip(1).filter_map(|rest| rest.split('»').next()) {
                self.put(&format!("tasks/{number}/status"), "done");
            }
            (!titles.is_empty()).then_some(titles)
        };
        std::iter::from_fn(round).collect()
    }

    /// A line for each task, below its parent: its status unless it is open, its alias, its title and its labels.
    pub fn outline(&self) -> String {
        let mut tasks = self.look(|reader| reader.tasks(&Stage::ALL));
        tasks.sort_by_key(|task| task.id);
        let parent = |id: &_| tasks.iter().find(|task| task.id == *id).unwrap().parent;
        let lines = tasks.iter().map(|task| {
            let indent = "  ".repeat(std::iter::successors(task.parent, parent).count());
            let status = Some(task.state.status.name()).filter(|name| *name != "open");
            let words = (status.map(|name| format!("[{name}]")).into_iter())
                .chain(task.alias.as_ref().map(|alias| format!("{alias}:")))
                .chain([task.display_title().to_owned()])
                .chain(task.labels.iter().map(|label| format!("#{label}")));
            format!("{indent}{}\n", Vec::from_iter(words).join(" "))
        });
        lines.collect()
    }
}

#[track_caller]
pub fn assert_warns(report: &ImportReport, warning: &str) {
    assert!(report.warnings.iter().any(|given| given.contains(warning)), "{warning}: {:?}", report.warnings);
}
