//! Reads a long text in parts, and gives one value.
//!
//! The text is `split`, each part is asked about under a `relaxed` contract, and the answers are joined. Lists lose
//! what the `overlap` doubled, and each `dispute` is asked about once more. The call itself then checks the result.

mod answer;
mod dispute;
mod join;
mod overlap;
mod reader;
mod relaxed;
mod split;

use std::sync::Arc;

use reader::PartsReader;

use super::Call;
use super::policy::Scope;
use super::run::PartsReading;
use super::settings::Settings;
use crate::lowering::Compiled;
use crate::message::Role;
use crate::provider::Provider;

impl<T, E> Call<'_, T, E> {
    /// Reads the user's last message in parts of at most this many characters, and joins the answers into one value.
    /// It needs the `parts` feature.
    ///
    /// Every other message goes with each part, so put instructions in [`system`](Self::system). A request about parts
    /// that disagree can be twice as long as a part.
    ///
    /// ```
    /// use structured_core::StructuredOutput;
    /// use structured_core::testing::Scripted;
    ///
    /// let provider = Scripted::new([r#"["Ada"]"#, r#"["Alan"]"#]);
    /// let text = "Ada opened the meeting.\n\nAlan closed the meeting.";
    /// let names = Vec::<String>::complete(&provider, text).system("Who spoke?").in_parts(40).blocking()?;
    /// assert_eq!(names, ["Ada", "Alan"]);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn in_parts(mut self, characters: usize) -> Self {
        self.settings.part_size = Some(characters);
        self
    }

    /// While a text is read [`in_parts`](Self::in_parts), calls `show` with how many steps are done, and how many
    /// there are. A step is a part, or a question about parts that disagree, so their number can grow.
    pub fn on_progress(mut self, show: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        self.settings.on_progress = Some(Arc::new(show));
        self
    }
}

/// `None` unless the call is to read in parts, and has a text to split.
pub(super) fn reading<'a>(
    contract: &Arc<Compiled>,
    providers: &[&'a dyn Provider],
    settings: &Settings,
    scope: &Scope,
) -> Option<PartsReading<'a>> {
    let size = settings.part_size?;
    let message = settings.messages.iter().rposition(|message| message.role == Role::User)?;
    let text = &settings.messages[message].content;
    let length = text.chars().count();
    let is_last_resort = length <= size;
    let size = if is_last_resort { split::smaller(length)? } else { size };
    let reader = PartsReader {
        contract: Arc::clone(contract),
        providers: providers.to_vec(),
        settings: settings.clone(),
        scope: scope.clone(),
        message,
    };
    (!text.trim().is_empty()).then(|| PartsReading { is_last_resort, result: Box::pin(reader.read(size)) })
}
