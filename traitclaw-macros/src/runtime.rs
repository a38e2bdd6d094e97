//! Finds the name under which the crate being compiled knows `traitclaw-core` or `traitclaw`.
//!
//! The compiler's own `--extern` arguments are the exact answer: they reflect renames, features,
//! targets and dev-dependencies, which a manifest alone does not.

use std::path::Path;
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub(crate) fn path() -> TokenStream {
    let name = format_ident!("{}", from_arguments(&arguments()).unwrap_or_else(from_manifest));
    quote!(::#name)
}

fn arguments() -> Vec<String> {
    let arguments = env::args_os().filter_map(|argument| argument.into_string().ok());
    arguments
        .flat_map(|argument| match argument.strip_prefix('@').map(fs::read_to_string) {
            Some(Ok(file)) => file.lines().map(String::from).collect(),
            _ => vec![argument],
        })
        .collect()
}

fn from_arguments(arguments: &[String]) -> Option<String> {
    arguments.iter().find_map(|argument| {
        let (name, file) = argument.trim_start_matches("--extern=").split_once('=')?;
        let library = Path::new(file).file_stem()?.to_str()?.split('-').next()?;
        let name = name.rsplit(':').next()?;
        matches!(library, "libtraitclaw_core" | "libtraitclaw").then(|| name.to_owned())
    })
}

/// For editors, which expand macros outside the compiler, and for `traitclaw-core` itself.
fn from_manifest() -> String {
    let folder = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let manifest = fs::read_to_string(Path::new(&folder).join("Cargo.toml")).unwrap_or_default();
    if manifest.contains("traitclaw-core") { "traitclaw_core" } else { "traitclaw" }.to_owned()
}

#[cfg(test)]
mod tests {
    fn name(line: &str) -> Option<String> {
        super::from_arguments(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn finds_either_crate_under_any_name() {
        assert_eq!(name("--extern claw=/t/libtraitclaw-1f.rlib").unwrap(), "claw");
        assert_eq!(name("--extern=priv:base=/t/libtraitclaw_core-1f.rmeta").unwrap(), "base");
        assert_eq!(name("--extern traitclaw_mcp=/t/libtraitclaw_mcp-1f.rlib -C opt-level=3"), None);
    }
}
