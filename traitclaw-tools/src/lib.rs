//! The built-in tools of TraitClaw, the workspace guard and the sandbox.
