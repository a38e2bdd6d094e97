//! The decoder that the Llama and Qwen families share, and its attention cache.
//!
//! `candle-transformers` has one for each family and file format, but their caches cannot be cut
//! back to a shared prefix, which is what a conversation's next turn needs.

use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::quantized::QMatMul;
use candle_core::{DType, Device, Error, Module, Result, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope_thd;

use super::Progress;
use super::architecture::Architecture;
use super::weights::Weights;
use super::worker::Caller;

const CACHE_GROWTH_TOKENS: usize = 256;

pub(super) struct Network {
    shape: Architecture,
    embedding: QMatMul,
    layers: Vec<Layer>,
    norm: Tensor,
    head: QMatMul,
}

/// What the network has read: the attention cache.
#[derive(Default)]
pub(super) struct Memory {
    tokens: Vec<u32>,
    layers: Vec<LayerMemory>,
}

#[derive(Default)]
struct LayerMemory {
    keys: Cache,
    values: Cache,
}

struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    query_norm: Option<Tensor>,
    key_norm: Option<Tensor>,
    output: Linear,
    feed_forward_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
}

struct Linear {
    weight: QMatMul,
    bias: Option<Tensor>,
}

/// Shaped (key heads, capacity, head size).
#[derive(Default)]
struct Cache(Option<Tensor>);

/// What the layers share about where a batch of tokens stands.
struct Positions {
    start: usize,
    cos: Tensor,
    sin: Tensor,
    /// Hides later tokens from earlier ones; a single token needs none.
    mask: Option<Tensor>,
}

impl Network {
    pub(super) fn load(
        mut shape: Architecture,
        weights: &Weights<'_>,
        caller: &Caller<Progress>,
    ) -> Result<Self> {
        let name = |part| weights.name(None, part, "weight");
        caller.tell(Progress::Loading { done: 0, total: shape.layers as u64 });
        // GGUF stores Llama 3's position scaling as a tensor.
        if weights.has(&name("rope_freqs")) {
            let factors = weights.vector(&name("rope_freqs"))?.to_vec1::<f32>()?;
            shape.frequencies.iter_mut().zip(factors).for_each(|(turn, factor)| *turn /= factor);
        }
        let embedding = weights.matrix(&name("token_embd"))?;
        let tied = !weights.has(&name("output"));
        Ok(Self {
            head: if tied { embedding.clone() } else { weights.matrix(&name("output"))? },
            embedding,
            layers: load_layers(shape.layers, weights, caller)?,
            norm: weights.vector(&name("output_norm"))?,
            shape,
        })
    }

    pub(super) fn context_window(&self) -> usize {
        self.shape.context_window
    }

    /// Reads more tokens, at least one, and scores every token as the next.
    pub(super) fn feed(&self, memory: &mut Memory, tokens: &[u32]) -> Result<Vec<f32>> {
        let positions = Positions::new(memory.tokens.len(), tokens.len(), &self.shape.frequencies)?;
        let mut x = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        memory.layers.resize_with(self.layers.len(), LayerMemory::default);
        for (layer, memory) in self.layers.iter().zip(&mut memory.layers) {
            x = layer.forward(&x, memory, &positions, &self.shape)?;
        }
        memory.tokens.extend(tokens);
        let last = x.narrow(0, tokens.len().saturating_sub(1), 1)?;
        let last = rms_norm(&last, &self.norm, self.shape.norm_epsilon)?;
        self.head.forward(&last)?.squeeze(0)?.to_vec1()
    }
}

fn load_layers(
    count: usize,
    weights: &Weights<'_>,
    caller: &Caller<Progress>,
) -> Result<Vec<Layer>> {
    let threads = candle_core::utils::get_num_threads().max(1);
    let done = AtomicUsize::new(0);
    let load = |index: &usize| {
        caller.still_waiting().map_err(Error::wrap)?;
        let layer = Layer::load(*index, weights)?;
        let done = done.fetch_add(1, Ordering::Relaxed) as u64 + 1;
        caller.tell(Progress::Loading { done, total: count as u64 });
        Ok(layer)
    };
    let indices: Vec<usize> = (0..count).collect();
    std::thread::scope(|scope| {
        let shares: Vec<_> = (indices.chunks(count.div_ceil(threads)))
            .map(|share| scope.spawn(|| share.iter().map(load).collect::<Result<Vec<_>>>()))
            .collect();
        let mut layers = Vec::with_capacity(count);
        for share in shares {
            layers.extend(share.join().map_err(|_| Error::msg("a tensor is damaged"))??);
        }
        Ok(layers)
    })
}

