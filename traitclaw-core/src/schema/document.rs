use std::borrow::Cow;
use std::collections::HashMap;

use regex_lite::Regex;

use super::check::Checker;
use super::json::{Json, ParseError};
use super::keywords::{choices, type_names};
use super::repair::Repairer;
use super::stray::Strays;
use crate::ArgumentError;

/// A parsed JSON Schema that checks and repairs what a model sends.
///
/// ```
/// use traitclaw_core::schema::Schema;
///
/// let schema = Schema::parse(r#"{"type":"object","properties":{"n":{"type":"integer"}}}"#)?;
/// assert_eq!(schema.accept(r#"{"n":"7"}"#)?, r#"{"n":7}"#);
/// assert_eq!(schema.accept(r#"{"n":7.5}"#).unwrap_err().to_string(), "n: expected an integer, got 7.5");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Schema {
    pub(super) root: Json,
    patterns: HashMap<String, Regex>,
    anchors: HashMap<String, Json>,
}

/// A text is no JSON Schema.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the schema is {0}")]
pub struct InvalidSchema(String);

impl Schema {
    /// Reads a schema of draft 4 to 2020-12.
    pub fn parse(text: &str) -> Result<Self, InvalidSchema> {
        let root = Json::parse(text.trim_start_matches('\u{feff}'), 0)
            .map_err(|error| InvalidSchema(error.to_string()))?;
        if !matches!(root, Json::Object(_) | Json::Bool(_)) {
            return Err(InvalidSchema("not a JSON object".into()));
        }
        let mut schema =
            Self { root: Json::Null, patterns: HashMap::new(), anchors: HashMap::new() };
        schema.index(&root);
        Ok(Self { root, ..schema })
    }

    // Looks everywhere, since a `$ref` may point anywhere.
    fn index(&mut self, node: &Json) {
        let keys = node.members("patternProperties").map(|(pattern, _)| pattern.as_str());
        for pattern in keys.chain(node.get("pattern").and_then(Json::as_str)) {
            if !self.patterns.contains_key(pattern) {
                self.patterns.extend(Regex::new(pattern).map(|regex| (pattern.into(), regex)));
            }
        }
        if let Some(anchor) = node.get("$anchor").and_then(Json::as_str) {
            self.anchors.insert(anchor.into(), node.clone());
        }
        let members = node.as_object().into_iter().flat_map(|object| object.values());
        members.chain(node.items()).for_each(|child| self.index(child));
    }

    /// Checks a JSON text as it is.
    pub fn validate(&self, text: &str) -> Result<(), ArgumentError> {
        Checker::new(self, text.len()).report(&Json::parse(text, 0)?)
    }

    /// The text, repaired where there is only one way to read it, if it then fits the schema.
    ///
    /// This also undoes whatever a [`Dialect`](super::Dialect) made the model send. The error has a
    /// line for each bad field, with its path, what was expected and what came. A text that fits is
    /// still refused if it has an unknown key that is evidently meant for a field.
    pub fn accept<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, ArgumentError> {
        let text = unfence(text);
        let mut value = Json::parse(text, 0)?;
        let checker = Checker::new(self, text.len());
        let repaired = Repairer(&checker).repair_root(&mut value);
        let mut strays = Strays::settle(&checker, &mut value);
        let renamed = strays.renamed;
        // What was renamed is yet to be repaired, which can bring more keys to light.
        while strays.renamed {
            Repairer(&checker).repair(&self.root, &mut value, 0);
            strays = Strays::settle(&checker, &mut value);
        }
        match (checker.report(&value), strays.into_message()) {
            (Ok(()), None) if repaired || renamed => Ok(Cow::Owned(value.to_string())),
            (Ok(()), None) => Ok(Cow::Borrowed(text)),
            (Ok(()), Some(strays)) => Err(ArgumentError::new(strays)),
            (Err(error), Some(strays)) => Err(ArgumentError::new(format!("{error}\n{strays}"))),
            // Under `oneOf` or `not`, a repair for one part can spoil what fitted the whole.
            (Err(error), None) if repaired && !renamed => {
                self.validate(text).map(|()| Cow::Borrowed(text)).or(Err(error))
            }
            (Err(error), None) => Err(error),
        }
    }

    /// Fails if an unknown key is evidently meant for a field.
    pub(crate) fn check_keys(&self, text: &str) -> Result<(), ArgumentError> {
        let strays = Strays::settle(&Checker::new(self, text.len()), &mut Json::parse(text, 0)?);
        if strays.renamed {
            return Err(ArgumentError::new("A field's name is not spelt as in the schema."));
        }
        strays.into_message().map_or(Ok(()), |message| Err(ArgumentError::new(message)))
    }

    /// `None` for a pattern that cannot be compiled, which is then not enforced.
    pub(super) fn pattern(&self, pattern: &str) -> Option<&Regex> {
        self.patterns.get(pattern)
    }

    /// The target of `node`'s `$ref`, if it is in this document.
    pub(super) fn target(&self, node: &Json) -> Option<&Json> {
        self.resolve(node.get("$ref")?.as_str()?)
    }

    pub(super) fn resolve(&self, reference: &str) -> Option<&Json> {
        let own_id = self.root.get("$id").and_then(Json::as_str).unwrap_or_default();
        let fragment = reference.strip_prefix(own_id).unwrap_or(reference).strip_prefix('#')?;
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(&*fragment);
        }
        fragment.split('/').skip(1).try_fold(&self.root, |node, step| match node {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => node.get(&step.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// Whether the root names a value that is no object, so that dialects wrap it in one.
    pub(super) fn is_wrapped(&self) -> bool {
        let (mut pending, mut seen) = (vec![&self.root], Vec::new());
        while let Some(node) = pending.pop() {
            match (node.get("type"), choices(node)) {
                (Some(types), _) if type_names(types).all(|name| name == "object") => continue,
                (None, None) => {}
                _ => return true,
            }
            pending.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|key| node.list(key)));
            if let Some(target) = self.target(node)
                && !seen.contains(&std::ptr::from_ref(target))
            {
                seen.push(target);
                pending.push(target);
            }
        }
        false
    }
}

/// What is inside a Markdown code fence that is closed and has nothing around it.
fn unfence(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}').trim();
    let Some(inside) = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")) else {
        return text;
    };
    let inside = inside.trim_matches('`').trim();
    match inside.split_at_checked(4) {
        Some((language, rest)) if language.eq_ignore_ascii_case("json") => rest.trim(),
        _ => inside,
    }
}

impl From<ParseError> for ArgumentError {
    fn from(error: ParseError) -> Self {
        Self::new(format!("The input is {error}"))
    }
}

impl From<InvalidSchema> for ArgumentError {
    fn from(error: InvalidSchema) -> Self {
        Self::new(format!("The tool is broken: {error}"))
    }
}
