//! The providers that [`connect`](crate::connect) knows by name.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wire {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

pub(crate) struct Preset {
    pub(crate) name: &'static str,
    pub(crate) wire: Wire,
    /// Empty where each account has its own.
    pub(crate) base_url: &'static str,
    pub(crate) url_variable: &'static str,
    /// Added to a base URL that names no version of the API.
    pub(crate) version_path: &'static str,
    pub(crate) key_variables: &'static [&'static str],
    /// The header of the key, unless that is a bearer token.
    pub(crate) key_header: Option<&'static str>,
    pub(crate) headers: &'static [(&'static str, &'static str)],
    /// Whether its models take a JSON Schema for the answer.
    pub(crate) native_output: bool,
    pub(crate) quirks: Quirks,
}

/// Where a provider departs from the most common form of its protocol.
#[derive(Clone, Copy)]
pub(crate) struct Quirks {
    /// It wants `max_completion_tokens` rather than `max_tokens`.
    pub(crate) max_completion_tokens: bool,
    /// A message with calls must have `reasoning_content`.
    pub(crate) calls_need_reasoning: bool,
    /// Call ids are nine letters or digits, unknown fields are refused, and the model must speak
    /// between a result and a prompt.
    pub(crate) mistral: bool,
    /// It has its own fields for reasoning, caching and web search.
    pub(crate) openrouter: bool,
    /// Its web search takes no location and no limit on uses.
    pub(crate) plain_search: bool,
    /// It takes media of more types than images and PDFs.
    pub(crate) any_media: bool,
}

const PLAIN: Quirks = Quirks {
    max_completion_tokens: false,
    calls_need_reasoning: false,
    mistral: false,
    openrouter: false,
    plain_search: false,
    any_media: false,
};

const NEW_LIMIT: Quirks = Quirks { max_completion_tokens: true, ..PLAIN };

const fn chat(
    name: &'static str,
    base_url: &'static str,
    url_variable: &'static str,
    key_variables: &'static [&'static str],
) -> Preset {
    Preset {
        name,
        wire: Wire::Chat,
        base_url,
        url_variable,
        version_path: "",
        key_variables,
        key_header: None,
        headers: &[],
        native_output: true,
        quirks: PLAIN,
    }
}

const OPENAI: Preset =
    chat("openai-chat", "https://api.openai.com/v1", "OPENAI_BASE_URL", &["OPENAI_API_KEY"]);

const AZURE: Preset = Preset {
    version_path: "/openai/v1",
    key_header: Some("api-key"),
    quirks: NEW_LIMIT,
    ..chat("azure", "", "AZURE_OPENAI_ENDPOINT", &["AZURE_OPENAI_API_KEY"])
};

pub(crate) const PRESETS: &[Preset] = &[
    Preset { name: "openai", wire: Wire::Responses, ..OPENAI },
    OPENAI,
    Preset {
        wire: Wire::Anthropic,
        version_path: "/v1",
        key_header: Some("x-api-key"),
        headers: &[("anthropic-version", "2023-06-01")],
        ..chat(
            "anthropic",
            "https://api.anthropic.com",
            "ANTHROPIC_BASE_URL",
            &["ANTHROPIC_API_KEY"],
        )
    },
    Preset {
        wire: Wire::Gemini,
        version_path: "/v1beta",
        key_header: Some("x-goog-api-key"),
        quirks: Quirks { any_media: true, ..PLAIN },
        ..chat(
            "gemini",
            "https://generativelanguage.googleapis.com",
            "GOOGLE_GEMINI_BASE_URL",
            &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        )
    },
    Preset {
        version_path: "/v1",
        ..chat("ollama", "http://localhost:11434", "OLLAMA_BASE_URL", &["OLLAMA_API_KEY"])
    },
    Preset {
        version_path: "/v1",
        ..chat("llamacpp", "http://localhost:8080", "LLAMACPP_BASE_URL", &["LLAMA_API_KEY"])
    },
    Preset {
        version_path: "/v1",
        ..chat("vllm", "http://localhost:8000", "VLLM_BASE_URL", &["VLLM_API_KEY"])
    },
    Preset {
        native_output: false,
        quirks: Quirks { openrouter: true, ..PLAIN },
        ..chat(
            "openrouter",
            "https://openrouter.ai/api/v1",
            "OPENROUTER_BASE_URL",
            &["OPENROUTER_API_KEY"],
        )
    },
    Preset {
        native_output: false,
        quirks: NEW_LIMIT,
        ..chat("groq", "https://api.groq.com/openai/v1", "GROQ_BASE_URL", &["GROQ_API_KEY"])
    },
    Preset {
        quirks: Quirks { mistral: true, ..PLAIN },
        ..chat("mistral", "https://api.mistral.ai/v1", "MISTRAL_BASE_URL", &["MISTRAL_API_KEY"])
    },
    Preset {
        native_output: false,
        quirks: Quirks { calls_need_reasoning: true, ..PLAIN },
        ..chat("deepseek", "https://api.deepseek.com", "DEEPSEEK_BASE_URL", &["DEEPSEEK_API_KEY"])
    },
    Preset {
        wire: Wire::Responses,
        quirks: Quirks { plain_search: true, ..PLAIN },
        ..chat("xai", "https://api.x.ai/v1", "XAI_BASE_URL", &["XAI_API_KEY"])
    },
    Preset {
        native_output: false,
        ..chat(
            "together",
            "https://api.together.xyz/v1",
            "TOGETHER_BASE_URL",
            &["TOGETHER_API_KEY"],
        )
    },
    AZURE,
    Preset { name: "azure-responses", wire: Wire::Responses, ..AZURE },
];
