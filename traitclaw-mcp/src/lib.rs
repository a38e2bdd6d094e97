//! The MCP client and server of TraitClaw.
