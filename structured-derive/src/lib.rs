//! The `StructuredOutput` derive. Use it through `structured-core`.
