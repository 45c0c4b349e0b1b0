//! Tracing. With `CRUMBFS_LOG=debug` each request gets a line with its time, and with `trace` each transaction too.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

pub fn wanted_level() -> Option<LevelFilter> {
    std::env::var("CRUMBFS_LOG").ok().filter(|level| !level.is_empty())?.parse().ok()
}

pub fn start(level: LevelFilter, writer: impl for<'w> MakeWriter<'w> + Send + Sync + 'static) {
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE)
        .log_internal_errors(false)
        .with_writer(writer);
    let wanted = Targets::new().with_target("crumbfs", level).with_default(LevelFilter::ERROR);
    let _ = tracing_subscriber::registry().with(lines).with(wanted).try_init();
}
