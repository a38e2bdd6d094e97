//! An answer's schema in the forms that a run needs, each made once for an agent.

use std::any::TypeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, OnceLock};

use traitclaw_core::Memo;
use traitclaw_core::schema::{Budget, Dialect, InvalidSchema, Rewritten, Schema};

use super::TOOL;

#[derive(Default)]
pub(super) struct AnswerSchema {
    pub(super) text: String,
    /// For the type's decoder.
    pub(super) memo: Memo,
    parsed: OnceLock<Result<Schema, InvalidSchema>>,
    native: OnceLock<Option<String>>,
    is_strict: OnceLock<bool>,
}

impl AnswerSchema {
    /// The one that is `kept` for `T`, unless that has another text, as a schema made by hand may.
    pub(super) fn of<T: 'static>(text: String, kept: &Memo) -> Arc<Self> {
        let key = memo_key(TypeId::of::<T>());
        let new = || Arc::new(Self { text: text.clone(), ..Self::default() });
        let mut schema = kept.get_or_insert_with(key, new);
        if schema.text != text {
            schema = new();
            kept.put(key, Box::new(schema.clone()));
        }
        schema
    }

    pub(super) fn parsed(&self) -> Result<&Schema, &InvalidSchema> {
        self.parsed.get_or_init(|| Schema::parse(&self.text)).as_ref()
    }

    /// The text for a model's own mode, if it can be written for one.
    pub(super) fn native(&self) -> Option<&str> {
        // This dialect changes least, and gives the root that every model wants.
        self.native.get_or_init(|| self.rewrite(Dialect::Mcp).map(|schema| schema.text)).as_deref()
    }

    pub(super) fn is_strict(&self) -> bool {
        let is_strict = || self.rewrite(Dialect::AnthropicStrict).is_some_and(|it| it.strict);
        *self.is_strict.get_or_init(is_strict)
    }

    fn rewrite(&self, dialect: Dialect) -> Option<Rewritten> {
        dialect.rewrite_output(TOOL, &self.text, &mut Budget::default()).ok()
    }
}

pub(super) fn memo_key(of: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(of)
}
