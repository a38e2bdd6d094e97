//! The schemas that decoding may need, each made and parsed once.

use std::sync::Arc;

use super::{InvalidSchema, Schema};
use crate::Memo;
use crate::shape::{Shape, complete_schema, decoders_schema};

/// Where a schema comes from.
#[derive(Clone, Copy)]
pub(crate) enum SchemaSource {
    /// A shape as the model is shown it.
    Model(&'static Shape),
    /// A shape as serde enforces it.
    Decoder(&'static Shape),
    Function(fn() -> String),
}

impl SchemaSource {
    /// The schema, which `kept` keeps.
    pub(crate) fn parsed(self, kept: &Memo) -> Result<Arc<Schema>, InvalidSchema> {
        // What has one address is one source. The next byte is still within the same shape.
        let address = match self {
            Self::Model(shape) => std::ptr::from_ref(shape).addr(),
            Self::Decoder(shape) => std::ptr::from_ref(shape).addr() + 1,
            Self::Function(make) => make as usize,
        };
        kept.get_or_insert_with(address as u64, || {
            let text = match self {
                Self::Model(shape) => complete_schema(shape),
                Self::Decoder(shape) => decoders_schema(shape),
                Self::Function(make) => make(),
            };
            Schema::parse(&text).map(Arc::new)
        })
    }
}
