//! The crate's build script.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=src/platform/build.rs");
    // Cargo cannot turn a default feature off for one system. So the source checks a derived feature,
    // `mount`, which is on when `fuse` is on and the target is Unix.
    println!(r#"cargo::rustc-check-cfg=cfg(feature, values("mount"))"#);
    if env::var_os("CARGO_FEATURE_FUSE").is_some() && env::var_os("CARGO_CFG_UNIX").is_some() {
        println!(r#"cargo::rustc-cfg=feature="mount""#);
    }
    // Some tests are scripts for bash and GNU's tools, with file names that only Linux allows.
    println!("cargo::rustc-check-cfg=cfg(gnu_tools)");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cfg=gnu_tools");
    }
    // Microsoft's linker gives the main thread 1 MiB of stack, and MinGW's 2. The other systems give it 8.
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_microsoft = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|tools| tools == "msvc");
        let option = if is_microsoft { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={option}{}", 8 << 20);
    }
}
