//! The derives of TraitClaw. Use them through `traitclaw` or `traitclaw-core`.
//!
//! Each macro parses its input into a model, recording every mistake, and then expands whatever
//! it understood. So one build shows all the mistakes, and uses of the type add no more.

mod check;
mod errors;
mod expand;
mod function;
mod json;
mod model;
mod parse;
mod runtime;

use errors::Errors;
use model::{Item, Role};
use proc_macro::TokenStream;
use syn::{DeriveInput, ItemFn, parse_macro_input};

/// Makes a tool of a struct or enum whose fields are the arguments of one call.
///
/// The type's doc comment describes the tool, and each field's its argument. Implement
/// `ToolExecute` to say what a call does, and register the tool by its bare name. The schema is the
/// constant `SCHEMA`.
///
/// ```
/// use traitclaw::{StaticRegistry, Tool, ToolError, ToolExecute, async_trait};
///
/// /// Counts the words in a text.
/// #[derive(Tool)]
/// #[tool(read_only)]
/// struct CountWords {
///     /// The text to count
///     text: String,
/// }
///
/// #[async_trait]
/// impl ToolExecute for CountWords {
///     type Output = usize;
///
///     async fn execute(&self) -> Result<usize, ToolError> {
///         Ok(self.text.split_whitespace().count())
///     }
/// }
///
/// let tools = StaticRegistry::new().tool(CountWords);
/// assert!(CountWords::SCHEMA.contains("The text to count"));
/// ```
///
/// | On the type: `#[tool(..)]` | Meaning |
/// |---|---|
/// | `name = "..."` | Instead of the type's name in snake case |
/// | `description = "..."` | Instead of the doc comment |
/// | `read_only` | Changes nothing; implies `permission = "read-only"`, `concurrent`, `idempotent` |
/// | `permission = "..."` | `read-only`, `workspace-write` (the default) or `full-access` |
/// | `approval` | Every call needs approval |
/// | `timeout = 30` | Seconds, or a string such as `"500ms"` or `"2m"` |
/// | `concurrent` | May run beside other calls of the same turn |
/// | `idempotent` | May be run again after a crash |
/// | `crate = path` | Where to find `traitclaw`, if it is not a direct dependency |
///
/// | On a field | Meaning |
/// |---|---|
/// | `#[tool(state)]` | Supplied with `Name.with(value)`, hidden from the model |
/// | `#[tool(context)]` | The call's `ToolContext` |
/// | `#[serde(..)]` | As in serde, in both the schema and the decoder |
/// | `#[schemars(..)]` | `range`, `length`, `regex`, `inner`, `example`, `description`, `with` |
#[proc_macro_derive(Tool, attributes(tool, serde, schemars))]
pub fn derive_tool(input: TokenStream) -> TokenStream {
    derive(parse_macro_input!(input), Role::Tool)
}

/// Gives a struct or enum a schema, so that it can be the type of a tool's field.
///
/// Derive `Deserialize` beside it. Doc comments, `#[serde(..)]` and `#[schemars(..)]` mean what
/// they mean under `#[derive(Tool)]`.
#[proc_macro_derive(Param, attributes(tool, serde, schemars))]
pub fn derive_param(input: TokenStream) -> TokenStream {
    derive(parse_macro_input!(input), Role::Param)
}

/// Makes a tool of a function. For `fn get_weather` the tool is registered as `GetWeather`.
///
/// It takes the options of `#[tool(..)]`, and its parameters take doc comments and the attributes
/// of a tool's fields. A function that is not `async` runs on a thread for blocking work.
///
/// ```
/// /// Counts the words in a text.
/// #[traitclaw::tool_fn(read_only)]
/// fn count_words(
///     /// The text to count
///     text: &str,
/// ) -> usize {
///     text.split_whitespace().count()
/// }
///
/// let tools = traitclaw::StaticRegistry::new().tool(CountWords);
/// ```
#[proc_macro_attribute]
pub fn tool_fn(options: TokenStream, function: TokenStream) -> TokenStream {
    match syn::parse::<ItemFn>(function.clone()) {
        Ok(function) => function::expand(options.into(), function).into(),
        Err(_) => {
            let mut errors = Errors::default();
            errors.at_macro("`#[tool_fn]` goes on a function; on a type, use `#[derive(Tool)]`");
            errors.before(function.into()).into()
        }
    }
}

fn derive(mut input: DeriveInput, role: Role) -> TokenStream {
    let mut errors = Errors::default();
    serde_derive_internals::replace_receiver(&mut input);
    let code = match Item::parse(&input, role, &mut errors) {
        Some(mut item) => {
            check::all(&mut item, &mut errors);
            match role {
                Role::Tool => expand::tool(&item),
                Role::Param => expand::param(&item),
            }
        }
        None => expand::stand_in(&input, role),
    };
    errors.before(code).into()
}
