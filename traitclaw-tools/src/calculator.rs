use std::time::{Duration, Instant};

use async_trait::async_trait;
use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute};

use crate::blocking::{blocking, on_deep_stack};

const MAX_BYTES: usize = 2000;
const MAX_DEPTH: usize = 32;
const MAX_TIME: Duration = Duration::from_secs(2);

/// The evaluator also knows units, dice and recursive functions. Only arithmetic gets through, so
/// that a stray letter is an error and not a unit.
const NAMES: &[&str] = &[
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh",
    "degrees", "e", "exp", "floor", "ln", "log", "log10", "log2", "mod", "of", "pi", "round",
    "sin", "sinh", "sqrt", "tan", "tanh", "tau",
];

/// Evaluate an arithmetic expression exactly.
#[derive(Tool)]
#[tool(name = "calculator", read_only)]
pub struct Calculator {
    /// The expression, such as (12 + 3.5) * 2^8 / sqrt(16)
    expression: String,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Debug, thiserror::Error)]
enum CalculatorError {
    #[error("The expression is blank.")]
    Blank,
    #[error("The expression is longer than {MAX_BYTES} bytes. Work it out in parts.")]
    TooLong,
    #[error("The expression is nested more than {MAX_DEPTH} deep. Work it out in parts.")]
    TooDeep,
    #[error("The parentheses do not match.")]
    Unbalanced,
    #[error("The numbers are too large to work out within {MAX_TIME:?}.")]
    TooLarge,
    #[error(
        "A comma may only separate thousands. Write decimals with a point, and give each function one argument."
    )]
    Comma,
    #[error("Two numbers have no operator between them.")]
    MissingOperator,
    #[error("`{0}` is not known. Use numbers, + - * / ^ % ! ( ) and {names}.", names = NAMES.join(", "))]
    Unknown(String),
    #[error("The expression cannot be evaluated: {0}.")]
    Evaluation(String),
}

#[async_trait]
impl ToolExecute for Calculator {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let expression = self.expression.trim().trim_end_matches('=').to_lowercase();
        let expression = expression.replace(char::is_whitespace, " ");
        check(&expression)?;
        blocking(&self.cx, move |_| Ok(on_deep_stack(|| evaluate(&expression))??)).await
    }
}

fn check(expression: &str) -> Result<(), CalculatorError> {
    if expression.is_empty() {
        return Err(CalculatorError::Blank);
    }
    if expression.len() > MAX_BYTES {
        return Err(CalculatorError::TooLong);
    }
    let (mut rest, mut depth, mut after_number) = (expression, 0usize, false);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '0'..='9' | '.' if after_number => return Err(CalculatorError::MissingOperator),
            '0'..='9' | '.' => length = number_length(rest)?,
            'a'..='z' => {
                length = span(rest, |c| c.is_ascii_alphanumeric());
                if !NAMES.contains(&&rest[..length]) {
                    return Err(CalculatorError::Unknown(rest[..length].into()));
                }
            }
            '(' if depth == MAX_DEPTH => return Err(CalculatorError::TooDeep),
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or(CalculatorError::Unbalanced)?,
            ',' => return Err(CalculatorError::Comma),
            '/' if rest.starts_with("//") => return Err(CalculatorError::Unknown("//".into())),
            _ if " +-*/^%!×÷−π°".contains(first) => {}
            _ => return Err(CalculatorError::Unknown(first.into())),
        }
        after_number = matches!(first, '0'..='9' | '.') || (after_number && first == ' ');
        rest = &rest[length..];
    }
    if depth == 0 { Ok(()) } else { Err(CalculatorError::Unbalanced) }
}

/// The length of the number that `text` starts with, such as `1,024.5e-3`.
fn number_length(text: &str) -> Result<usize, CalculatorError> {
    let mantissa = &text[..span(text, |c| c.is_ascii_digit() || ".,_".contains(c))];
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_grouped = |(first, rest): (&str, &str)| {
        first.len() <= 3 && !first.starts_with('0') && rest.split(',').all(|group| group.len() == 3)
    };
    if fraction.contains(',') || !whole.split_once(',').is_none_or(is_grouped) {
        return Err(CalculatorError::Comma);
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

/// The expression as a row of assignments, one for each pair of parentheses. The evaluator's parser
/// takes time exponential in the depth, and cannot be interrupted.
fn flatten(expression: &str) -> String {
    let (mut script, mut current, mut outer) = (String::new(), String::new(), Vec::new());
    for (at, symbol) in expression.char_indices() {
        match symbol {
            '(' => outer.push(std::mem::take(&mut current)),
            ')' => {
                script += &format!("part{at} = {current}; ");
                current = format!("{}(part{at})", outer.pop().unwrap_or_default());
            }
            _ => current.push(symbol),
        }
    }
    script + &current
}

fn evaluate(expression: &str) -> Result<String, CalculatorError> {
    let expression = &flatten(expression);
    let deadline = Deadline(Instant::now() + MAX_TIME);
    match fend_core::evaluate_with_interrupt(expression, &mut fend_core::Context::new(), &deadline)
    {
        Ok(result) => Ok(result.get_main_result().into()),
        Err(_) if Instant::now() >= deadline.0 => Err(CalculatorError::TooLarge),
        Err(message) => Err(CalculatorError::Evaluation(message)),
    }
}

struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() >= self.0
    }
}
