//! Reminding an agent of a breadcrumb that has fallen behind.

use crate::ops::session::reminders::Reminder;
use crate::store::Reader;
use crate::view::reach::Reach;

pub fn text(reader: &Reader, reminder: &Reminder) -> String {
    let id = reminder.task;
    let update = match Reach::of(reader) {
        Reach::Files => format!("Update .crumbs/tasks/{id}/progress"),
        Reach::Commands => format!("Run `crumbfs write -- tasks/{id}/progress TEXT`"),
    };
    format!("No breadcrumb for task {id} in {}. {update}: DONE, NOW, NEXT.\n", reminder.age.roughly())
}
