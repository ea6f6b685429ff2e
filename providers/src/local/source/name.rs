//! Checks the names that come from a user, a model's files or the Hub.

/// Whether `name` is safe as a single segment of a path or a URL.
pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}
