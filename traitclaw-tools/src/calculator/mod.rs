mod evaluator;
mod steps;

use traitclaw_core::{Tool, ToolContext, ToolError, ToolExecute, async_trait};

use crate::blocking::{blocking, on_deep_stack};

const MAX_BYTES: usize = 2000;
const MAX_DEPTH: usize = 100;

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
    #[error("The numbers are too large to work out.")]
    TooLarge,
    #[error("The result is not a real number.")]
    NotReal,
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
    #[error("`{0}` is not known. Use numbers, + - * / ^ % ! ( ), pi, e and {names}.", names = steps::FUNCTIONS.join(", "))]
    Unknown(String),
    #[error("The expression cannot be evaluated: {0}.")]
    Evaluation(String),
}

#[async_trait]
impl ToolExecute for Calculator {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let expression = self.expression.trim().trim_end_matches('=');
        let expression = match expression.len() {
            0 => Err(CalculatorError::Blank),
            1..=MAX_BYTES => Ok(expression.to_lowercase()),
            _ => Err(CalculatorError::TooLong),
        }?;
        blocking(&self.cx, move |_| Ok(on_deep_stack(|| steps::calculate(&expression))??)).await
    }
}
