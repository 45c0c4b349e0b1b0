//! The built binary, on real mounts. A test that cannot mount fails.

mod harness;
mod mcp_client;
mod server;

mod agent;
mod agents;
mod cli;
mod conformance;
mod contract;
mod core;
mod defaults;
mod docs;
mod drain;
mod drill;
mod exchange;
mod faults;
mod frozen;
mod landing;
mod layers;
mod lead;
mod life;
mod mcp;
mod postgres;
mod resume;
mod running;
mod sessions;
mod setup;
mod snapshots;
mod sync;
mod tools;
mod unmounted;
mod upgrades;
mod waking;
mod work;
