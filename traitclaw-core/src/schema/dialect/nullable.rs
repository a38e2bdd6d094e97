//! Unions in their simplest form, with null taken out so that each dialect can spell it its way.

use super::merge::{append_description, merge, push_new};
use super::rules::Null;
use crate::schema::json::{Json, Object};
use crate::schema::keywords::{type_names, type_of};

/// Leaves `node` with at most one `type`, and says whether it also took null.
pub(super) fn simplify(node: &mut Object) -> bool {
    if !node.contains_key("type") && !node.contains_key("anyOf") {
        infer_type(node);
    }
    // Null must pass each of the three keywords that can list it.
    let verdicts = [take_null_type(node), take_null_choice(node), take_null_branch(node)];
    let nullable = verdicts.contains(&Some(true)) && !verdicts.contains(&Some(false));
    split_types(node);
    if let Some(Json::Array(branches)) = node.get_mut("anyOf")
        && branches.len() == 1
    {
        let only = branches.remove(0).into_object();
        node.shift_remove("anyOf");
        merge(node, only);
    }
    fold_choices(node);
    nullable
}

fn infer_type(node: &mut Object) {
    let mut types = Vec::new();
    if let Some(choices) = node.get("enum") {
        push_new(&mut types, choices.items().iter().map(|choice| type_of(choice).into()));
    } else if node.contains_key("properties") {
        types.push("object".into());
    } else if node.contains_key("items") || node.contains_key("prefixItems") {
        types.push("array".into());
    }
    if !types.is_empty() {
        node.shift_insert(0, "type".into(), Json::Array(types));
    }
}

fn take_null_type(node: &mut Object) -> Option<bool> {
    let types = node.get_mut("type")?;
    let mut others = Vec::new();
    push_new(&mut others, type_names(types).filter(|name| *name != "null").map(Json::from));
    let had_null = !others.is_empty() && type_names(types).any(|name| name == "null");
    *types = match others.len() {
        0 => "null".into(),
        1 => others.remove(0),
        _ => Json::Array(others),
    };
    Some(had_null)
}

fn take_null_choice(node: &mut Object) -> Option<bool> {
    let Json::Array(choices) = node.get_mut("enum")? else { return None };
    let had_null = choices.iter().any(Json::is_null) && !choices.iter().all(Json::is_null);
    choices.retain(|choice| !had_null || !choice.is_null());
    Some(had_null)
}

fn take_null_branch(node: &mut Object) -> Option<bool> {
    let Json::Array(branches) = node.get_mut("anyOf")? else { return None };
    let (mut had_null, mut others) = (false, Vec::new());
    for branch in branches.drain(..) {
        let mut branch = branch.into_object();
        had_null |= simplify(&mut branch);
        if branch.get("type") == Some(&"null".into()) {
            had_null = true;
        } else if branch.len() == 1 && branch.contains_key("anyOf") {
            others.extend(branch.shift_remove("anyOf").unwrap_or_default().into_items());
        } else {
            others.push(Json::Object(branch));
        }
    }
    if others.is_empty() {
        branches.push(null_schema());
        return Some(false);
    }
    push_new(branches, others);
    Some(had_null)
}

/// `"type": ["string", "integer"]` becomes a branch for each, with the keywords of that type.
fn split_types(node: &mut Object) {
    let Some(Json::Array(types)) = node.get("type").cloned() else { return };
    node.shift_remove("type");
    if node.contains_key("anyOf") {
        return;
    }
    let choices = node.shift_remove("enum").map(Json::into_items);
    let mut branches = Vec::new();
    for name in types.iter().filter_map(Json::as_str) {
        let mut branch = Object::from([("type".into(), name.into())]);
        let own = node.iter().filter(|(keyword, _)| keywords_of(name).contains(&keyword.as_str()));
        branch.extend(own.map(|(keyword, value)| (keyword.clone(), value.clone())));
        if let Some(choices) = &choices {
            let is_own =
                |c: &&Json| type_of(c) == name || (name, type_of(c)) == ("number", "integer");
            let own: Vec<_> = choices.iter().filter(is_own).cloned().collect();
            if own.is_empty() {
                continue;
            }
            branch.insert("enum".into(), Json::Array(own));
        }
        branches.push(Json::Object(branch));
    }
    let all = ["string", "number", "array", "object"].map(keywords_of);
    node.retain(|keyword, _| !all.iter().any(|own| own.contains(&keyword.as_str())));
    if !branches.is_empty() {
        node.insert("anyOf".into(), Json::Array(branches));
    }
}

fn keywords_of(type_name: &str) -> &'static [&'static str] {
    match type_name {
        "string" => &["minLength", "maxLength", "pattern", "format"],
        "integer" | "number" => {
            &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
        }
        "array" => &["items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"],
        "object" => &["properties", "required", "additionalProperties", "patternProperties"],
        _ => &[],
    }
}

/// A union of fixed strings, as a documented enum gives, becomes one `enum` with a line for each.
fn fold_choices(node: &mut Object) {
    let is_choice = |branch: &Json| {
        let known =
            |key: &String| matches!(key.as_str(), "type" | "enum" | "description" | "title");
        branch.get("type") == Some(&"string".into())
            && branch.get("enum").is_some()
            && branch.as_object().is_some_and(|branch| branch.keys().all(known))
    };
    if node.contains_key("enum")
        || !node.get("anyOf").is_some_and(|b| b.items().iter().all(is_choice))
    {
        return;
    }
    let (mut choices, mut lines) = (Vec::new(), Vec::new());
    for branch in node.shift_remove("anyOf").unwrap_or_default().items() {
        if let Some(text) = branch.get("description").or(branch.get("title")).and_then(Json::as_str)
        {
            let named = crate::schema::problem::join(branch.list("enum"), ", ");
            lines.push(format!("- {named}: {text}"));
        }
        choices.extend(branch.list("enum").iter().cloned());
    }
    if !lines.is_empty() {
        append_description(node, &lines.join("\n"));
    }
    push_new(&mut choices, []);
    node.shift_insert(0, "type".into(), "string".into());
    node.insert("enum".into(), Json::Array(choices));
}

/// Makes `node` take null too.
pub(super) fn allow_null(node: &mut Object, spelling: Null) {
    let scalar = node.get("type").and_then(Json::as_str).filter(|name| {
        matches!(*name, "string" | "integer" | "number" | "boolean") && !node.contains_key("enum")
    });
    match (spelling, scalar) {
        _ if node.get("type") == Some(&"null".into()) => {}
        (Null::Flag, _) => drop(node.insert("nullable".into(), Json::Bool(true))),
        (Null::TypeList, Some(name)) if !node.contains_key("anyOf") => {
            node.insert("type".into(), Json::Array(vec![name.into(), "null".into()]));
        }
        _ => {
            let outer = ["description", "default"].map(|key| node.shift_remove_entry(key));
            let mut branches = match node.get_mut("anyOf").map(std::mem::take) {
                Some(branches) if node.len() == 1 => branches.into_items(),
                branches => {
                    node.extend(branches.map(|branches| ("anyOf".into(), branches)));
                    vec![Json::Object(std::mem::take(node))]
                }
            };
            branches.push(null_schema());
            node.insert("anyOf".into(), Json::Array(branches));
            node.extend(outer.into_iter().flatten());
        }
    }
}

fn null_schema() -> Json {
    Json::object([("type", "null".into())])
}
