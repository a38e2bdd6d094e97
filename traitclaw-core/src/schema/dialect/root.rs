//! The second pass: every provider wants a root that is an object and no union.

use indexmap::IndexMap;

use super::inline::{InlineError, MAX_WEIGHT};
use super::merge::{any_of, append_description, distribute, weight};
use super::note::{NoteKind, Notes};
use crate::schema::Schema;
use crate::schema::json::{Json, Object};
use crate::schema::keywords::{WRAPPER, is_required};
use crate::schema::problem::required_fields;

/// Marks, for the next pass, a field that only some forms require: there, null is not its absence.
pub(super) const SOMETIMES_REQUIRED: &str = "x-sometimes-required";

/// Marks, for the next pass, a union of which one form has no fields of its own: nulls alone do not
/// choose it.
pub(super) const HAS_EMPTY_FORM: &str = "x-has-empty-form";

pub(super) fn is_plain_object(root: &Json) -> bool {
    let is_union = ["anyOf", "oneOf", "allOf", "$ref"].iter().any(|key| root.get(key).is_some());
    // Branches that only say which fields go together hide none from a client.
    let hides_fields = ["anyOf", "oneOf", "allOf"]
        .iter()
        .flat_map(|key| root.list(key))
        .any(|b| b.get("$ref").or(b.get("properties")).or(b.get("oneOf")).is_some());
    root.get("type") == Some(&"object".into())
        && (!is_union || (root.get("properties").is_some() && !hides_fields))
}

pub(super) fn make_object(
    mut root: Object,
    schema: &Schema,
    notes: &mut Notes,
) -> Result<Json, InlineError> {
    let definitions = root.shift_remove("$defs");
    root.shift_remove("title");
    if schema.is_wrapped() {
        notes.add(
            NoteKind::Rewritten,
            "",
            format!("it is no object, so it is sent as `{WRAPPER}`"),
        );
        let properties = Json::object([(WRAPPER, Json::Object(root))]);
        let required = Json::Array(vec![WRAPPER.into()]);
        root = Json::object([("properties", properties), ("required", required)]).into_object();
    } else if root.contains_key("anyOf") {
        notes.add(NoteKind::Described, "", "the union is sent as one object with all its fields");
        root = flatten(root);
    }
    for keyword in ["not", "enum"] {
        if let Some(value) = root.shift_remove(keyword) {
            notes.add(NoteKind::Described, "", format!("`{keyword}` moves into the description"));
            append_description(&mut root, &format!("({keyword}: {value})"));
        }
    }
    root.shift_insert(0, "type".into(), "object".into());
    root.extend(definitions.map(|definitions| ("$defs".into(), definitions)));
    if weight(&root) > MAX_WEIGHT { Err(InlineError::TooLarge) } else { Ok(Json::Object(root)) }
}

fn flatten(mut root: Object) -> Object {
    let description = root.shift_remove("description");
    let shared = root.get("properties").and_then(Json::as_object).map_or(0, Object::len);
    let branches = distribute(root);
    let mut flat = Object::from_iter(description.map(|text| ("description".into(), text)));
    append_description(&mut flat, "Give the fields of one of these forms, and no others:");
    let mut forms_of_field: IndexMap<&String, Vec<Json>> = IndexMap::new();
    for branch in &branches {
        append_description(&mut flat, &form(branch));
        for (name, property) in branch.members("properties") {
            forms_of_field.entry(name).or_default().push(property.clone());
        }
    }
    let required = forms_of_field.keys().filter(|n| branches.iter().all(|b| is_required(b, n)));
    let required = required.map(|name| name.as_str().into()).collect();
    let properties = forms_of_field.into_iter().map(|(name, forms)| {
        let mut property = any_of(forms).into_object();
        if branches.iter().any(|branch| is_required(branch, name)) {
            property.insert(SOMETIMES_REQUIRED.into(), Json::Bool(true));
        }
        (name.clone(), Json::Object(property))
    });
    flat.insert("properties".into(), Json::Object(properties.collect()));
    flat.insert("required".into(), Json::Array(required));
    let is_empty = |branch: &Json| branch.members("properties").count() == shared;
    if branches.iter().any(is_empty) && !branches.iter().all(is_empty) {
        flat.insert(HAS_EMPTY_FORM.into(), Json::Bool(true));
    }
    if !branches.iter().all(lists_all_its_fields) {
        flat.insert("additionalProperties".into(), Json::Bool(true));
    }
    flat
}

fn lists_all_its_fields(branch: &Json) -> bool {
    let properties = branch.get("properties");
    let mut required = branch.list("required").iter().filter_map(Json::as_str);
    let is_closed = match branch.get("additionalProperties") {
        Some(others) => *others == Json::Bool(false),
        None => properties.is_some(),
    };
    is_closed
        && branch.get("patternProperties").is_none()
        && required.all(|name| properties.is_some_and(|listed| listed.get(name).is_some()))
}

/// One line such as `- {kind = "by_id", id, limit (optional)}: Finds one record.`
fn form(branch: &Json) -> String {
    let mut fields = required_fields(branch);
    let optional = branch.members("properties").filter(|(name, _)| !is_required(branch, name));
    fields.extend(optional.map(|(name, _)| format!("{name} (optional)")));
    match branch.get("description").and_then(Json::as_str) {
        Some(description) => format!("- {{{}}}: {description}", fields.join(", ")),
        None => format!("- {{{}}}", fields.join(", ")),
    }
}
