//! Chooses, for each input, the examples that are most like it.

mod index;
mod terms;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use index::Index;

use super::Call;
use crate::message::Role;
use crate::text::fold;

const DEFAULT_SHOTS: usize = 8;

/// Inputs with their right answers, from which [`Call::examples`] shows the model those nearest to its own input.
///
/// Build it once, and share it between calls. Clones are cheap. It needs the `examples` feature.
///
/// ```
/// use structured_core::testing::Scripted;
/// use structured_core::{Examples, Labels, StructuredOutput};
///
/// let mut labels = Labels::new(bool::contract()?);
/// labels.add(1, "The parcel came early.", true)?;
/// labels.add(2, "The screen is cracked.", false)?;
/// let examples = Examples::new(&labels).shots(1);
///
/// let provider = Scripted::new(["false"]);
/// bool::complete(&provider, "My screen has a crack.").examples(&examples).blocking()?;
/// assert_eq!(provider.requests()[0].messages[1].content, "The screen is cracked.");
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Examples {
    rows: Arc<[(String, Value)]>,
    index: Arc<Index>,
    shots: usize,
}

impl Examples {
    pub(crate) fn from_rows(rows: Arc<[(String, Value)]>) -> Self {
        let index = Arc::new(Index::new(rows.iter().map(|(input, _)| input.as_str())));
        Self { rows, index, shots: DEFAULT_SHOTS }
    }

    /// How many examples a call shows. 8 by default.
    #[must_use]
    pub fn shots(mut self, shots: usize) -> Self {
        self.shots = shots;
        self
    }

    /// The rows for `input` in the order in which they are shown, and how many of the last were chosen for being near.
    fn choose(&self, input: &str) -> (Vec<usize>, usize) {
        // Showing a row its own answer would make any evaluation perfect.
        let own = self.index.rows_with_text(&fold(input));
        let others = (0..self.rows.len()).filter(|row| own.binary_search(row).is_err());
        if self.rows.len() - own.len() <= self.shots {
            return (others.collect(), 0);
        }
        let mut chosen = self.index.nearest(input, self.shots, own);
        // Rows that have nothing in common with the input still show the form of an answer.
        let mut near = chosen.clone();
        near.sort_unstable();
        chosen.extend(others.filter(|row| near.binary_search(row).is_err()).take(self.shots - near.len()));
        // A model follows the last example most.
        chosen.reverse();
        (chosen, near.len())
    }
}

impl fmt::Debug for Examples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Examples({} of {})", self.shots, self.rows.len())
    }
}

impl<T, E> Call<'_, T, E> {
    /// Shows the model the examples that are nearest to the last user message, the nearest last.
    ///
    /// If there are no more than [`shots`](Examples::shots), it shows them all, in their order. An example with the
    /// same text as the message, apart from case and white space, is never shown.
    pub fn examples(mut self, examples: &Examples) -> Self {
        let input = self.settings.messages.iter().rfind(|message| message.role == Role::User);
        let (chosen, near) = examples.choose(input.map_or("", |message| &message.content));
        let shown = Arc::make_mut(&mut self.settings.examples);
        shown.extend(chosen.into_iter().map(|row| examples.rows[row].clone()));
        self.settings.nearest_examples = shown.len() - near..shown.len();
        self
    }
}
