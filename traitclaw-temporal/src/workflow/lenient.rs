use temporalio_common::data_converters::{
    GenericPayloadConverter, PayloadConversionError, SerializationContext, TemporalDeserializable,
    TemporalSerializable,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

/// The input of a signal; None if it is missing or malformed.
///
/// Any client may send a signal, and one that the SDK cannot read fails the workflow's task for ever.
pub(crate) struct Lenient<T>(pub(crate) Option<T>);

impl<T: TemporalDeserializable + 'static> TemporalDeserializable for Lenient<T> {
    fn from_payloads(
        context: &SerializationContext<'_>,
        payloads: Vec<Payload>,
    ) -> Result<Self, PayloadConversionError> {
        Ok(Self(context.converter.from_payloads(context, payloads).ok()))
    }
}

impl<T: TemporalSerializable + 'static> TemporalSerializable for Lenient<T> {
    fn to_payloads(
        &self,
        context: &SerializationContext<'_>,
    ) -> Result<Vec<Payload>, PayloadConversionError> {
        self.0.iter().map(|input| context.converter.to_payload(context, input)).collect()
    }
}
