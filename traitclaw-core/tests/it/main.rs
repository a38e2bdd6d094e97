//! The tests of the core crate, by behaviour.

mod schema;
