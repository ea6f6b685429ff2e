//! Model providers for `structured-core`.
