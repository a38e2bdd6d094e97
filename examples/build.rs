//! Makes a module of each page of the book, so that rustdoc tests the code in all of them.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let (book, readme) = (root.join("book/src"), root.join("README.md"));
    println!("cargo::rerun-if-changed={}", book.display());

    let mut pages =
        fs::read_dir(book)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    // That page needs the Temporal SDK, so its own crate tests it.
    pages.retain(|page| !page.ends_with("temporal.md"));
    pages.push(readme);
    let mut modules = String::new();
    for page in pages {
        let name =
            page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
        writeln!(modules, "#[doc = include_str!({page:?})]\nmod page_{name} {{}}")?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("pages.rs"), modules)?)
}
