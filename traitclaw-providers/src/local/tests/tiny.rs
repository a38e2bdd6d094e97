//! Models with a few thousand random weights, which write random letters.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value as Meta};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::local::LocalModel;

const MARKERS: [&str; 4] = ["<|im_start|>", "<|im_end|>", "<tool_call>", "</tool_call>"];
const TOKENS: usize = 256 + 1 + MARKERS.len();
const HEADS: usize = 4;
const KV_HEADS: usize = 2;
pub(super) const WINDOW: u32 = 2048;

pub(super) const PLAIN: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n\
    {{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant";
pub(super) const TAGGED: &str = "{{ tools | tojson if tools }}{% for m in messages %}\
    <|im_start|>{{ m.content.strip() }}{% for c in m.tool_calls %}<tool_call>\
    {{ c.function | tojson }}</tool_call>{% endfor %}<|im_end|>{% endfor %}<|im_start|>";
pub(super) const BARE: &str = "{{ tools | tojson(indent=4) if tools }}{% for m in messages %}\
    {% if m.tool_calls and m.tool_calls | length > 1 %}{{ raise_exception('one call') }}{% endif %}\
    <|im_start|>{{ 'ipython' if m.role == 'tool' }}{{ m.content }}<|im_end|>{% endfor %}<|im_start|>";

#[derive(Clone, Copy)]
pub(super) struct Tiny {
    pub family: &'static str,
    pub template: &'static str,
    /// A width that is not a multiple of 32 is not quantized, so its results are exact.
    pub width: usize,
}

/// A tensor with its safetensors name and its GGUF name.
type Named = (String, String, Tensor);

impl Tiny {
    pub(super) const LLAMA: Self = Self { family: "llama", template: PLAIN, width: 48 };

    /// The model, and the folder that must outlive it.
    pub(super) fn model(self) -> (LocalModel, TempDir) {
        let folder = TempDir::new().unwrap();
        self.save_checkpoint(folder.path());
        (open(folder.path()), folder)
    }

    pub(super) fn save_checkpoint(self, folder: &Path) {
        let save =
            |name: &str, value: Value| fs::write(folder.join(name), format!("{value:#}")).unwrap();
        let config = json!({
            "model_type": self.family, "num_hidden_layers": 2, "hidden_size": self.width,
            "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS,
            "head_dim": self.head_size(), "max_position_embeddings": WINDOW,
            "rms_norm_eps": 1e-5, "rope_theta": 500.0, "rope_scaling": null,
        });
        save("config.json", config);
        save(
            "tokenizer_config.json",
            json!({"eos_token": MARKERS[1], "chat_template": self.template}),
        );
        save("tokenizer.json", tokenizer());
        let tensors: HashMap<_, _> = self.tensors().into_iter().map(|t| (t.0, t.2)).collect();
        candle_core::safetensors::save(&tensors, folder.join("model.safetensors")).unwrap();
    }

    pub(super) fn save_gguf(self, path: &Path, matrices: GgmlDType) {
        let text = |text: &str| Meta::String(text.into());
        let count = |count: usize| Meta::U32(count as u32);
        let kinds = (0..TOKENS).map(|id| {
            Meta::I32(if id <= 256 {
                1
            } else if id <= 258 {
                3
            } else {
                4
            })
        });
        let metadata = [
            ("general.architecture", text(self.family)),
            ("*.block_count", count(2)),
            ("*.context_length", Meta::U32(WINDOW)),
            ("*.embedding_length", count(self.width)),
            ("*.feed_forward_length", count(self.width * 3)),
            ("*.attention.head_count", count(HEADS)),
            ("*.attention.head_count_kv", count(KV_HEADS)),
            ("*.attention.key_length", count(self.head_size())),
            ("*.attention.value_length", count(self.head_size())),
            ("*.attention.layer_norm_rms_epsilon", Meta::F32(1e-5)),
            ("*.rope.freq_base", Meta::F32(500.0)),
            ("tokenizer.ggml.model", text("gpt2")),
            (
                "tokenizer.ggml.pre",
                text(if self.family == "llama" { "llama-bpe" } else { "qwen2" }),
            ),
            ("tokenizer.ggml.tokens", Meta::Array(words().map(Meta::String).collect())),
            ("tokenizer.ggml.token_type", Meta::Array(kinds.collect())),
            ("tokenizer.ggml.merges", Meta::Array(vec![text("i n")])),
            ("tokenizer.ggml.eos_token_id", count(258)),
            ("tokenizer.chat_template", text(self.template)),
        ]
        .map(|(key, value)| (key.replace('*', self.family), value));
        let tensors = self.tensors().into_iter().map(|(_, name, mut tensor)| {
            if self.family == "llama" && (name.contains("attn_q") || name.contains("attn_k")) {
                let halves = tensor.reshape(((), 2, self.head_size() / 2, self.width)).unwrap();
                tensor = halves.transpose(1, 2).unwrap().reshape(tensor.shape()).unwrap();
            }
            let kind = if tensor.rank() == 2 { matrices } else { GgmlDType::F32 };
            (name, QTensor::quantize(&tensor, kind).unwrap())
        });
        let tensors: Vec<_> = tensors.collect();
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let tensors: Vec<_> =
            tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        gguf_file::write(&mut fs::File::create(path).unwrap(), &metadata, &tensors).unwrap();
    }

    fn head_size(self) -> usize {
        self.width / HEADS * if self.family == "qwen3" { 3 } else { 1 }
    }

    fn tensors(self) -> Vec<Named> {
        let mut state = 1u32;
        let mut random = |shape: &[usize]| {
            let values = (0..shape.iter().product()).map(|_: usize| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                let value = (state >> 8) as f32 / (1 << 24) as f32 - 0.5;
                if shape.len() == 1 { 1.0 + value } else { value * 0.6 }
            });
            Tensor::from_iter(values, &Device::Cpu).unwrap().reshape(shape).unwrap()
        };
        let (width, head) = (self.width, self.head_size());
        let letters = (0..TOKENS).map(|id| f32::from((97..123).contains(&id)));
        let letters = Tensor::from_iter(letters, &Device::Cpu).unwrap().unsqueeze(1).unwrap();
        let output = random(&[TOKENS, width]).broadcast_mul(&letters).unwrap();
        let mut all: Vec<Named> = vec![
            (
                "model.embed_tokens.weight".into(),
                "token_embd.weight".into(),
                random(&[TOKENS, width]),
            ),
            ("model.norm.weight".into(), "output_norm.weight".into(), random(&[width])),
            ("lm_head.weight".into(), "output.weight".into(), output),
        ];
        let mut parts = vec![
            ("input_layernorm", "attn_norm", "weight", vec![width]),
            ("self_attn.q_proj", "attn_q", "weight", vec![HEADS * head, width]),
            ("self_attn.k_proj", "attn_k", "weight", vec![KV_HEADS * head, width]),
            ("self_attn.v_proj", "attn_v", "weight", vec![KV_HEADS * head, width]),
            ("self_attn.o_proj", "attn_output", "weight", vec![width, HEADS * head]),
            ("post_attention_layernorm", "ffn_norm", "weight", vec![width]),
            ("mlp.gate_proj", "ffn_gate", "weight", vec![width * 3, width]),
            ("mlp.up_proj", "ffn_up", "weight", vec![width * 3, width]),
            ("mlp.down_proj", "ffn_down", "weight", vec![width, width * 3]),
        ];
        match self.family {
            "qwen2" => parts.extend([
                ("self_attn.q_proj", "attn_q", "bias", vec![HEADS * head]),
                ("self_attn.k_proj", "attn_k", "bias", vec![KV_HEADS * head]),
                ("self_attn.v_proj", "attn_v", "bias", vec![KV_HEADS * head]),
            ]),
            "qwen3" => parts.extend([
                ("self_attn.q_norm", "attn_q_norm", "weight", vec![head]),
                ("self_attn.k_norm", "attn_k_norm", "weight", vec![head]),
            ]),
            _ => {}
        }
        for layer in 0..2 {
            for (part, gguf, suffix, shape) in &parts {
                let name = format!("model.layers.{layer}.{part}.{suffix}");
                all.push((name, format!("blk.{layer}.{gguf}.{suffix}"), random(shape)));
            }
        }
        all
    }
}

pub(super) fn open(path: &Path) -> LocalModel {
    LocalModel::new(path.to_str().unwrap())
}

/// Every byte as GPT-2 spells it, one merged word, and the markers.
fn words() -> impl Iterator<Item = String> {
    let mut stand_ins = '\u{100}'..;
    let bytes = (0..=255u8).map(move |byte| match byte {
        b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF => char::from(byte),
        _ => stand_ins.next().unwrap(),
    });
    bytes.map(String::from).chain(["in"].into_iter().chain(MARKERS).map(String::from))
}

pub(super) fn tokenizer() -> Value {
    let vocab: HashMap<String, usize> = words().zip(0..).collect();
    let added = MARKERS.map(|text| {
        json!({"id": vocab[text], "content": text, "special": text.contains('|'),
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
    });
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
    json!({"version": "1.0", "added_tokens": added, "pre_tokenizer": bytes, "decoder": bytes,
        "model": {"type": "BPE", "vocab": vocab, "merges": ["i n"]}})
}
