//! The built binary, on real mounts. A test that cannot mount fails.

mod harness;

mod faults;
mod life;
mod tools;
