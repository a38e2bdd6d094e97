use super::Bound;

/// What doc comments and attributes add to a shape.
#[derive(Clone, Copy)]
pub struct Notes {
    /// The description.
    pub doc: Option<Doc>,
    /// The least number.
    pub min: Option<Bound>,
    /// The greatest number.
    pub max: Option<Bound>,
    /// The fewest characters, items or entries.
    pub min_length: Option<Bound>,
    /// The most characters, items or entries.
    pub max_length: Option<Bound>,
    /// A regular expression, escaped for JSON.
    pub pattern: Option<&'static str>,
    /// The name of a string's format.
    pub format: Option<&'static str>,
    /// Examples as JSON, between commas.
    pub examples: Option<&'static str>,
    /// Whether a list's items all differ.
    pub unique: bool,
    /// Whether a constraint comes from an attribute, not from the type itself.
    pub declared: bool,
    /// The notes for a list's items.
    pub items: Option<&'static Notes>,
}

impl Notes {
    /// No notes.
    pub const NONE: Self = Self {
        doc: None,
        min: None,
        max: None,
        min_length: None,
        max_length: None,
        pattern: None,
        format: None,
        examples: None,
        unique: false,
        declared: false,
        items: None,
    };

    pub(super) const fn of_length(length: usize) -> Self {
        let length = Some(Bound::whole(length as i128));
        Self { min_length: length, max_length: length, ..Self::NONE }
    }

    /// A field's notes over its type's: the field's words, and the tighter of each bound.
    pub(super) const fn over(&self, inner: &Self) -> Self {
        macro_rules! outer_first {
            ($note:ident) => {
                match self.$note {
                    None => inner.$note,
                    some => some,
                }
            };
        }
        Self {
            doc: outer_first!(doc),
            min: Bound::greater(self.min, inner.min),
            max: Bound::lesser(self.max, inner.max),
            min_length: Bound::greater(self.min_length, inner.min_length),
            max_length: Bound::lesser(self.max_length, inner.max_length),
            pattern: outer_first!(pattern),
            format: outer_first!(format),
            examples: outer_first!(examples),
            unique: self.unique || inner.unique,
            declared: self.declared || inner.declared,
            items: outer_first!(items),
        }
    }

    /// Whether both have a note that cannot be merged into one keyword.
    pub(super) const fn collides_with(&self, inner: &Self) -> bool {
        matches!((self.pattern, inner.pattern), (Some(_), Some(_)))
            || matches!((self.items, inner.items), (Some(_), Some(_)))
    }

    pub(super) const fn constrain(&self) -> bool {
        !matches!(
            self,
            Self {
                min: None,
                max: None,
                min_length: None,
                max_length: None,
                pattern: None,
                unique: false,
                items: None,
                ..
            }
        )
    }
}

/// A description. Escaping is slow at compile time, so the macro does it when it sees the text.
#[derive(Clone, Copy)]
pub enum Doc {
    /// Escaped for JSON.
    Escaped(&'static str),
    /// As written.
    Raw(&'static str),
}
