//! Read-only calls that start while the rest of their reply is still streaming in.

use std::sync::Arc;
use std::task::Context;

use traitclaw_core::driver::{Gate, Invocation, Places};
use traitclaw_core::{ToolCall, ToolSet};

use super::calls::{InFlight, MAX_AT_ONCE, begin};

pub(super) struct EarlyCalls<'t> {
    /// None once a call has come that may not start early, which holds back all after it.
    places: Option<Places>,
    started: Vec<Invocation>,
    in_flight: InFlight<'t>,
}

impl<'t> EarlyCalls<'t> {
    pub(super) fn new(places: Places) -> Self {
        Self { places: Some(places), started: Vec::new(), in_flight: InFlight::default() }
    }

    /// Starts the reply's next call if it changes nothing and needs no one's word.
    pub(super) fn offer(&mut self, call: &ToolCall, gate: &Arc<Gate>, tools: &'t ToolSet) {
        let harmless = tools.get(&call.name).is_some_and(|tool| tool.definition().policy.read_only);
        self.places.take_if(|_| !harmless || self.started.len() == MAX_AT_ONCE);
        let Some(places) = &mut self.places else { return };
        let invocation = places.place(call.clone());
        if call.whole_arguments().is_none() || !gate.admits_unasked(tools, &invocation) {
            self.places = None;
            return;
        }
        self.in_flight.push(begin(gate.clone(), tools, invocation.clone(), true));
        self.started.push(invocation);
    }

    pub(super) fn advance(&mut self, cx: &mut Context<'_>) {
        self.in_flight.advance(cx);
    }

    /// Takes the started calls off the front of `batch`, if the whole reply bore them out.
    pub(super) fn claim(self, batch: &mut Vec<Invocation>) -> Option<InFlight<'t>> {
        batch.starts_with(&self.started).then(|| {
            batch.drain(..self.started.len());
            self.in_flight
        })
    }
}
