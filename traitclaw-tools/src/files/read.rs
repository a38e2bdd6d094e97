use std::fs::File;
use std::io::{BufReader, Read as _, Seek};
use std::ops::Range;

use traitclaw_core::{Access, Tool, ToolContext, ToolError, ToolExecute, ToolOutput, async_trait};

use super::seen::Version;
use super::window::Window;
use super::{MAX_WHOLE_BYTES, read_whole};
use crate::Clearance;
use crate::blocking::blocking;
use crate::format::notebook::{Notebook, Rendered};
use crate::format::text::{self, TextFile};
use crate::format::{MAX_IMAGE_BYTES, image_type, pdf};
use crate::rules::Use;
use crate::workspace::{FileError, Place, Scope};

const DEFAULT_LINES: u64 = 2000;

/// Read a file in the workspace. Text comes as numbered lines, 2000 at a time unless you set a
/// limit. It also shows PNG, JPEG and WebP images, the text of PDFs, and Jupyter notebooks with their
/// outputs. Read a file before you change it.
#[derive(Tool)]
#[tool(name = "Read", read_only)]
pub(crate) struct Read {
    /// The file's path, absolute or relative to the workspace
    file_path: String,
    /// The number of the first line to read, from 1
    offset: Option<u64>,
    /// How many lines to read
    limit: Option<u64>,
    #[tool(state)]
    scope: Scope,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Read {
    type Output = ToolOutput;

    fn access(&self) -> Access {
        self.scope.access(&self.file_path, Use::Read, &self.cx)
    }

    async fn execute(&self) -> Result<ToolOutput, ToolError> {
        let place = self.scope.place(&self.file_path)?;
        let first = self.offset.unwrap_or(1).max(1);
        let lines = match self.limit.unwrap_or(DEFAULT_LINES) {
            0 => return Err("`limit` must be at least 1.".into()),
            limit => first..first.saturating_add(limit),
        };
        blocking(&self.cx, move |cx| {
            let file = place.open().map_err(|error| with_suggestion(error, &place, cx))?;
            // Taken first, so that a change during the read counts as a change after it.
            let version = Version::of(&file).map_err(|cause| place.failed(cause))?;
            let output = show(&place, &file, lines, cx)?;
            version.record(&place, cx)?;
            Ok(output)
        })
        .await
    }
}

fn with_suggestion(mut error: FileError, place: &Place, cx: &ToolContext) -> FileError {
    if let FileError::Missing { hint, .. } = &mut error {
        let rules = place.workspace().path_rules(cx);
        if let Some(other) = place.lookalike(|path| rules.read(path) != Clearance::Denied) {
            *hint = format!("Did you mean {other}?");
        }
    }
    error
}

fn show(
    place: &Place,
    mut file: &File,
    lines: Range<u64>,
    cx: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    let failed = |cause| place.failed(cause);
    let mut start = Vec::new();
    file.rewind().and_then(|()| file.take(16).read_to_end(&mut start)).map_err(failed)?;
    if let Some(media_type) = image_type(&start) {
        return Ok(ToolOutput::image(media_type, read_whole(place, file, MAX_IMAGE_BYTES)?));
    }
    if pdf::is_pdf(&start) {
        let text = pdf::text(&read_whole(place, file, pdf::MAX_BYTES)?)?;
        return Ok(Window::of(text.as_bytes(), lines, cx)?.text.into());
    }
    let is_notebook =
        place.absolute().extension().is_some_and(|end| end.eq_ignore_ascii_case("ipynb"));
    let note = match is_notebook.then(|| render_notebook(place, file)) {
        None => String::new(),
        // Its text is shown, so that it can be mended.
        Some(Err(cause)) => format!("[This cannot be shown as a notebook: {cause}]\n"),
        Some(Ok(Rendered { text, images, .. })) => {
            let window = Window::of(text.as_bytes(), lines, cx)?;
            let images = images.into_iter().filter(|(line, _)| window.shown.contains(line));
            return Ok(images.map(|(_, image)| image).fold(window.text.into(), ToolOutput::with));
        }
    };
    file.rewind().map_err(failed)?;
    let text = text::reader(file).map_err(failed)?;
    let text = text.ok_or_else(|| FileError::Binary(place.to_string()))?;
    let text = BufReader::with_capacity(64 << 10, text);
    Ok((note + &Window::of(text, lines, cx).map_err(failed)?.text).into())
}

fn render_notebook(place: &Place, file: &File) -> Result<Rendered, ToolError> {
    let file = TextFile::decode(read_whole(place, file, MAX_WHOLE_BYTES)?).ok_or("it is binary")?;
    match Notebook::parse(&file.text)? {
        (_, cells) if cells.is_empty() => Err("it has no cells".into()),
        (_, cells) => Ok(Rendered::of(&cells)),
    }
}
