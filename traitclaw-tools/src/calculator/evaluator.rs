//! Exact arithmetic by fend, and floating point for the steps that it is too slow for.

use std::time::{Duration, Instant};

use super::CalculatorError;

const MAX_TIME: Duration = Duration::from_secs(2);
const ROUNDED: &str = "approx. ";

/// Works out one step at a time, and gives each result a name for later steps.
pub(super) struct Evaluator {
    context: fend_core::Context,
    deadline: Deadline,
    names: usize,
    used_floats: bool,
}

impl Evaluator {
    pub(super) fn new() -> Self {
        let deadline = Deadline(Instant::now() + MAX_TIME);
        Self { context: fend_core::Context::new(), deadline, names: 0, used_floats: false }
    }

    pub(super) fn name(&mut self, expression: &str) -> Result<String, CalculatorError> {
        self.names += 1;
        let name = format!("part{}", self.names);
        // Ending on a digit spares the writing out of a long value.
        self.run(&format!("{name} = {expression}; 0"))?;
        Ok(name)
    }

    pub(super) fn call(
        &mut self,
        function: &str,
        argument: &str,
    ) -> Result<String, CalculatorError> {
        let float: fn(f64) -> f64 = match function {
            "exp" => f64::exp,
            "sinh" => f64::sinh,
            "cosh" => f64::cosh,
            _ => return self.name(&format!("{function}({argument})")),
        };
        let value = float(self.float(argument)?);
        self.name_float(value)
    }

    /// Thirty years of daily interest is a modest number but a huge fraction, so it is rounded.
    pub(super) fn power(&mut self, base: &str, exponent: &str) -> Result<String, CalculatorError> {
        let (x, y) = (self.float(base)?, self.float(exponent)?);
        let is_whole = |number: f64| number.fract() == 0.0 || number.is_infinite();
        let is_simple_root = y.abs() < 8.0 && (is_whole(y * 4.0) || is_whole(y * 3.0));
        if is_simple_root || (is_whole(y) && (is_whole(x) || y.abs() <= 64.0)) {
            return self.name(&format!("{base} ^ ({exponent})"));
        }
        self.name_float(x.powf(y))
    }

    /// The value for a reader, with no more digits than are known.
    pub(super) fn show(&mut self, expression: &str) -> Result<String, CalculatorError> {
        let name = self.name(expression)?;
        let (float, text) = (self.float(&name)?, self.run(&name)?);
        let is_enough = match text.starts_with(ROUNDED) {
            _ if self.used_floats => false,
            false => true,
            // It has ten decimal places, which are too few for a small number and may be too many.
            true if float.abs() < 1.0 => false,
            true => {
                float.abs() < 1e4 || !self.run(&format!("{name} to fraction"))?.starts_with(ROUNDED)
            }
        };
        if is_enough {
            return Ok(text);
        }
        let rounded = format!("{float:.11e}").parse().ok().filter(|n: &f64| n.is_finite());
        Ok(format!("{ROUNDED}{}", rounded.ok_or(CalculatorError::TooLarge)?))
    }

    fn float(&mut self, expression: &str) -> Result<f64, CalculatorError> {
        let text = self.run(&format!("({expression}) to 20 sf"))?;
        text.trim_start_matches(ROUNDED).parse().or(Err(CalculatorError::NotReal))
    }

    fn name_float(&mut self, value: f64) -> Result<String, CalculatorError> {
        self.used_floats = true;
        match value {
            _ if value.is_nan() => Err(CalculatorError::NotReal),
            _ if value.is_infinite() => Err(CalculatorError::TooLarge),
            _ => self.name(&value.to_string()),
        }
    }

    fn run(&mut self, text: &str) -> Result<String, CalculatorError> {
        match fend_core::evaluate_with_interrupt(text, &mut self.context, &self.deadline) {
            Ok(result) => Ok(result.get_main_result().into()),
            Err(_) if Instant::now() >= self.deadline.0 => Err(CalculatorError::TooLarge),
            Err(message) => Err(CalculatorError::Evaluation(message)),
        }
    }
}

struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() >= self.0
    }
}
