mod script;

use std::time::{Duration, Instant};

use async_trait::async_trait;
use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute};

use crate::blocking::{blocking, on_deep_stack};

const MAX_BYTES: usize = 2000;
const MAX_DEPTH: usize = 100;
const MAX_TIME: Duration = Duration::from_secs(2);

/// Evaluate an arithmetic expression exactly.
#[derive(Tool)]
#[tool(name = "calculator", read_only)]
pub struct Calculator {
    /// The arithmetic expression to evaluate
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
    #[error("An operator or a pair of parentheses lacks a number.")]
    MissingOperand,
    #[error("`{0}` needs its argument in parentheses.")]
    BareFunction(String),
    #[error("`{0}` is not known. Use numbers, + - * / ^ % ! ( ), pi, e and {names}.", names = script::FUNCTIONS.join(", "))]
    Unknown(String),
    #[error("The expression cannot be evaluated: {0}.")]
    Evaluation(String),
}

#[async_trait]
impl ToolExecute for Calculator {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let expression = self.expression.trim().trim_end_matches('=');
        let script = match expression.len() {
            0 => Err(CalculatorError::Blank),
            1..=MAX_BYTES => script::from_expression(&expression.to_lowercase()),
            _ => Err(CalculatorError::TooLong),
        }?;
        blocking(&self.cx, move |_| Ok(on_deep_stack(|| evaluate(&script))??)).await
    }
}

fn evaluate(script: &str) -> Result<String, CalculatorError> {
    let deadline = Deadline(Instant::now() + MAX_TIME);
    let mut context = fend_core::Context::new();
    let mut run = |text| match fend_core::evaluate_with_interrupt(text, &mut context, &deadline) {
        Ok(result) => Ok(result.get_main_result().to_owned()),
        Err(_) if Instant::now() >= deadline.0 => Err(CalculatorError::TooLarge),
        Err(message) => Err(CalculatorError::Evaluation(message)),
    };
    let value = run(script)?;
    // Ten decimal places say little of a small number.
    let is_small =
        value.strip_prefix("approx. ").is_some_and(|n| n.trim_start_matches('-').starts_with('0'));
    if is_small { run("ans to 10 sf") } else { Ok(value) }
}

struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() >= self.0
    }
}
