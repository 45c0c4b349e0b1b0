//! Making tasks together with their text and fields, either one task or a whole plan.

use std::collections::BTreeMap;

use super::{definition, status};
use crate::model::plan::PlanItem;
use crate::model::proof::verify;
use crate::model::task::field::Field;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::{Mode, task};
use crate::store::Tx;

/// Makes every task before it sets any link, so an item may name one that comes later.
pub fn add(tx: &mut Tx, items: &[PlanItem]) -> Result<Vec<TaskId>> {
    tx.announce_work(items.len())?;
    let located = |item: &PlanItem, error: Error| {
        item.line.map_or(error.clone(), |line| error.at(format_args!("line {line}")))
    };
    let ids: Vec<TaskId> = items
        .iter()
        .map(|item| task::create(tx, item.name.as_ref()).map_err(|error| located(item, error)))
        .collect::<Result<_>>()?;
    for (item, &id) in items.iter().zip(&ids) {
        fill(tx, id, item, item.parent.map(|index| ids[index])).map_err(|error| located(item, error))?;
    }
    for (_, &id) in items.iter().zip(&ids).filter(|(item, _)| item.is_done) {
        status::enter_as_done(tx, id)?;
    }
    match ids.as_slice() {
        [id] => tx.set_summary("created", format!("#{id}")),
        _ => tx.set_summary(
            "created",
            format!("{}: {}", text::count(ids.len(), "task"), crate::model::task::id::numbers(&ids)),
        ),
    }
    Ok(ids)
}

fn fill(tx: &mut Tx, id: TaskId, item: &PlanItem, parent: Option<TaskId>) -> Result<()> {
    let (title, description) = (text::trim(&item.title), item.description.trim_matches('\n'));
    if title.is_empty() {
        return Err(Kind::Invalid.because("a task needs a title", "say what it is in a few words"));
    }
    let source =
        if description.is_empty() { format!("{title}\n") } else { format!("{title}\n\n{description}\n") };
    definition::save_definition(
        tx,
        id,
        verify::with_command(&source, &item.verify).as_bytes(),
        Mode::Replace,
    )?;
    let mut fields: BTreeMap<Field, Vec<String>> =
        parent.map(|parent| (Field::Parent, vec![parent.to_string()])).into_iter().collect();
    for (field, items) in &item.fields {
        let known = fields.entry(*field).or_default();
        if !field.is_list() {
            known.clear();
        }
        known.extend(items.iter().cloned());
    }
    definition::set_fields(tx, id, fields)
}
