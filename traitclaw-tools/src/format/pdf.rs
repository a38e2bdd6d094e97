//! The text of a PDF, within bounds of time, memory and depth.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use lopdf::content::Content;
use lopdf::{Dictionary, Document, Encoding, LoadOptions, Object, ObjectId, Stream};
use traitclaw_core::ToolError;

use crate::blocking::on_deep_stack;

pub(crate) const MAX_BYTES: u64 = 64 << 20;
const MAX_STREAM_BYTES: usize = 8 << 20;
const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_FORM_DEPTH: usize = 8;
const MAX_FORMS_IN_PAGE: usize = 20_000;
const MAX_TIME: Duration = Duration::from_secs(20);
/// How many values the parsed document may hold, which bounds its memory.
const MAX_VALUES: usize = 4_000_000;

/// A gap between glyphs that counts as a space, in thousandths of the font's size.
const WORD_GAP: f32 = 150.0;

#[derive(Debug, thiserror::Error)]
enum PdfError {
    #[error("The PDF cannot be read: {0}.")]
    Broken(String),
    #[error("The PDF needs a password.")]
    Locked,
    #[error("The PDF is too large or too complex to read.")]
    TooComplex,
    #[error("The PDF has parts that are nested more than {MAX_FORM_DEPTH} deep, and are not read.")]
    TooDeep,
    #[error("The PDF has no text that can be extracted. It may be a scan.")]
    NoText,
}

impl From<lopdf::Error> for PdfError {
    fn from(error: lopdf::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

thread_local! {
    /// What loading may still use. The loader's filter is a plain function, with no state of its own.
    static BUDGET: Cell<Option<(usize, Instant)>> = const { Cell::new(None) };
}

pub(crate) fn is_pdf(start: &[u8]) -> bool {
    start.starts_with(b"%PDF-")
}

/// The text of every page, each under a heading.
pub(crate) fn text(bytes: &[u8]) -> Result<String, ToolError> {
    Ok(on_deep_stack(|| extract(bytes))??)
}

fn extract(bytes: &[u8]) -> Result<String, PdfError> {
    let deadline = Instant::now() + MAX_TIME;
    BUDGET.set(Some((MAX_VALUES, deadline)));
    let options = LoadOptions {
        max_decompressed_size: Some(MAX_STREAM_BYTES),
        filter: Some(keep_within_budget),
        ..LoadOptions::default()
    };
    let document = Document::load_mem_with_options(bytes, options);
    BUDGET.get().ok_or(PdfError::TooComplex)?;
    let document = document?;
    if document.is_encrypted() {
        return Err(PdfError::Locked);
    }
    let mut reader = PageReader {
        document: &document,
        text: String::new(),
        run_length: 0,
        forms_in_page: 0,
        is_too_deep: false,
        deadline,
    };
    let (mut has_text, mut problem) = (false, PdfError::NoText);
    for (index, page) in document.page_iter().enumerate() {
        reader.text += &format!("--- page {} ---\n", index + 1);
        let start = reader.text.len();
        let outcome = reader.check_bounds().and_then(|()| reader.page(page));
        let is_blank = reader.text[start..].trim().is_empty();
        has_text |= !is_blank;
        reader.separate('\n');
        if reader.is_too_deep {
            reader.text += &format!("[{}]\n", PdfError::TooDeep);
            problem = PdfError::TooDeep;
        }
        match outcome {
            Ok(()) if is_blank => reader.text += "[This page has no text. It may be a scan.]\n",
            Ok(()) => {}
            Err(PdfError::TooComplex) => return Err(PdfError::TooComplex),
            Err(error) => {
                reader.text += "[The rest of this page cannot be read.]\n";
                problem = error;
            }
        }
    }
    if has_text { Ok(reader.text) } else { Err(problem) }
}

fn keep_within_budget(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    let (values, deadline) = BUDGET.take()?;
    let left = values.checked_sub(count_values(object)).filter(|_| Instant::now() < deadline)?;
    BUDGET.set(Some((left, deadline)));
    Some((id, object.clone()))
}

fn count_values(object: &Object) -> usize {
    1 + match object {
        Object::Array(items) => items.iter().map(count_values).sum(),
        Object::Dictionary(entries) => entries.iter().map(|(_, value)| count_values(value)).sum(),
        Object::String(bytes, _) | Object::Name(bytes) => bytes.len() / 64,
        _ => 0,
    }
}

/// Follows the text operators itself, since the library's own extraction runs lines together and
/// skips forms.
struct PageReader<'d> {
    document: &'d Document,
    text: String,
    /// How many characters the last operator showed.
    run_length: usize,
    forms_in_page: usize,
    /// Whether a form of this page was left out for its depth.
    is_too_deep: bool,
    deadline: Instant,
}

impl<'d> PageReader<'d> {
    fn page(&mut self, page: ObjectId) -> Result<(), PdfError> {
        (self.forms_in_page, self.is_too_deep) = (0, false);
        let (own, inherited) = self.document.get_page_resources(page)?;
        let inherited =
            inherited.into_iter().filter_map(|id| self.document.get_dictionary(id).ok());
        let resources: Vec<_> = own.into_iter().chain(inherited).collect();
        let content = self.document.get_page_content_with_limit(page, MAX_STREAM_BYTES)?;
        self.content(&content, &resources, 0)?;
        // What is filled into a field, or stamped on the page, is a form beside its content.
        for annotation in self.document.get_page_annotations(page)? {
            let looks = self.document.get_dict_in_dict(annotation, b"AP");
            if let Ok(Object::Stream(form)) = looks.and_then(|l| l.get_deref(b"N", self.document)) {
                self.form(form, &resources, 0)?;
            }
        }
        Ok(())
    }

