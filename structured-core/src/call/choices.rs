//! A call's choices that are known only at run time.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::Call;

impl<T, E> Call<'_, T, E> {
    /// Limits a field to these strings or numbers. They are sent and checked as an enum.
    ///
    /// `path` is in the JSON's names, with `[]` for each item of a list and `*` for each value of a map. A field that
    /// may be null still may. A wrong path, or a value that the field does not allow, ends the call before any request.
    ///
    /// ```
    /// use structured_core::StructuredOutput;
    /// use structured_core::testing::Scripted;
    ///
    /// #[derive(serde::Deserialize, StructuredOutput)]
    /// struct Expense {
    ///     category: String,
    /// }
    ///
    /// let provider = Scripted::new([r#"{"category": "food"}"#, r#"{"category": "meals"}"#]);
    /// let expense = Expense::complete(&provider, "Lunch, $12").choices("category", ["travel", "meals"]).blocking()?;
    /// assert_eq!(expense.category, "meals");
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn choices(mut self, path: &str, values: impl IntoIterator<Item: Serialize>) -> Self {
        let Ok(contract) = &self.contract else { return self };
        self.settings.unnarrowed.get_or_insert_with(|| Arc::clone(contract));
        let mut json = Vec::new();
        let written = serde_json::Serializer::new(&mut json).collect_seq(values).map_err(|error| error.to_string());
        match written.and_then(|()| contract.with_choices(path, json)) {
            Ok(narrowed) => self.contract = Ok(narrowed),
            Err(problem) => self.refuse(format!("the choices for `{path}` cannot be used: {problem}")),
        }
        self
    }
}
