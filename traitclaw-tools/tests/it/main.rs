//! The built-in tools, called through the gate.
