//! Joins the fragments of streamed calls. Servers differ in which of `index`, `id` and `name` they
//! send and repeat, so none of them is trusted alone.

use serde::Deserialize;
use traitclaw_core::{ModelError, Part, PartKind, ToolCall};

use super::MAX_ID_BYTES;
use crate::wire::Json;
use crate::wire::json::Raw;
use crate::wire::reader::{Sink, allow_block};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Fragment<'a> {
    index: Raw<'a>,
    id: Raw<'a>,
    function: Option<Function<'a>>,
    /// Where Gemini puts a call's signature.
    extra_content: Raw<'a>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Raw<'a>,
    arguments: Raw<'a>,
}

#[derive(Default)]
pub(super) struct Calls {
    calls: Vec<OpenCall>,
    announced: usize,
}

#[derive(Default)]
struct OpenCall {
    index: Option<u64>,
    call: ToolCall,
    native: Option<String>,
    nesting: Nesting,
}

impl Fragment<'_> {
    /// The call, where it came in one piece.
    pub(super) fn into_part(self, sink: &Sink<'_, '_>) -> Part {
        let function = self.function.unwrap_or_default();
        let call =
            ToolCall::new(self.id.text(), function.name.text(), function.arguments.arguments());
        part(call, self.native(), sink)
    }

    fn native(&self) -> Option<String> {
        let extra = self.extra_content.present()?;
        Some(Json::object(|native| _ = native.field("extra_content", &extra)))
    }
}

impl Calls {
    pub(super) fn add(
        &mut self,
        fragment: &Fragment<'_>,
        sink: &mut Sink<'_, '_>,
    ) -> Result<(), ModelError> {
        let function = fragment.function.unwrap_or_default();
        let (id, name) = (fragment.id.text(), function.name.text());
        let (index, arguments) = (fragment.index.number(), function.arguments.arguments());
        let at = match self.continued(index, &id, &name, &arguments) {
            Some(at) => at,
            None if id.is_empty() && name.is_empty() && arguments.is_empty() => return Ok(()),
            None => {
                allow_block(self.calls.len())?;
                self.calls.push(OpenCall { index, ..OpenCall::default() });
                self.calls.len() - 1
            }
        };
        let open = &mut self.calls[at];
        if open.call.id.is_empty() {
            sink.kept += id.len();
            open.call.id = id;
        }
        if open.call.name != name {
            sink.kept += name.len();
            open.call.name += &name;
        }
        if let Some(native) = fragment.native() {
            sink.kept += native.len();
            open.native = Some(native);
        }
        if open.call.arguments == "{}" && arguments.starts_with('{') {
            // The empty object was only a placeholder.
            (open.call.arguments, open.nesting) = Default::default();
        }
        sink.kept += arguments.len();
        open.nesting.read(&arguments);
        open.call.arguments += &arguments;
        self.announce(sink);
        Ok(())
    }

    /// The call that a fragment goes on with; none if it starts one.
    fn continued(&self, index: Option<u64>, id: &str, name: &str, more: &str) -> Option<usize> {
        let latest = |fits: &dyn Fn(&OpenCall) -> bool| {
            self.calls
                .iter()
                .rposition(|open| (index.is_none() || open.index == index) && fits(open))
        };
        let at = match id {
            "" => latest(&|_| true),
            id => latest(&|open| open.call.id == id).or_else(|| {
                latest(&|o| o.call.id.is_empty() || name.is_empty() && !o.nesting.closed)
            }),
        }?;
        let open = &self.calls[at];
        let is_over = open.nesting.closed && (id.is_empty() || open.call.arguments != "{}");
        let starts_anew = !name.is_empty() && (name != open.call.name || !more.trim().is_empty());
        (!(is_over && starts_anew && !open.call.name.is_empty())).then_some(at)
    }

    fn announce(&mut self, sink: &mut Sink<'_, '_>) {
        while let Some(open) = self.calls.get(self.announced) {
            let may_grow = open.call.arguments == "{}" && self.announced + 1 == self.calls.len();
            if !open.nesting.closed || open.call.name.is_empty() || may_grow {
                break;
            }
            sink.call(&open.call);
            self.announced += 1;
        }
    }

    /// Whether some call's arguments were begun and not ended.
    pub(super) fn any_half(&self) -> bool {
        self.calls.iter().any(|open| open.nesting.depth > 0)
    }

    pub(super) fn finish(self, sink: &Sink<'_, '_>, parts: &mut Vec<Part>) {
        parts.extend(self.calls.into_iter().map(|open| part(open.call, open.native, sink)));
    }
}

fn part(call: ToolCall, native: Option<String>, sink: &Sink<'_, '_>) -> Part {
    // A long id is marked as this provider's own, so that it goes back as it came.
    let native = native.or_else(|| (call.id.len() > MAX_ID_BYTES).then(|| "{}".into()));
    sink.maybe_native(PartKind::Call(call), native)
}

/// Finds the end of a JSON object that comes in pieces, looking at each byte once.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
    closed: bool,
}

impl Nesting {
    fn read(&mut self, more: &str) {
        for byte in more.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' if !self.in_string => (self.depth, self.closed) = (self.depth + 1, false),
                b'}' if !self.in_string && self.depth > 0 => {
                    self.depth -= 1;
                    self.closed = self.depth == 0;
                }
                _ => {}
            }
        }
    }
}
