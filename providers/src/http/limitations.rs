//! The limitations that a server has shown so far, so that later requests avoid them.

use std::sync::{PoisonError, RwLock};

use structured_core::Mode;

#[derive(Default)]
pub(super) struct Limitations(RwLock<Vec<Limitation>>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Limitation {
    NoStreaming(Mode),
    NoSystemMessage,
    /// llama.cpp promises to keep a connection open, and closes it after each stream.
    ClosesConnections,
}

impl Limitations {
    pub fn has(&self, limitation: Limitation) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).contains(&limitation)
    }

    pub fn add(&self, limitation: Limitation) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if !known.contains(&limitation) {
            known.push(limitation);
        }
    }
}
