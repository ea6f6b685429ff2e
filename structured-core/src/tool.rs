//! A call's tools, whose arguments are a [`StructuredOutput`].

use std::sync::Arc;

use serde::Serialize;

use crate::call::Call;
use crate::error::Source;
use crate::output::StructuredOutput;

impl<'a, T, E> Call<'a, T, E> {
    /// Lets the model look something up before it answers.
    ///
    /// The doc comment of `A` describes the tool. The arguments are checked and repaired like any answer, and `run` gets
    /// only those that pass. The model is shown what it gives, as JSON. If it fails, the call ends as
    /// [`ErrorKind::Check`](crate::ErrorKind::Check), so give `Ok(None)` for what is not there.
    ///
    /// ```
    /// use structured_core::StructuredOutput;
    /// use structured_core::provider::ToolCall;
    /// use structured_core::testing::Scripted;
    ///
    /// /// Gives the price of an order, in cents.
    /// #[derive(serde::Deserialize, StructuredOutput)]
    /// struct GetPrice {
    ///     order: u32,
    /// }
    ///
    /// async fn price(query: GetPrice) -> std::io::Result<Option<u32>> {
    ///     Ok((query.order == 7).then_some(500))
    /// }
    ///
    /// let provider = Scripted::new([[ToolCall::new("get_price", r#"{"order": 7}"#)]]).then("500");
    /// let cents = u32::complete(&provider, "What did order 7 cost?").tool("get_price", price).blocking()?;
    /// assert_eq!(cents, 500);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn tool<A, F, R, X>(self, name: &str, run: impl Fn(A) -> F + Send + Sync + 'a) -> Self
    where
        A: StructuredOutput + Send,
        F: Future<Output = Result<R, X>> + Send + 'a,
        R: Serialize,
        X: Into<Source>,
    {
        self.add_tool(name, A::contract().map(|contract| Arc::clone(&contract.0)), run)
    }
}
