//! A tool's JSON schema, derived from its command's arguments.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Map, Value};

/// It has no references and no choice of types, which some hosts' models cannot take.
pub fn of<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema =
        settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| !["$schema", "title", "description"].contains(&key.as_str()));
    schema.entry("properties").or_insert(Map::new().into());
    schema
}

fn simplify(schema: &mut schemars::Schema) {
    schema.remove("default");
    // An optional argument comes as its type or null.
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".to_owned(), first);
    }
}
