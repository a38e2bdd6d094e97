//! Agents on a real Temporal server, whose command `TRAITCLAW_TEST_TEMPORAL` names.

mod approvals;
mod crashes;
mod history;
mod replay;
mod steps;
mod support;
mod waiting;
