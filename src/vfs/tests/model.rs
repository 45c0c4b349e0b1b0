//! Random requests, checked against a simple model: a map of values, and each writer's text that is yet to be saved.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::platform::LockKind;
use crate::tree::testing::seeded;

const PATHS: [&str; 4] = [PROGRESS, "tasks/1/notes", "context/k", "tasks/1/sedentary"];

#[derive(Clone, Debug)]
enum Step {
    Open(&'static str, &'static str),
    Write(usize, String),
    Sync(usize),
    LockAndUnlock(usize),
    Close(usize),
    Kill(usize),
    /// `rm -r` of the task, by a caller that can be seen or not. One writer closes before the task is restored.
    Remove(bool, usize),
    Settle,
    Restart,
}

struct Writer {
    fd: Fd,
    path: &'static str,
    draft: String,
    is_dirty: bool,
    /// If it has not written yet, how often its file had been saved when it opened.
    untouched: Option<usize>,
}

#[derive(Default)]
struct Model {
    values: BTreeMap<&'static str, String>,
    saves: BTreeMap<&'static str, usize>,
}

impl Model {
    fn save(&mut self, writer: &mut Writer) {
        let saves = self.saves.entry(writer.path).or_default();
        let is_guarded = writer.draft.is_empty() && PATHS[..2].contains(&writer.path);
        let keeps_value = is_guarded && self.values.get(writer.path).is_some_and(|value| !value.is_empty());
        if std::mem::take(&mut writer.is_dirty)
            && !keeps_value
            && writer.untouched.take().is_none_or(|then| then == *saves)
        {
            *saves += 1;
            let value = self.values.entry(writer.path).or_default();
            match writer.fd.2.append {
                true => value.push_str(&std::mem::take(&mut writer.draft)),
                false => value.clone_from(&writer.draft),
            }
        }
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let which = || 0..4_usize;
    prop_oneof![
        4 => (prop::sample::select(vec![">", ">>", "x"]), prop::sample::select(&PATHS[..])).prop_map(|(how, path)| Step::Open(how, path)),
        5 => (which(), "[a-z\n]{1,5}").prop_map(|(which, text)| Step::Write(which, text)),
        1 => which().prop_map(Step::Sync),
        1 => which().prop_map(Step::LockAndUnlock),
        3 => which().prop_map(Step::Close),
        1 => which().prop_map(Step::Kill),
        1 => (any::<bool>(), which()).prop_map(|(is_seen, which)| Step::Remove(is_seen, which)),
        1 => Just(Step::Settle),
        1 => Just(Step::Restart),
    ]
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn random_writers_kills_removals_and_restarts_agree_with_a_simple_model(steps in prop::collection::vec(any_step(), 1..60)) {
        let (mut rig, mut model, mut writers) = (Rig::new(), Model::default(), Vec::<Writer>::new());
        model.values.insert(PROGRESS, "old".to_owned());
        for (step, pid) in steps.into_iter().zip(1..) {
            match step {
                Step::Open(how, path) => {
                    let exists = model.values.contains_key(path);
                    let is_taken = exists || writers.iter().any(|writer| writer.path == path);
                    let opened = rig.try_open(pid, how, path);
                    prop_assert_eq!(opened.is_err(), how == "x" && is_taken);
                    let (is_dirty, untouched) = (how == ">" || !exists, Some(model.saves.get(path).copied().unwrap_or(0)));
                    writers.extend(opened.map(|fd| Writer { fd, path, draft: String::new(), is_dirty, untouched }));
                    // A scratch file's versions are told apart by content alone, so it is never left untouched.
                    if let Some(writer) = writers.last_mut().filter(|writer| writer.fd.0 == pid && path == PATHS[3]) {
                        rig.write(writer.fd, 0, "!").unwrap();
                        (writer.draft, writer.is_dirty, writer.untouched) = ("!".into(), true, None);
                    }
                }
                Step::Restart => {
                    rig.f.advance(10);
                    (rig, writers) = (Rig::on(rig.f.clone()), Vec::new());
                }
                Step::Settle => rig.vfs.mount.unsettled.settle(|_, _| true).unwrap(),
                Step::Write(which, text) if which < writers.len() => {
                    let writer = &mut writers[which];
                    rig.write(writer.fd, writer.draft.len(), &text).unwrap();
                    writer.draft.push_str(&text);
                    (writer.is_dirty, writer.untouched) = (true, None);
                }
                Step::Kill(which) if which < writers.len() => {
                    let fd = writers.remove(which).fd;
                    rig.kill(fd);
                    rig.vfs.release(fd.1);
                }
                Step::Sync(which) if which < writers.len() => {
                    model.save(&mut writers[which]);
                    rig.vfs.fsync(writers[which].fd.1).unwrap();
                }
                Step::LockAndUnlock(which) if writers.get(which).is_some_and(|writer| writer.untouched.is_none()) => {
                    let writer = &mut writers[which];
                    model.save(writer);
                    prop_assert!(rig.lock(writer.fd, None, Some(LockKind::Exclusive)) && rig.lock(writer.fd, None, None));
                    if !writer.fd.2.append {
                        // It goes on from the stored value, as it is at its next write.
                        rig.finish(writers.remove(which).fd);
                    }
                }
                Step::Close(which) if which < writers.len() => {
                    model.save(&mut writers[which]);
                    let fd = writers.remove(which).fd;
                    rig.close(fd).unwrap();
                    rig.vfs.release(fd.1);
                }
                // Unlinking a scratch file that is open discards its draft, as on a disk.
                Step::Remove(is_seen, which) if writers.iter().all(|writer| writer.path != PATHS[3]) => {
                    let remover = if is_seen { pid } else { 0 };
                    let (dir, names) = rig.list(remover, "tasks/1");
                    names.iter().for_each(|name| rig.unlink(remover, name).unwrap());
                    rig.vfs.close_dir(dir);
                    rig.rmdir(remover).unwrap();
                    if writers.get(which).is_some_and(|writer| writer.untouched.is_none()) {
                        model.save(&mut writers[which]);
                        rig.finish(writers.remove(which).fd);
                    }
                    rig.f.restore("1").unwrap();
                    // The restore has saved the key again.
                    *model.saves.entry(PROGRESS).or_default() += 1;
                }
                _ => {}
            }
            for path in PATHS {
                let expected = model.values.get(path);
                prop_assert_eq!(rig.f.bytes(path), expected.map(|value| value.clone().into_bytes()), "{}", path);
                let is_pending = path == PATHS[3] && expected.is_none();
                if !is_pending {
                    prop_assert_eq!(rig.attr(1000, path).ok().map(|attr| attr.size), expected.map(|value| value.len() as u64));
                }
            }
        }
    }
}
