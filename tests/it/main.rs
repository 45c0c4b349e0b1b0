//! The built binary, on real mounts. A test that cannot mount fails.

mod harness;
mod mcp_client;
mod server;

mod agents;
mod cli;
mod contract;
mod core;
mod docs;
mod drain;
mod exchange;
mod faults;
mod frozen;
mod life;
mod postgres;
mod sync;
mod tools;
mod work;
