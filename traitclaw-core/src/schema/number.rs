use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

/// A JSON number as it was written, so that nothing is rounded on its way to the tool.
#[derive(Debug, Clone)]
pub(super) struct Number(Box<str>);

impl Number {
    pub(super) fn from_literal(literal: &str) -> Self {
        Self(literal.into())
    }

    /// Whether it is written as Rust's integer types want it: no fraction, exponent or `-0`.
    pub(super) fn is_plain_integer(&self) -> bool {
        !self.0.contains(['.', 'e', 'E']) && &*self.0 != "-0"
    }

    pub(super) fn is_integer(&self) -> bool {
        self.is_plain_integer() || self.as_integer().is_some()
    }

    /// The value, if it is exactly a whole number, as `3`, `3.0` and `3e2` are.
    pub(super) fn as_integer(&self) -> Option<i128> {
        if let Ok(plain) = self.0.parse() {
            return Some(plain);
        }
        let (digits, exponent) = self.as_decimal()?;
        digits.checked_mul(10i128.checked_pow(exponent.try_into().ok()?)?)
    }

    /// The value as digits, with no zero at their end, times a power of ten.
    fn as_decimal(&self) -> Option<(i128, i64)> {
        let (mantissa, exponent) = self.0.split_once(['e', 'E']).unwrap_or((&self.0, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        let significant = digits.trim_end_matches('0');
        if matches!(significant, "" | "-") {
            return Some((0, 0));
        }
        let shift = (digits.len() - significant.len()) as i64 - fraction.len() as i64;
        Some((significant.parse().ok()?, i64::from(exponent.parse::<i32>().ok()?) + shift))
    }

    pub(super) fn as_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self.as_integer(), other.as_integer()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => self.as_f64().partial_cmp(&other.as_f64()).unwrap_or(Ordering::Equal),
        }
    }

    /// Works in decimal where it can: in binary, 0.3 is no multiple of 0.1.
    pub(super) fn is_multiple_of(&self, step: &Self) -> bool {
        let exactly = || {
            let ((a, a_exponent), (b, b_exponent)) = (self.as_decimal()?, step.as_decimal()?);
            let scale = |digits: i128, exponent: i64| {
                let zeros = (exponent - a_exponent.min(b_exponent)).try_into().ok()?;
                digits.checked_mul(10i128.checked_pow(zeros)?)
            };
            Some(scale(a, a_exponent)?.checked_rem(scale(b, b_exponent)?).unwrap_or(0) == 0)
        };
        exactly().unwrap_or_else(|| (self.as_f64() / step.as_f64()).fract() == 0.0)
    }

    fn identity(&self) -> Result<(i128, i64), &str> {
        self.as_decimal().ok_or(&self.0)
    }
}

impl From<i128> for Number {
    fn from(value: i128) -> Self {
        Self(value.to_string().into())
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
