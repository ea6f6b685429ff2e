//! Saving a real provider's replies to a file, and answering from that file in tests.

mod file;
mod recorder;
mod replayer;

pub use recorder::Recorder;
pub use replayer::Replayer;
