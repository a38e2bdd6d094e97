use traitclaw_core::{Content, Message, PartKind, Run, ToolSearchTool, ToolSet};

/// What an image costs, and the least that a document does.
const MEDIA_BYTES: usize = 5_000;
/// What a message costs beside its text.
const FRAME_BYTES: usize = 24;

/// Estimates how much of the context window a request fills, at a cost that does not grow with it.
///
/// It counts bytes, and learns from the provider's reports how many make a token.
pub(in crate::driver) struct Gauge {
    window: Option<u64>,
    bytes_per_token: f64,
    /// The instructions and tools, and the set that was measured.
    fixed: Option<(ToolSet, usize)>,
    /// The provider's own search, whose deferred tools are sent but take no room.
    deferring: Option<Box<ToolSearchTool>>,
    messages_seen: usize,
    message_bytes: usize,
    /// The part of `message_bytes` that is the prompt, which always stays.
    prompt_bytes: usize,
}

impl Gauge {
    pub(in crate::driver) fn new(window: Option<u32>, deferring: Option<ToolSearchTool>) -> Self {
        Self {
            window: window.map(u64::from),
            bytes_per_token: 3.0,
            fixed: None,
            deferring: deferring.map(Box::new),
            messages_seen: 0,
            message_bytes: 0,
            prompt_bytes: 0,
        }
    }

    /// Whether room must be made. The last fifth of the window is left for the reply.
    pub(in crate::driver) fn is_full(
        &mut self,
        run: &Run,
        instructions: usize,
        tools: &ToolSet,
    ) -> bool {
        if self.window.is_none() {
            return false;
        }
        self.measure(run, instructions, tools);
        self.history_bytes() > self.room()
    }

    /// Takes the provider's word that this request is more than it can hold.
    pub(in crate::driver) fn overflowed(
        &mut self,
        run: &Run,
        instructions: usize,
        tools: &ToolSet,
    ) {
        self.measure(run, instructions, tools);
        // Only the history can give way, so a window below the rest would leave it no room at all.
        let fitting = (self.bytes() - self.history_bytes() / 4) as f64 / self.bytes_per_token;
        self.window = Some(self.window.unwrap_or(u64::MAX).min(fitting as u64));
    }

    /// Takes the provider's count of the request that was last measured.
    pub(in crate::driver) fn calibrate(&mut self, input_tokens: u64) {
        if input_tokens > 0 && self.fixed.is_some() {
            self.bytes_per_token = (self.bytes() as f64 / input_tokens as f64).clamp(1.0, 4.0);
        }
    }

    /// The window, and how many bytes make a token.
    pub(in crate::driver) fn learnt(&self) -> (Option<u64>, f64) {
        (self.window, self.bytes_per_token)
    }

    /// Takes what the gauge of an earlier step had learnt.
    pub(in crate::driver) fn recall(&mut self, (window, bytes_per_token): (Option<u64>, f64)) {
        self.window = self.window.into_iter().chain(window).min();
        self.bytes_per_token = bytes_per_token;
    }

    /// Measures the messages anew, after they were rewritten.
    pub(super) fn recount(&mut self, messages: &[Message]) {
        (self.messages_seen, self.message_bytes) =
            (messages.len(), messages.iter().map(size).sum());
    }

    pub(super) fn tokens(&self) -> u64 {
        (self.bytes() as f64 / self.bytes_per_token) as u64
    }

    /// The size of the messages but for the prompt.
    pub(super) fn history_bytes(&self) -> usize {
        self.message_bytes.saturating_sub(self.prompt_bytes)
    }

    /// How many bytes fill the window.
    pub(super) fn window_bytes(&self) -> usize {
        (self.window.unwrap_or(u64::MAX) as f64 * self.bytes_per_token) as usize
    }

    /// How many bytes of history make the gauge full.
    pub(super) fn room(&self) -> usize {
        let (window, fixed) = (self.window_bytes(), self.bytes() - self.history_bytes());
        // Where tools and prompt take most of the window, history and reply share what is left.
        (window / 5 * 4).saturating_sub(fixed).max(window.saturating_sub(fixed) / 3 * 2)
    }

    fn bytes(&self) -> usize {
        self.fixed.as_ref().map_or(0, |(_, bytes)| *bytes) + self.message_bytes
    }

    fn measure(&mut self, run: &Run, instructions: usize, tools: &ToolSet) {
        if self.fixed.as_ref().is_none_or(|(measured, _)| !measured.is_same(tools)) {
            let sizes = tools
                .definitions()
                .filter(|tool| {
                    !self.deferring.as_ref().is_some_and(|search| search.defers(&tool.name))
                })
                .map(|tool| tool.name.len() + tool.description.len() + tool.input_schema.len());
            self.fixed = Some((tools.clone(), instructions + sizes.sum::<usize>()));
        }
        let messages = run.messages();
        self.prompt_bytes = run.last_prompt().map_or(0, size);
        self.message_bytes += messages.iter().skip(self.messages_seen).map(size).sum::<usize>();
        self.messages_seen = messages.len();
    }
}

/// About how many bytes of text a message is worth.
pub(super) fn size(message: &Message) -> usize {
    let content = |pieces: &[Content]| {
        pieces.iter().map(|piece| piece.as_text().map_or(MEDIA_BYTES, str::len)).sum::<usize>()
    };
    FRAME_BYTES
        + match message {
            Message::User(pieces) => content(pieces),
            Message::Tool(result) => content(&result.content),
            Message::Assistant(parts) => parts
                .iter()
                .map(|part| match &part.kind {
                    PartKind::Text(text) | PartKind::Reasoning(text) | PartKind::Refusal(text) => {
                        text.len()
                    }
                    PartKind::Call(call) => FRAME_BYTES + call.name.len() + call.arguments.len(),
                    _ => part.native.as_ref().map_or(0, |native| native.json.len()),
                })
                .sum(),
        }
}

/// About how many tokens `messages` are, at four bytes each.
pub(in crate::driver) fn rough_tokens(messages: &[Message]) -> u64 {
    messages.iter().map(size).sum::<usize>() as u64 / 4
}