    fn content(
        &mut self,
        content: &[u8],
        resources: &[&'d Dictionary],
        depth: usize,
    ) -> Result<(), PdfError> {
        let mut encodings = HashMap::new();
        let mut font: &[u8] = &[];
        // The height of the line being set, and of the last one that had text.
        let (mut height, mut shown_at) = (0.0, None);
        for operation in &Content::decode(content)?.operations {
            self.check_bounds()?;
            let operands = &operation.operands[..];
            let number =
                |at: usize| operands.get(at).and_then(|n| n.as_float().ok()).unwrap_or(0.0);
            let name = operands.first().and_then(|name| name.as_name().ok()).unwrap_or_default();
            match operation.operator.as_str() {
                "BT" => height = 0.0,
                "Td" | "TD" => height += number(1),
                "Tm" => height = number(5),
                "T*" | "'" | "\"" => self.separate('\n'),
                "Tf" => font = name,
                "Do" => {
                    if let Some(Object::Stream(form)) = self.resource(resources, b"XObject", name) {
                        self.form(form, resources, depth)?;
                    }
                }
                _ => {}
            }
            match operation.operator.as_str() {
                // Some writers place each glyph by itself, and then they also write the spaces.
                "Td" | "TD" | "Tm" if self.run_length > 1 => self.separate(' '),
                "Tj" | "TJ" | "'" | "\"" => {
                    if shown_at.replace(height).is_some_and(|last: f32| (last - height).abs() > 0.5)
                    {
                        self.separate('\n');
                    }
                    self.run_length = 0;
                    let encoding =
                        encodings.entry(font).or_insert_with(|| self.font(font, resources));
                    operands.last().into_iter().try_for_each(|shown| self.show(shown, encoding))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn font(&self, name: &[u8], resources: &[&'d Dictionary]) -> Option<Encoding<'d>> {
        let font = self.resource(resources, b"Font", name)?.as_dict().ok()?;
        font.get_font_encoding_with_limit(self.document, MAX_STREAM_BYTES).ok()
    }

    fn form(
        &mut self,
        form: &'d Stream,
        outer: &[&'d Dictionary],
        depth: usize,
    ) -> Result<(), PdfError> {
        if form.dict.get(b"Subtype").and_then(Object::as_name).ok() != Some(b"Form") {
            return Ok(());
        }
        self.forms_in_page += 1;
        if depth >= MAX_FORM_DEPTH {
            self.is_too_deep = true;
            return Ok(());
        }
        let own = self.document.get_dict_in_dict(&form.dict, b"Resources").ok();
        let resources: Vec<_> = own.into_iter().chain(outer.iter().copied()).collect();
        self.separate('\n');
        // Each level keeps its operators in memory, so deeper ones get less.
        let content = form.get_plain_content_with_limit(MAX_STREAM_BYTES >> (depth + 1))?;
        self.content(&content, &resources, depth + 1)
    }

    fn resource(&self, from: &[&'d Dictionary], kind: &[u8], name: &[u8]) -> Option<&'d Object> {
        from.iter().find_map(|resources| {
            let of_kind = self.document.get_dict_in_dict(resources, kind).ok()?;
            of_kind.get_deref(name, self.document).ok()
        })
    }

    fn show(&mut self, shown: &Object, encoding: &Option<Encoding>) -> Result<(), PdfError> {
        match shown {
            Object::Array(parts) => parts.iter().try_for_each(|part| self.show(part, encoding))?,
            Object::String(bytes, _) => {
                // In pieces, since one code may stand for a long text.
                for piece in bytes.chunks(1200) {
                    let text = encoding.as_ref().and_then(|font| font.bytes_to_string(piece).ok());
                    let text = text.as_deref().unwrap_or("\u{fffd}");
                    self.text += text;
                    self.run_length += text.chars().count();
                    self.check_bounds()?;
                }
            }
            gap if gap.as_float().is_ok_and(|gap| gap < -WORD_GAP) => self.separate(' '),
            _ => {}
        }
        Ok(())
    }

    fn separate(&mut self, separator: char) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        if !self.text.ends_with('\n') {
            self.text.push(separator);
        }
    }

    fn check_bounds(&self) -> Result<(), PdfError> {
        let is_within = self.text.len() < MAX_TEXT_BYTES
            && self.forms_in_page < MAX_FORMS_IN_PAGE
            && Instant::now() < self.deadline;
        if is_within { Ok(()) } else { Err(PdfError::TooComplex) }
    }
}
