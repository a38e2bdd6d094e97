//! The tests of the core crate, by behaviour.

mod derive;
mod schema;
