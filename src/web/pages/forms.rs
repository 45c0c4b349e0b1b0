//! Adding a task, and editing one. The fields come from the field table.
//!
//! `autocomplete="off"` keeps the Back button from putting old text beside a fresh `source`.

use maud::{Markup, html};

use super::parts::{Page, PageContext};
use crate::commands::task::revise::{OpenTask, OpenedTask};
use crate::model::Result;
use crate::model::task::field::Field;
use crate::web::actions;

pub fn add_page(context: &PageContext) -> Result<Page> {
    check_writable(context)?;
    let content = html! {
        div.narrow {
            h1 { "New task" }
            form #add .panel data-action data-draft data-then="board?new=TASK#card-TASK" autocomplete="off" {
                (inputs(&OpenedTask::default()))
                div.buttons { button.primary name="do" value="add" { "Add task" } a.button href="board" data-discard { "Discard" } }
            }
        }
    };
    Ok(Page::new("New task", content))
}

pub fn edit_page(context: &PageContext) -> Result<Page> {
    check_writable(context)?;
    let opened = context.runner.run(OpenTask { task: context.task()? })?;
    let (heading, back) = (format!("Edit #{}", opened.id), format!("task?id={}", opened.id));
    let content = html! {
        div.narrow {
            h1 { (heading) }
            form.panel id={ "edit-" (opened.id) } data-action data-draft data-then=(back) autocomplete="off" {
                input type="hidden" name="task" value=(opened.id);
                input type="hidden" name="source" value=(serde_json::json!(opened.source));
                @if let Some(title) = opened.title() { (known("title", &title)) }
                @for (field, value) in Field::all().zip(&opened.fields) { (known(field.name(), value)) }
                (inputs(&opened))
                div.buttons { button.primary name="do" value="edit" { "Save" } a.button href=(back) data-discard { "Discard" } }
            }
        }
    };
    Ok(Page { follows_agents: false, ..Page::new(heading, content) })
}

/// The value against which an input is edited.
fn known(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name={ "was." (name) } value=(value) data-base-of=(name); }
}

fn check_writable(context: &PageContext) -> Result<()> {
    if context.is_read_only { Err(actions::read_only()) } else { Ok(()) }
}

fn inputs(task: &OpenedTask) -> Markup {
    html! {
        @if let Some(title) = task.title() {
            label { "Title" input name="title" value=(title) dir="auto" autofocus; }
        } @else {
            p.warning { "Two edits changed the title. Keep the right one as the first line below, and delete the markers." }
        }
        label {
            "Description"
            // A browser drops the first line break of a text area.
            textarea #description name="description" dir="auto" rows="12" placeholder="Markdown. Boxes under a heading “Acceptance criteria” can be ticked." {
                "\n" (task.description())
            }
        }
        div.fields {
            @for (index, field) in Field::all().enumerate() {
                label {
                    span.field { (field.name().replace('-', " ")) }
                    input name=(field.name()) value=[task.fields.get(index)];
                    small { (field.spec().help) }
                }
            }
        }
    }
}
