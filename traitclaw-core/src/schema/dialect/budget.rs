//! The limits of strict mode. A request past them is refused, so a schema past them is not strict.

use super::{Dialect, Note, NoteKind};
use crate::schema::json::Json;

/// What a schema uses of the limits that span a request. Only Anthropic's strict mode has any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// Strict schemas, of 20.
    pub strict_schemas: usize,
    /// Optional properties at any depth, of 24.
    pub optional: usize,
    /// Unions at any depth, of 16.
    pub unions: usize,
}

/// What the schemas of one request have used so far. Start each request with the default.
#[derive(Debug, Clone, Default)]
pub struct Budget(Cost);

impl Cost {
    pub(super) fn of(dialect: Dialect, schema: &Json) -> Self {
        if dialect != Dialect::AnthropicStrict {
            return Self::default();
        }
        let size = Size::of(schema);
        Self { strict_schemas: 1, optional: size.optional, unions: size.unions }
    }
}

impl Budget {
    /// The sum of the costs taken.
    pub fn spent(&self) -> Cost {
        self.0
    }

    /// Takes the cost, or says which limit is in the way.
    pub(super) fn take(&mut self, dialect: Dialect, schema: &Json, cost: Cost) -> Option<Note> {
        let size = Size::of(schema);
        let total = Cost {
            strict_schemas: self.0.strict_schemas + cost.strict_schemas,
            optional: self.0.optional + cost.optional,
            unions: self.0.unions + cost.unions,
        };
        let limits: &[_] = match dialect {
            Dialect::OpenAiStrict => &[
                (size.properties, 5000, "properties"),
                (size.depth, 10, "levels of nesting"),
                (size.choices, 1000, "enum values"),
                (size.name_bytes, 120_000, "characters of names and enum values"),
                (size.long_enum_bytes, 15_000, "characters in an enum of over 250 values"),
            ],
            Dialect::AnthropicStrict => &[
                (total.strict_schemas, 20, "strict schemas in one request"),
                (total.optional, 24, "optional properties in one request"),
                (total.unions, 16, "unions in one request"),
                // 16 in one schema were refused as too complex. No limit is published.
                (size.unions, 8, "unions in one schema"),
            ],
            _ => &[],
        };
        let Some((_, limit, what)) = limits.iter().find(|(used, limit, _)| used > limit) else {
            self.0 = total;
            return None;
        };
        Some(Note::new(NoteKind::Fallback, "", format!("not strict: more than {limit} {what}")))
    }
}

#[derive(Default)]
struct Size {
    properties: usize,
    optional: usize,
    unions: usize,
    depth: usize,
    choices: usize,
    name_bytes: usize,
    long_enum_bytes: usize,
}

impl Size {
    fn of(schema: &Json) -> Self {
        let mut size = Self::default();
        size.add(schema, 0);
        size
    }

    fn add(&mut self, node: &Json, depth: usize) {
        let nests = node.get("properties").or(node.get("items")).is_some();
        let depth = depth + usize::from(nests);
        self.depth = self.depth.max(depth);
        let properties = node.members("properties").count();
        self.properties += properties;
        self.optional += properties.saturating_sub(node.list("required").len());
        self.unions += usize::from(node.list("anyOf").len() + node.list("type").len() > 0);
        let choices = node.list("enum");
        let choice_bytes = choices.iter().filter_map(Json::as_str).map(str::len).sum();
        self.choices += choices.len();
        self.name_bytes += choice_bytes;
        if choices.len() > 250 {
            self.long_enum_bytes = self.long_enum_bytes.max(choice_bytes);
        }
        for (name, inner) in node.members("properties").chain(node.members("$defs")) {
            self.name_bytes += name.len();
            self.add(inner, depth);
        }
        node.list("anyOf").iter().chain(node.get("items")).for_each(|inner| self.add(inner, depth));
    }
}
