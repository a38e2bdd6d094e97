//! Each file in `ui/` makes a mistake, and the `.stderr` beside it is all that the user is told.
//! Most also register the tool, to show that no further errors follow.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

#[test]
#[ignore = "needs Rust 1.95, whose wording the expected messages have"]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
