//! Reads tensors from safetensors or GGUF, by their GGUF names.

use std::fs::File;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::Content;
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{D, DType, Device, Result, Tensor};

/// Each part's name in GGUF and in safetensors.
const NAMES: [(&str, &str); 14] = [
    ("token_embd", "model.embed_tokens"),
    ("output_norm", "model.norm"),
    ("output", "lm_head"),
    ("attn_norm", "input_layernorm"),
    ("attn_q", "self_attn.q_proj"),
    ("attn_k", "self_attn.k_proj"),
    ("attn_v", "self_attn.v_proj"),
    ("attn_q_norm", "self_attn.q_norm"),
    ("attn_k_norm", "self_attn.k_norm"),
    ("attn_output", "self_attn.o_proj"),
    ("ffn_norm", "post_attention_layernorm"),
    ("ffn_gate", "mlp.gate_proj"),
    ("ffn_up", "mlp.up_proj"),
    ("ffn_down", "mlp.down_proj"),
];

pub(super) enum Weights<'a> {
    Safetensors(MmapedSafetensors),
    Gguf(&'a Content, &'a Path),
}

impl Weights<'_> {
    #[allow(unsafe_code)]
    pub(super) fn map(files: &[PathBuf]) -> Result<Self> {
        // SAFETY: `mmap` is sound while the files do not change. They are mapped only during the
        // load, and a download gets its final name only when it is whole.
        unsafe { MmapedSafetensors::multi(files) }.map(Self::Safetensors)
    }

    /// The name in this file of `part`'s `weight` or `bias`.
    pub(super) fn name(&self, layer: Option<usize>, part: &str, suffix: &str) -> String {
        let (layers, part) = match self {
            Self::Gguf(..) => ("blk", part),
            Self::Safetensors(_) => {
                let names = NAMES.iter().find(|(gguf, _)| *gguf == part);
                ("model.layers", names.map_or(part, |names| names.1))
            }
        };
        match layer {
            Some(layer) => format!("{layers}.{layer}.{part}.{suffix}"),
            None => format!("{part}.{suffix}"),
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        match self {
            Self::Safetensors(file) => file.get(name).is_ok(),
            Self::Gguf(content, _) => content.tensor_infos.contains_key(name),
        }
    }

    pub(super) fn vector(&self, name: &str) -> Result<Tensor> {
        match self {
            Self::Safetensors(file) => file.load(name, &Device::Cpu)?.to_dtype(DType::F32),
            Self::Gguf(content, path) => read(content, path, name)?.dequantize(&Device::Cpu),
        }
    }

    /// Floats become 8-bit blocks: a quarter of the memory to read for each token, and integer
    /// arithmetic, at almost no cost in quality.
    pub(super) fn matrix(&self, name: &str) -> Result<QMatMul> {
        let floats = match self {
            Self::Safetensors(_) => self.vector(name)?,
            Self::Gguf(content, path) => match read(content, path, name)? {
                floats if floats.dtype().block_size() == 1 => floats.dequantize(&Device::Cpu)?,
                blocks => return QMatMul::from_qtensor(blocks),
            },
        };
        if floats.dim(D::Minus1)? % GgmlDType::Q8_0.block_size() != 0 {
            return Ok(QMatMul::Tensor(floats));
        }
        QMatMul::from_qtensor(QTensor::quantize(&floats, GgmlDType::Q8_0)?)
    }
}

fn read(content: &Content, path: &Path, name: &str) -> Result<QTensor> {
    content.tensor(&mut File::open(path)?, name, &Device::Cpu)
}
