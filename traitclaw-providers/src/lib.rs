//! Models for TraitClaw: the providers' wire protocols, and an embedded model.
