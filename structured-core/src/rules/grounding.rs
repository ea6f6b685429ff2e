//! Whether a quote stands in a source text.

use super::Violation;
use crate::evidence::is_quoted;

/// A rule that a string is quoted from the source text in the context.
///
/// Use it where the source is not the user's message. Otherwise `#[structured(grounded)]` needs no context, and also
/// finds numbers and dates. A miss is a repairable `not_grounded` issue.
///
/// White space, ligatures, the style of quotes and dashes, and hyphens at a line's end make no difference. A quote
/// may not be blank, and may not start or end inside a number or inside a Latin, Greek or Cyrillic word.
///
/// ```
/// use structured_core::{StructuredOutput, grounded};
///
/// #[derive(Debug, serde::Deserialize, StructuredOutput)]
/// #[structured(context = str)]
/// struct Claim {
///     #[structured(rule = grounded)]
///     quote: String,
/// }
///
/// let source = "The parcel arrived\non Monday.";
/// assert!(Claim::from_json_with(r#"{"quote": "arrived on Monday"}"#, source).is_ok());
/// assert!(Claim::from_json_with(r#"{"quote": "arrived on Friday"}"#, source).is_err());
/// ```
///
/// # Errors
///
/// If the source does not hold the quote.
pub fn grounded<S: AsRef<str> + ?Sized>(quote: &str, source: &S) -> Result<(), Violation> {
    if is_quoted(quote, source.as_ref()) {
        return Ok(());
    }
    Err(Violation::new("not_grounded", "expected words copied exactly from the source text").repairable())
}
