use super::writer::Writer;

/// What doc comments and attributes add to a shape.
#[derive(Clone, Copy)]
pub struct Notes {
    /// The description.
    pub doc: Option<Doc>,
    /// The least number.
    pub min: Option<Number>,
    /// The greatest number.
    pub max: Option<Number>,
    /// The fewest characters, items or entries.
    pub min_length: Option<Number>,
    /// The most characters, items or entries.
    pub max_length: Option<Number>,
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
        let length = Some(Number::whole(length as i128));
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
            min: Number::greater(self.min, inner.min),
            max: Number::lesser(self.max, inner.max),
            min_length: Number::greater(self.min_length, inner.min_length),
            max_length: Number::lesser(self.max_length, inner.max_length),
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

/// A bound, in a form that a `const fn` can print.
#[derive(Clone, Copy)]
pub struct Number {
    digits: i128,
    /// How many of the digits follow the point.
    scale: u32,
}

impl Number {
    /// An integer.
    pub const fn whole(digits: i128) -> Self {
        Self { digits, scale: 0 }
    }

    /// From a number of any type, cast both ways.
    pub const fn new(float: f64, whole: i128) -> Self {
        if whole as f64 == float {
            return Self::whole(whole);
        }
        assert!(float.abs() < 1e38, "a bound must lie between -1e38 and 1e38; leave it out");
        let mut number = Self::whole(whole);
        while number.value() != float && number.scale < 38 && number.digits.abs() < 10_i128.pow(17)
        {
            number.scale += 1;
            number.digits = (float * 10_i128.pow(number.scale) as f64).round() as i128;
        }
        number
    }

    const fn value(self) -> f64 {
        self.digits as f64 / 10_i128.pow(self.scale) as f64
    }

    pub(super) const fn exceeds(self, other: Self) -> bool {
        if self.scale == other.scale {
            self.digits > other.digits
        } else {
            self.value() > other.value()
        }
    }

    pub(super) const fn greater(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(x), Some(y)) if y.exceeds(x) => b,
            (None, _) => b,
            _ => a,
        }
    }

    pub(super) const fn lesser(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(x), Some(y)) if x.exceeds(y) => b,
            (None, _) => b,
            _ => a,
        }
    }

    pub(super) const fn is_negative(self) -> bool {
        self.digits < 0
    }

    pub(super) const fn write(self, out: &mut Writer<'_>) {
        if self.is_negative() {
            out.byte(b'-');
        }
        write_digits(self.digits.unsigned_abs(), self.scale as i32, out);
    }
}

/// Writes `digits`, with a point before the last `scale` of them.
const fn write_digits(digits: u128, scale: i32, out: &mut Writer<'_>) {
    if digits >= 10 || scale > 0 {
        write_digits(digits / 10, scale - 1, out);
    }
    if scale == 1 {
        out.byte(b'.');
    }
    out.byte(b'0' + (digits % 10) as u8);
}
