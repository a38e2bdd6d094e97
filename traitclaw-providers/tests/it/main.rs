//! The providers, through real HTTP on loopback.

mod agents;
mod connecting;
mod faults;
mod histories;
mod llama;
mod recordings;
mod replay;
mod schemas;
mod server;
mod streams;
mod support;
mod transport;
