//! The schema stage after the machine: the inspector, and then the `jsonschema` crate.

use crate::issue::MAX_ISSUES;
use crate::json::Tape;
use crate::reader::{inspect_and_normalise, metered};
use crate::schema::{Finding, Schema};

/// Decides what the machine left for review, on a finished tape in the contract's own form.
pub(super) fn review(
    schema: &Schema,
    text: &str,
    tape: &mut Tape,
    needs_review: bool,
    trimmed: &mut Vec<usize>,
) -> Result<(), Vec<Finding>> {
    let graph = &schema.graph;
    let mut findings =
        if needs_review { inspect_and_normalise(graph, graph.root, text, tape, trimmed) } else { Vec::new() };
    // The delegate is shown a `Value`, which would hide a repeated key or a rounded number.
    let is_faithful =
        !findings.iter().any(|finding| matches!(finding.code, "duplicate_field" | "out_of_range" | "too_complex"));
    if let Some(delegate) = schema.delegate.as_ref().filter(|_| is_faithful) {
        let known = findings.len();
        for found in metered(tape.root(text), || delegate.check(tape.root(text))) {
            let is_same =
                |known: &Finding| (known.offset, &known.key, known.code) == (found.offset, &found.key, found.code);
            // The reader has said more about a union than that nothing fits.
            if !findings.iter().any(is_same) && (known == 0 || found.code != "no_matching_variant") {
                findings.push(found);
            }
        }
        findings.truncate(MAX_ISSUES);
    }
    if findings.is_empty() { Ok(()) } else { Err(findings) }
}
