//! A network's dimensions, from `config.json` or a GGUF header.

use std::f32::consts::TAU;
use std::path::Path;

use candle_core::quantized::gguf_file::Content;
use serde::Deserialize;
use serde_json::Value;
use traitclaw_core::ModelError;

use super::{json, setup, unreadable};

const FAMILIES: [&str; 3] = ["llama", "qwen2", "qwen3"];
/// No real model comes near it; it keeps a damaged header from asking for all memory.
const MAX_DIMENSION: usize = 4096;

pub(super) struct Architecture {
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub context_window: usize,
    pub norm_epsilon: f32,
    /// How fast each pair of a head's values turns with position.
    pub frequencies: Vec<f32>,
    /// Whether the two values of a pair are neighbours, not half a head apart.
    pub interleaved: bool,
}

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: usize,
    hidden_size: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(alias = "rope_parameters")]
    rope_scaling: Option<Rope>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Architecture {
    pub(super) fn from_config(path: &Path) -> Result<Self, ModelError> {
        let config: Value = json::read(path)?;
        check_family(config["model_type"].as_str().unwrap_or("unknown"))?;
        if !config["quantization_config"].is_null() {
            return Err(setup("quantized safetensors are not supported; use a GGUF file"));
        }
        Self::new(Config::deserialize(config).map_err(unreadable(path))?, false)
    }

    pub(super) fn from_gguf(gguf: &Content) -> Result<Self, ModelError> {
        let text = |key: &str| gguf.metadata.get(key)?.to_string().ok().cloned();
        let family = text("general.architecture").unwrap_or_else(|| "unknown".into());
        check_family(&family)?;
        let value = |key: &str| gguf.metadata.get(&format!("{family}.{key}"));
        let count = |key: &str| usize::try_from(value(key)?.to_u64().ok()?).ok();
        let real = |key: &str| value(key)?.to_f32().ok();
        let lacks = |key: &str| setup(format!("the GGUF file lacks `{family}.{key}`"));
        let needed = |key: &str| count(key).ok_or_else(|| lacks(key));
        let epsilon = "attention.layer_norm_rms_epsilon";
        let config = Config {
            num_hidden_layers: needed("block_count")?,
            hidden_size: needed("embedding_length")?,
            num_attention_heads: needed("attention.head_count")?,
            num_key_value_heads: count("attention.head_count_kv"),
            head_dim: count("attention.key_length"),
            max_position_embeddings: needed("context_length")?,
            rms_norm_eps: real(epsilon).ok_or_else(|| lacks(epsilon))?,
            rope_theta: real("rope.freq_base"),
            rope_scaling: Some(Rope {
                rope_type: text(&format!("{family}.rope.scaling.type")),
                factor: real("rope.scaling.factor").unwrap_or(1.0),
                ..Rope::default()
            }),
        };
        Self::new(config, family == "llama")
    }

    fn new(config: Config, interleaved: bool) -> Result<Self, ModelError> {
        let (layers, heads) = (config.num_hidden_layers, config.num_attention_heads);
        let kv_heads = config.num_key_value_heads.unwrap_or(heads);
        let head_size = config.head_dim.or(config.hidden_size.checked_div(heads)).unwrap_or(0);
        let sizes = [layers, heads, kv_heads, head_size];
        if sizes.iter().any(|size| !(1..=MAX_DIMENSION).contains(size)) || heads % kv_heads != 0 {
            return Err(setup("the model's numbers of layers and heads are impossible"));
        }
        let rope = config.rope_scaling.unwrap_or_default();
        let theta = config.rope_theta.or(rope.rope_theta).unwrap_or(10_000.0);
        let frequencies = (0..head_size / 2)
            .map(|pair| rope.scale(theta.powf(-2.0 * pair as f32 / head_size as f32)))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            layers,
            heads,
            kv_heads,
            head_size,
            context_window: config.max_position_embeddings,
            norm_epsilon: config.rms_norm_eps,
            frequencies,
            interleaved,
        })
    }
}

impl Rope {
    fn scale(&self, frequency: f32) -> Result<f32, ModelError> {
        match self.rope_type.as_deref().or(self.r#type.as_deref()) {
            None | Some("default" | "none") => Ok(frequency),
            Some("linear") => Ok(frequency / self.factor),
            Some("llama3") => {
                let turns = self.original_max_position_embeddings * frequency / TAU;
                let band = self.high_freq_factor - self.low_freq_factor;
                let kept = ((turns - self.low_freq_factor) / band).clamp(0.0, 1.0);
                Ok(frequency * (kept + (1.0 - kept) / self.factor))
            }
            Some(other) => Err(setup(format!("position scaling `{other}` is not supported"))),
        }
    }
}

fn check_family(family: &str) -> Result<(), ModelError> {
    if FAMILIES.contains(&family) {
        return Ok(());
    }
    let families = FAMILIES.join(", ");
    Err(setup(format!("the model is of the `{family}` family; these run here: {families}")))
}
