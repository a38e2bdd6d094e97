//! Reads tensors from safetensors or GGUF, by their GGUF names.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::Content;
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Module, Result, Tensor};

/// Weights are converted this much at a time, which stays in the processor's cache.
const PIECE_BYTES: usize = 1 << 15;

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
    /// arithmetic.
    pub(super) fn matrix(&self, name: &str) -> Result<QMatMul> {
        let (dtype, shape, bytes): (_, Vec<usize>, Cow<'_, [u8]>) = match self {
            Self::Safetensors(file) => {
                let view = file.get(name)?;
                (view.dtype().try_into()?, view.shape().into(), view.data().into())
            }
            Self::Gguf(content, path) => {
                let tensor = read(content, path, name)?;
                let dtype = match tensor.dtype() {
                    GgmlDType::F32 => DType::F32,
                    GgmlDType::F16 => DType::F16,
                    GgmlDType::BF16 => DType::BF16,
                    _ => return ready(tensor),
                };
                (dtype, tensor.shape().dims().into(), tensor.data()?.into_owned().into())
            }
        };
        let floats = |bytes: &[u8]| {
            let count = bytes.len() / dtype.size_in_bytes().max(1);
            Tensor::from_raw_buffer(bytes, dtype, &[count], &Device::Cpu)?.to_dtype(DType::F32)
        };
        if !shape.last().is_some_and(|width| width.is_multiple_of(GgmlDType::Q8_0.block_size())) {
            return floats(&bytes)?.reshape(shape).map(QMatMul::Tensor);
        }
        let mut blocks = Vec::with_capacity(bytes.len());
        for piece in bytes.chunks(PIECE_BYTES) {
            blocks.extend_from_slice(&QTensor::quantize(&floats(piece)?, GgmlDType::Q8_0)?.data()?);
        }
        ready(qtensor_from_ggml(GgmlDType::Q8_0, &blocks, shape, &Device::Cpu)?)
    }
}

/// Candle lays a matrix out for this CPU when it is first used. Doing that here spreads the work
/// over the loading threads.
fn ready(tensor: QTensor) -> Result<QMatMul> {
    let zeros = Tensor::zeros((1, tensor.shape().dims2()?.1), DType::F32, &Device::Cpu)?;
    let matrix = QMatMul::from_qtensor(tensor)?;
    matrix.forward(&zeros)?;
    Ok(matrix)
}

fn read(content: &Content, path: &Path, name: &str) -> Result<QTensor> {
    content.tensor(&mut File::open(path)?, name, &Device::Cpu)
}
