//! Token counts, any of which a server may leave out.

use structured_core::Usage;

/// `None` if the server gave neither `input` nor `output`.
pub(super) fn usage(
    input: Option<u64>,
    output: Option<u64>,
    cached: Option<u64>,
    reasoning: Option<u64>,
) -> Option<Usage> {
    input.or(output)?;
    let mut usage = Usage::new(input.unwrap_or(0), output.unwrap_or(0));
    usage.cached_tokens = cached.unwrap_or(0);
    usage.reasoning_tokens = reasoning.unwrap_or(0);
    Some(usage)
}

/// The sum of the counts that were given, if any was.
pub(super) fn total<const N: usize>(counts: [Option<u64>; N]) -> Option<u64> {
    counts.into_iter().flatten().reduce(u64::saturating_add)
}
