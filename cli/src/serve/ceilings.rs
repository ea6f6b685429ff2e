//! The operator's limits on what clients may use.

use std::time::Duration;

use clap::value_parser;

use super::memory::CALL_BYTES;

#[derive(clap::Args)]
#[command(next_help_heading = "Ceilings")]
pub(super) struct Ceilings {
    /// Requests in flight. One more is answered with 429
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub max_concurrent: u32,
    /// The size of a request. A larger one is answered with 413
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20, value_parser = value_parser!(u32).range(1..))]
    pub max_body_bytes: u32,
    /// The most attempts that a client may ask for
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=12))]
    pub max_attempts: u32,
    /// Tokens in each reply
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(1..))]
    pub max_output_tokens: u32,
    /// A call makes no further attempt once it has spent this many tokens
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u64).range(1..))]
    pub max_total_tokens: u64,
    /// The deadline of each call
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
    pub timeout: u32,
}

impl Ceilings {
    pub fn deadline(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    /// The memory for requests, responses and compiled schemas. It grows with the ceilings, from 384 MiB at their
    /// defaults.
    pub fn memory_bytes(&self) -> usize {
        let calls = (self.max_concurrent as usize).saturating_mul(CALL_BYTES);
        calls.saturating_add((self.max_body_bytes as usize).saturating_mul(160)).max(384 << 20)
    }

    /// The memory for compiling, validating and inspecting.
    pub fn job_memory_bytes(&self) -> usize {
        (self.max_body_bytes as usize).saturating_mul(320).max(320 << 20)
    }

    /// How long a shutdown waits for the requests in flight.
    pub fn grace_period(&self) -> Duration {
        self.deadline() + Duration::from_secs(5)
    }
}
