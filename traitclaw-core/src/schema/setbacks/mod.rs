//! Serde tries an untagged enum's variants in turn, and tells no one which failed or why. But it
//! builds each failure from the deserializer's error type. So a value is decoded once more, by a
//! deserializer whose errors take note of themselves.

mod node;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use serde::de::{DeserializeOwned, Error, Expected, Unexpected};

use self::node::Node;
use super::json::Json;
use crate::text::shorten;

/// The errors that serde got past within one value.
#[derive(Clone, Default)]
pub(super) struct Setback {
    pub(super) errors: usize,
    /// The first that the types in a schema could not have foretold, such as a malformed URL.
    pub(super) objection: Option<String>,
}

/// The errors of one whole pass over a value.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) errors: usize,
    /// How often each field was missed.
    pub(super) missed: BTreeMap<&'static str, usize>,
    /// Whether a struct was given one of its fields twice.
    pub(super) has_duplicate: bool,
}

/// A value that decoded in spite of errors, kept so that it can be decoded again with a [`Change`].
pub(super) struct Reading {
    pub(super) value: Json,
    pub(super) is_whole: bool,
    pub(super) tally: Tally,
    decodes: fn(Node<'_, '_>) -> bool,
}

/// What a decoder is told differently of one object.
#[derive(Clone, Copy)]
pub(super) struct Change<'j> {
    pub(super) object: &'j Json,
    /// This key comes first, with a value that JSON cannot have.
    pub(super) spoilt: Option<&'j str>,
    /// This member comes again at the end.
    pub(super) repeated: Option<&'j str>,
}

impl Reading {
    /// `None` if the value no longer decodes.
    pub(super) fn with(&self, change: Change<'_>) -> Option<Tally> {
        Setbacks::default().hear(&self.value, self.is_whole, Some(change), self.decodes)
    }
}

thread_local! {
    /// An error's constructor is given nowhere else to write to.
    static RAISED: RefCell<Setback> = RefCell::default();
    static TALLY: RefCell<Tally> = RefCell::default();
}

/// What decoding one input met with.
#[derive(Default)]
pub(crate) struct Setbacks {
    /// Those with an objection, by the value that serde had buffered. `None` is the whole input.
    by_value: RefCell<HashMap<Option<Json>, Setback>>,
    buffered: Cell<bool>,
    pub(super) readings: RefCell<Vec<Reading>>,
}

impl Setbacks {
    /// Decodes `text` as a `T` for the sake of its errors. `is_whole` is false for one argument.
    pub(crate) fn listen<T: DeserializeOwned>(&self, text: &str, is_whole: bool) {
        let Ok(value) = Json::parse(text, 0) else { return };
        let decodes: fn(Node<'_, '_>) -> bool = |node| T::deserialize(node).is_ok();
        match self.hear(&value, is_whole, None, decodes) {
            // The real decoder got through, so this is about a form that only serde_json has.
            None => self.assume_buffered(),
            Some(tally) if tally.errors == 0 => {}
            Some(tally) => {
                self.readings.borrow_mut().push(Reading { value, is_whole, tally, decodes })
            }
        }
    }

    fn hear(
        &self,
        value: &Json,
        is_whole: bool,
        change: Option<Change<'_>>,
        decodes: fn(Node<'_, '_>) -> bool,
    ) -> Option<Tally> {
        let whole = is_whole.then_some(value);
        let listener = Listener { setbacks: self, whole, last: Cell::new(value), change };
        drop((RAISED.take(), TALLY.take()));
        decodes(Node(value, &listener)).then(|| {
            listener.passed(value);
            TALLY.take()
        })
    }

    /// For a value that was decoded out of earshot.
    fn assume_buffered(&self) {
        self.buffered.set(true);
    }

    /// Whether serde buffered anything, which it does before it chooses among variants.
    pub(crate) fn may_have_chosen(&self) -> bool {
        self.buffered.get()
    }

    pub(super) fn of(&self, value: Option<&Json>) -> Option<Setback> {
        let by_value = self.by_value.borrow();
        if by_value.is_empty() { None } else { by_value.get(&value.cloned()).cloned() }
    }
}

struct Listener<'j> {
    setbacks: &'j Setbacks,
    whole: Option<&'j Json>,
    last: Cell<&'j Json>,
    change: Option<Change<'j>>,
}

impl<'j> Listener<'j> {
    /// Serde tries variants just after it has read their value, so errors go to the last one read.
    fn passed(&self, value: &'j Json) {
        let (setback, last) = (RAISED.take(), self.last.replace(value));
        if setback.objection.is_some() {
            let is_whole = self.whole.is_some_and(|whole| std::ptr::eq(whole, last));
            let mut by_value = self.setbacks.by_value.borrow_mut();
            let known = by_value.entry((!is_whole).then(|| last.clone())).or_default();
            if setback.errors > known.errors {
                *known = setback;
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("noted")]
struct Noted;

impl Noted {
    fn foreseen() -> Self {
        RAISED.with_borrow_mut(|raised| raised.errors += 1);
        TALLY.with_borrow_mut(|tally| tally.errors += 1);
        Self
    }
}

impl Error for Noted {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        // That one only sums up errors that were noted already.
        if !message.starts_with("data did not match any variant") {
            RAISED.with_borrow_mut(|raised| {
                raised.objection.get_or_insert_with(|| shorten(&message, 500).into());
            });
        }
        Self::foreseen()
    }

    fn invalid_type(got: Unexpected<'_>, wanted: &dyn Expected) -> Self {
        // To a schema these may be integers: one past 64 bits, and a map's key.
        let is_number = matches!(got, Unexpected::Float(_))
            || matches!(got, Unexpected::Str(text) if text.parse::<i128>().is_ok());
        if is_number { Self::invalid_value(got, wanted) } else { Self::foreseen() }
    }

    fn unknown_variant(_: &str, _: &[&str]) -> Self {
        Self::foreseen()
    }

    fn unknown_field(_: &str, _: &[&str]) -> Self {
        Self::foreseen()
    }

    fn missing_field(name: &'static str) -> Self {
        TALLY.with_borrow_mut(|tally| *tally.missed.entry(name).or_default() += 1);
        Self::foreseen()
    }

    fn duplicate_field(name: &'static str) -> Self {
        TALLY.with_borrow_mut(|tally| tally.has_duplicate = true);
        Self::custom(format_args!("duplicate field `{name}`"))
    }
}
