//! Splits an expression into steps in the plain part of fend's language.
//!
//! That language also has units, dice and recursive functions, reads `ln(2)^2` as `ln(2^2)`, and
//! takes time exponential in the depth of parentheses. So only arithmetic is let through, and each
//! group, call or power is a step of its own.

use super::evaluator::Evaluator;
use super::{CalculatorError, MAX_DEPTH};

pub(super) const FUNCTIONS: &[&str] = &[
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh", "exp",
    "floor", "ln", "log", "log10", "log2", "round", "sin", "sinh", "sqrt", "tan", "tanh",
];

struct Steps {
    evaluator: Evaluator,
    /// The words of the innermost open group.
    words: Vec<String>,
    ends_in_value: bool,
    /// For each open group, its function and the words before it.
    outer: Vec<(String, Vec<String>)>,
}

pub(super) fn calculate(expression: &str) -> Result<String, CalculatorError> {
    let evaluator = Evaluator::new();
    let mut steps = Steps { evaluator, words: Vec::new(), ends_in_value: false, outer: Vec::new() };
    let (mut rest, mut previous) = (expression.trim(), "");
    while let Some(first) = rest.chars().next() {
        let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let length = match first {
            _ if is_number(rest) => number_length(rest)?,
            'a'..='z' => span(rest, |c| c.is_ascii_alphanumeric()),
            _ if rest.starts_with("**") || rest.starts_with("//") => 2,
            _ => first.len_utf8(),
        };
        let is_spaced =
            expression.trim().strip_suffix(rest).is_some_and(|done| done.ends_with(' '));
        let word = &rest[..length];
        rest = rest[length..].trim_start();
        match word {
            _ if is_number(word) && is_number(previous) => {
                return Err(CalculatorError::MissingOperator);
            }
            _ if word.starts_with("0x") => steps.value(format!("({word} to decimal)")),
            _ if is_number(word) => steps.value(word.replace([',', '_'], "")),
            "pi" | "π" | "tau" | "e" => steps.value(word.into()),
            "+" | "-" => steps.sign(word),
            "−" => steps.sign("-"),
            "*" | "×" | "of" => steps.operator("*")?,
            "x" if is_spaced && rest.starts_with(|c: char| c.is_ascii_digit()) => {
                steps.operator("*")?
            }
            "/" | "÷" => steps.operator("/")?,
            "^" | "**" => steps.operator("^")?,
            "mod" => steps.operator("mod")?,
            "%" if starts_operand(rest) || (is_spaced && rest.starts_with('-')) => {
                steps.operator("mod")?
            }
            "%" => steps.suffix("/ 100")?,
            "°" | "deg" | "degrees" => steps.suffix("* pi / 180")?,
            "!" if previous != "!" => steps.suffix("!")?,
            "(" => steps.open("")?,
            ")" => steps.close()?,
            "," => return Err(CalculatorError::Comma),
            _ if FUNCTIONS.contains(&word) => {
                let bare = || CalculatorError::BareFunction(word.into());
                rest = rest.strip_prefix('(').ok_or_else(bare)?.trim_start();
                steps.open(word)?;
            }
            _ => return Err(CalculatorError::Unknown(word.into())),
        }
        previous = word;
    }
    if !steps.outer.is_empty() {
        return Err(CalculatorError::Unbalanced);
    }
    let last = steps.end_group(Vec::new())?;
    steps.evaluator.show(&last)
}

impl Steps {
    fn value(&mut self, word: String) {
        self.multiply_if_adjacent();
        self.words.push(word);
        self.ends_in_value = true;
    }

    fn sign(&mut self, sign: &str) {
        self.words.push(sign.into());
        self.ends_in_value = false;
    }

    fn operator(&mut self, operator: &str) -> Result<(), CalculatorError> {
        self.need_value().map(|()| self.sign(operator))
    }

    /// Applies `operation` to the last value alone.
    fn suffix(&mut self, operation: &str) -> Result<(), CalculatorError> {
        self.need_value()?;
        let value = self.words.pop().unwrap_or_default();
        self.words.push(self.evaluator.name(&format!("{value} {operation}"))?);
        Ok(())
    }

    fn open(&mut self, function: &str) -> Result<(), CalculatorError> {
        self.multiply_if_adjacent();
        self.outer.push((function.into(), std::mem::take(&mut self.words)));
        if self.outer.len() > MAX_DEPTH { Err(CalculatorError::TooDeep) } else { Ok(()) }
    }

    fn close(&mut self) -> Result<(), CalculatorError> {
        let (function, before) = self.outer.pop().ok_or(CalculatorError::Unbalanced)?;
        let inside = self.end_group(before)?;
        self.words.push(self.evaluator.call(&function, &inside)?);
        Ok(())
    }

    /// The text of the innermost group, whose place the words `before` it take.
    fn end_group(&mut self, before: Vec<String>) -> Result<String, CalculatorError> {
        self.need_value()?;
        while let Some(at) = self.words.iter().rposition(|word| word == "^") {
            let signs = self.words[at + 1..].iter().take_while(|word| *word == "-" || *word == "+");
            let after = self.words.split_off(at + 2 + signs.count());
            let power = self.words.split_off(at - 1);
            self.words.push(self.evaluator.power(&power[0], &power[2..].join(" "))?);
            self.words.extend(after);
        }
        Ok(std::mem::replace(&mut self.words, before).join(" "))
    }

    fn multiply_if_adjacent(&mut self) {
        if self.ends_in_value {
            self.sign("*");
        }
    }

    fn need_value(&self) -> Result<(), CalculatorError> {
        if self.ends_in_value { Ok(()) } else { Err(CalculatorError::MissingOperand) }
    }
}

/// Tells the remainder in `17 % 5` from the percentage in `15% of 80`.
fn starts_operand(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || "(.".contains(c))
        && !["of", "mod"].iter().any(|operator| text.starts_with(operator))
}

/// The length of the number that `text` starts with, such as `1,024.5e-3`.
fn number_length(text: &str) -> Result<usize, CalculatorError> {
    if let Some(digits) = text.strip_prefix("0x") {
        return Ok(2 + span(digits, |c| c.is_ascii_hexdigit()));
    }
    let mantissa = &text[..span(text, |c| c.is_ascii_digit() || ".,_".contains(c))];
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_grouped = |(first, rest): (&str, &str)| {
        first.len() <= 3 && !first.starts_with('0') && rest.split(',').all(|group| group.len() == 3)
    };
    if fraction.contains(',') || !whole.split_once(',').is_none_or(is_grouped) {
        return Err(CalculatorError::Comma);
    }
    if fraction.contains('.') {
        return Err(CalculatorError::Unknown(mantissa.into()));
    }
    let digits = text[mantissa.len()..].strip_prefix('e');
    match digits.map(|exponent| exponent.strip_prefix(['+', '-']).unwrap_or(exponent)) {
        Some(digits) if digits.starts_with(|c: char| c.is_ascii_digit()) => {
            Ok(text.len() - digits.len() + span(digits, |c| c.is_ascii_digit()))
        }
        _ => Ok(mantissa.len()),
    }
}

fn span(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}
