//! The derives of TraitClaw.