impl Layer {
    fn load(index: usize, weights: &Weights<'_>) -> Result<Self> {
        let name = |part: &str, suffix: &str| weights.name(Some(index), part, suffix);
        let optional = |name: String| weights.has(&name).then(|| weights.vector(&name)).transpose();
        let linear = |part: &str| -> Result<Linear> {
            let weight = weights.matrix(&name(part, "weight"))?;
            Ok(Linear { weight, bias: optional(name(part, "bias"))? })
        };
        Ok(Self {
            attention_norm: weights.vector(&name("attn_norm", "weight"))?,
            query: linear("attn_q")?,
            key: linear("attn_k")?,
            value: linear("attn_v")?,
            query_norm: optional(name("attn_q_norm", "weight"))?,
            key_norm: optional(name("attn_k_norm", "weight"))?,
            output: linear("attn_output")?,
            feed_forward_norm: weights.vector(&name("ffn_norm", "weight"))?,
            gate: linear("ffn_gate")?,
            up: linear("ffn_up")?,
            down: linear("ffn_down")?,
        })
    }

    fn forward(
        &self,
        x: &Tensor,
        memory: &mut LayerMemory,
        at: &Positions,
        shape: &Architecture,
    ) -> Result<Tensor> {
        let normed = rms_norm(x, &self.attention_norm, shape.norm_epsilon)?;
        let x = (x + self.attend(&normed, memory, at, shape)?)?;
        let normed = rms_norm(&x, &self.feed_forward_norm, shape.norm_epsilon)?;
        let gated = (self.gate.forward(&normed)?.silu()? * self.up.forward(&normed)?)?;
        x + self.down.forward(&gated)?
    }

    fn attend(
        &self,
        x: &Tensor,
        memory: &mut LayerMemory,
        at: &Positions,
        shape: &Architecture,
    ) -> Result<Tensor> {
        let &Architecture { heads, kv_heads, head_size, .. } = shape;
        let tokens = x.dim(0)?;
        let by_head = |x: Tensor| x.reshape((tokens, (), head_size))?.transpose(0, 1)?.contiguous();
        let rotated = |linear: &Linear, norm: &Option<Tensor>| {
            let mut x = linear.forward(x)?.reshape((1, tokens, (), head_size))?;
            if let Some(norm) = norm {
                x = rms_norm(&x, norm, shape.norm_epsilon)?;
            }
            if shape.interleaved {
                x = x.reshape(((), head_size / 2, 2))?.t()?.reshape(x.shape())?;
            }
            by_head(rope_thd(&x, &at.cos, &at.sin)?)
        };
        let queries = (rotated(&self.query, &self.query_norm)? / (head_size as f64).sqrt())?;
        let keys = memory.keys.write(at.start, &rotated(&self.key, &self.key_norm)?)?;
        let values = memory.values.write(at.start, &by_head(self.value.forward(x)?)?)?;

        // The heads that share a key head are stacked as rows, so that no key is copied.
        let mut scores = queries.reshape((kv_heads, (), head_size))?.matmul(&keys.t()?)?;
        if let Some(mask) = &at.mask {
            let masked = scores.reshape((heads, tokens, ()))?.broadcast_add(mask)?;
            scores = masked.reshape(scores.shape())?;
        }
        let mixed = softmax_last_dim(&scores)?.matmul(&values)?;
        let mixed = mixed.reshape((heads, tokens, head_size))?.transpose(0, 1)?;
        self.output.forward(&mixed.reshape((tokens, heads * head_size))?)
    }
}

impl Module for Linear {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let product = self.weight.forward(x)?;
        self.bias.as_ref().map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    }
}

impl Memory {
    /// Forgets all but the start that it shares with `prompt`, and gives that length. The prompt's
    /// last token is always left to feed, since its scores are not kept.
    pub(super) fn rewind_to(&mut self, prompt: &[u32]) -> usize {
        let shared = self.tokens.iter().zip(prompt).take_while(|(old, new)| old == new).count();
        self.tokens.truncate(shared.min(prompt.len().saturating_sub(1)));
        self.tokens.len()
    }
}

impl Cache {
    /// Stores `new` from position `start` on, and gives everything up to its end.
    fn write(&mut self, start: usize, new: &Tensor) -> Result<Tensor> {
        let (heads, tokens, head_size) = new.dims3()?;
        let end = start + tokens;
        let store = match &self.0 {
            Some(store) if store.dim(1)? >= end => store,
            outgrown => {
                let capacity = (end + end / 4).next_multiple_of(CACHE_GROWTH_TOKENS);
                let store = Tensor::zeros((heads, capacity, head_size), DType::F32, &Device::Cpu)?;
                if let Some(old) = outgrown {
                    store.slice_set(old, 1, 0)?;
                }
                self.0.insert(store)
            }
        };
        store.slice_set(new, 1, start)?;
        store.narrow(1, 0, end)
    }
}

impl Positions {
    fn new(start: usize, tokens: usize, frequencies: &[f32]) -> Result<Self> {
        let end = start + tokens;
        let angles = (start..end).flat_map(|at| frequencies.iter().map(move |f| at as f32 * f));
        let angles = Tensor::from_iter(angles, &Device::Cpu)?.reshape((tokens, ()))?;
        let mask = (tokens > 1).then(|| {
            let row =
                |at| (0..end).map(move |other| if other > at { f32::NEG_INFINITY } else { 0.0 });
            Tensor::from_iter((start..end).flat_map(row), &Device::Cpu)?.reshape((tokens, end))
        });
        Ok(Self { start, cos: angles.cos()?, sin: angles.sin()?, mask: mask.transpose()? })
    }
}
