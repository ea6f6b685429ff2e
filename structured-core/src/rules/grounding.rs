use super::Violation;

/// A rule that a string is quoted from the source text in the context, apart from white space.
///
/// Small models return values that are valid but invented. A miss is a repairable `not_grounded` issue.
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
    // Dropped rather than collapsed, since Chinese and Japanese lines break where there is no space.
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    if source.as_ref().contains(quote) || squeeze(source.as_ref()).contains(&squeeze(quote)) {
        return Ok(());
    }
    Err(Violation::new("not_grounded", "expected words copied exactly from the source text").repairable())
}
