//! Typed, checked values from language models.

mod lowering;
mod message;
pub mod provider;

pub use lowering::Dialect;
pub use message::{Attachment, Message, Messages, Role};
pub use provider::{Chain, Mode, Provider, Usage};
