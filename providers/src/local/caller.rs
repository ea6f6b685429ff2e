//! The worker's link to a call that waits for a reply.

use structured_core::provider::{Chunk, ChunkStream, Fault, Heartbeat, ProviderError};

use super::error::Result;

pub(super) struct Caller {
    chunks: async_channel::Sender<Result<Chunk>>,
    heartbeat: Heartbeat,
}

impl Caller {
    /// Also returns the stream that receives what is sent. Dropping that stream cancels the call.
    pub fn new(heartbeat: Heartbeat) -> (Self, ChunkStream<'static>) {
        let (chunks, receiver) = async_channel::unbounded();
        (Self { chunks, heartbeat }, Box::pin(receiver))
    }

    /// Fails if the call has been dropped, so that `?` abandons the work. It also sends a heartbeat, so that slow work
    /// does not time out.
    pub fn check_cancelled(&self) -> Result<()> {
        self.heartbeat.beat();
        if self.chunks.is_closed() {
            Err(ProviderError::new(Fault::Unavailable, "the call was dropped"))
        } else {
            Ok(())
        }
    }

    pub fn send(&self, chunk: Result<Chunk>) {
        // It fails only when nobody listens any more.
        let _ = self.chunks.try_send(chunk);
    }
}
