use super::writer::Writer;

/// A bound, in a form that a `const fn` can print.
#[derive(Clone, Copy)]
pub struct Bound {
    digits: i128,
    /// How many of the digits follow the point.
    scale: u32,
}

impl Bound {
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
