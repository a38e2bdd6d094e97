//! `SKILL.md`: YAML front matter between two `---` lines, then the instructions.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use yaml_rust2::parser::{Event, Parser};

use crate::format::text;

const MAX_BYTES: u64 = 1 << 20;
const MAX_FRONT_MATTER_BYTES: usize = 16 << 10;

/// Why a skill's file cannot be used.
#[derive(Debug, thiserror::Error)]
pub(super) enum SkillError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a text file")]
    NotText,
    #[error("it is over the limit of 1 MiB")]
    TooLarge,
    #[error("it must start with front matter of at most 16 KiB, between two `---` lines")]
    NoFrontMatter,
    #[error("line {line}: {message}; put a value that has `: ` or `#` in quotes")]
    Yaml { line: usize, message: String },
    #[error("its front matter has no `description`")]
    NoDescription,
    #[error("its name must be 1 to 64 letters, digits, `-` or `_`")]
    BadName,
    #[error("it is a link that leads out of the workspace")]
    LeadsOutside,
}

pub(super) struct SkillFile {
    /// The front matter's plain values, by their keys in lower case with `-`.
    pub(super) fields: HashMap<String, String>,
    pub(super) body: String,
}

pub(super) fn read_text(path: &Path) -> Result<String, SkillError> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(SkillError::NotText);
    } else if metadata.len() > MAX_BYTES {
        return Err(SkillError::TooLarge);
    }
    let text = text::read_all(File::open(path)?.take(MAX_BYTES))?;
    Ok(text.ok_or(SkillError::NotText)?.replace("\r\n", "\n"))
}

impl SkillFile {
    pub(super) fn read(path: &Path) -> Result<Self, SkillError> {
        let text = read_text(path)?;
        let mut lines = text.lines();
        let is_fence = |line: &str| line.trim_end() == "---";
        let opening = lines.by_ref().enumerate().find(|(_, line)| !line.trim().is_empty());
        let (above, _) =
            opening.filter(|(_, line)| is_fence(line)).ok_or(SkillError::NoFrontMatter)?;
        let lines: Vec<_> = lines.collect();
        let end = lines.iter().position(|line| is_fence(line)).ok_or(SkillError::NoFrontMatter)?;
        // Text that was copied from a web page has no-break spaces, which YAML takes for letters.
        let front = lines[..end].join("\n").replace('\u{a0}', " ");
        if front.len() > MAX_FRONT_MATTER_BYTES {
            return Err(SkillError::NoFrontMatter);
        }
        let fields = plain_fields(&front).map_err(|error| SkillError::Yaml {
            line: above + 1 + error.marker().line(),
            message: error.info().into(),
        })?;
        Ok(Self { fields, body: lines[end + 1..].join("\n").trim().into() })
    }
}

/// Read as events, so that no alias is expanded and no nesting is built.
fn plain_fields(yaml: &str) -> Result<HashMap<String, String>, yaml_rust2::ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let (mut depth, mut entries) = (0, Vec::new());
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => break,
            Event::Scalar(text, ..) if depth == 1 => entries.push(Some(text)),
            Event::Alias(_) if depth == 1 => entries.push(None),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                entries.extend((depth == 1).then_some(None));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    let field = |[key, value]: &[Option<String>; 2]| {
        let value = value.as_ref()?.split_whitespace().collect::<Vec<_>>().join(" ");
        Some((key.as_ref()?.to_lowercase().replace('_', "-"), value))
    };
    let fields = entries.as_chunks().0.iter().filter_map(field);
    Ok(fields.filter(|(_, value)| !value.is_empty()).collect())
}
