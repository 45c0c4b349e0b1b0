//! The built binary, on real mounts. A test that cannot mount fails.

mod harness;

mod agents;
mod cli;
mod core;
mod docs;
mod drain;
mod exchange;
mod faults;
mod life;
mod postgres;
mod sync;
mod tools;
mod work;
