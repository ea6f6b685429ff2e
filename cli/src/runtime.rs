//! The async runtime of `run` and `batch`.

use crate::exit::CommandError;

/// Runs `work` on this thread, which is enough to wait for models.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, CommandError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(CommandError::mistake)?;
    Ok(runtime.block_on(work))
}
