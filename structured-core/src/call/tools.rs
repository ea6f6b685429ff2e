//! Checks a model's calls of the caller's tools, and runs those that pass.

use std::future::ready;
use std::pin::Pin;
use std::sync::Arc;

use futures_util::future::try_join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::policy::{LookUp, Policy};
use super::{Call, fields, wording};
use crate::error::{Error, Source};
use crate::issue::{Defect, MAX_ISSUES};
use crate::lowering::Compiled;
use crate::path::Segment;
use crate::pipeline::Pipeline;
use crate::provider::{ToolCall, ToolResult};
use crate::rules::{self, Rules};

/// The most tools that run in one step.
const MAX_CALLS: usize = 32;

/// A tool as the caller declared it.
#[derive(Clone)]
pub(super) struct DeclaredTool {
    pub name: String,
    pub arguments: Arc<Compiled>,
}

type Pending<'a, T, E> = Pin<Box<dyn Future<Output = Result<T, E>> + Send + 'a>>;

/// Checks the arguments in a pipeline, and gives the tool's run on them. That starts when it is first awaited.
pub(super) type Handler<'a> =
    Box<dyn Fn(&mut Pipeline) -> Result<Pending<'a, String, Source>, Vec<Defect>> + Send + 'a>;

/// A call's result, with its arguments if the tool ran.
type Answered = (ToolResult, Option<Value>);

pub(super) type PendingResults<'a> = Pending<'a, Vec<Answered>, Error>;

impl<'a, T, E> Call<'a, T, E> {
    pub(crate) fn add_tool<A, F, R, X>(
        mut self,
        name: &str,
        arguments: Result<Arc<Compiled>, Error>,
        run: impl Fn(A) -> F + Send + Sync + 'a,
    ) -> Self
    where
        A: DeserializeOwned + Rules + Send + 'static,
        F: Future<Output = Result<R, X>> + Send + 'a,
        R: Serialize,
        X: Into<Source>,
    {
        match arguments {
            Ok(arguments) => self.settings.tools.push(DeclaredTool { name: name.into(), arguments }),
            Err(error) => self.contract = Err(error),
        }
        let run = Arc::new(run);
        self.checks.tools.push(Box::new(move |pipeline| {
            let arguments: A = pipeline.finish()?;
            let mut defects = rules::check(&arguments, Some(&()));
            if !defects.is_empty() {
                pipeline.locate(&mut defects);
                return Err(defects);
            }
            let run = Arc::clone(&run);
            Ok(Box::pin(async move { Ok(serde_json::to_string(&run(arguments).await.map_err(Into::into)?)?) }))
        }));
        self
    }
}

/// The issues of `calls`, and the results that the model is to get. No tool runs until those are awaited.
pub(super) fn prepare<'a>(
    calls: &[ToolCall],
    handlers: &[Handler<'a>],
    policy: &Policy<'_>,
) -> (Vec<Defect>, PendingResults<'a>) {
    let mut defects = Vec::new();
    let mut results = Vec::new();
    for (position, call) in calls.iter().enumerate() {
        let tool = policy.settings.tools.iter().position(|tool| tool.name == call.name);
        let prepared = match tool {
            _ if position >= MAX_CALLS => Err(wording::TOO_MANY_CALLS.into()),
            Some(tool) => prepare_call(call, tool, &handlers[tool], policy).map_err(|found| {
                let feedback = wording::feedback(&found, None);
                defects.extend(found.into_iter().map(|mut defect| {
                    defect.issue.path.0.insert(0, Segment::Field(call.name.clone().into()));
                    defect
                }));
                feedback
            }),
            None if call.name == policy.contract.schema.name => Err(wording::EARLY_ANSWER.into()),
            None => {
                defects.push(Defect::syntax("malformed_output", wording::UNKNOWN_TOOL, None));
                Err(wording::UNKNOWN_TOOL.into())
            }
        };
        let refusal = |content| Box::pin(ready(Ok((ToolResult { content, is_error: true }, None)))) as Pending<_, _>;
        results.push(prepared.unwrap_or_else(refusal));
    }
    defects.truncate(MAX_ISSUES);
    (defects, Box::pin(try_join_all(results)))
}

fn prepare_call<'a>(
    call: &ToolCall,
    tool: usize,
    handler: &Handler<'a>,
    policy: &Policy<'_>,
) -> Result<Pending<'a, Answered, Error>, Vec<Defect>> {
    let mut pipeline = policy.tool_pipeline(tool).ok_or_else(Vec::new)?;
    pipeline.append(&call.arguments);
    let running = handler(&mut pipeline)?;
    let mut ungrounded = fields::ground(&pipeline, &policy.settings, &mut Vec::new());
    if !ungrounded.is_empty() {
        pipeline.locate(&mut ungrounded);
        return Err(ungrounded);
    }
    let arguments = pipeline.value().to_value();
    // A provider that takes over may ask what another has asked, and a tool must not run twice because of that.
    let is_known = |known: &&LookUp| known.tool == call.name && is_same(&known.arguments, &arguments);
    if let Some(known) = policy.inherited_look_ups().iter().find(is_known) {
        return Ok(Box::pin(ready(Ok((ToolResult { content: known.result.clone(), is_error: false }, None)))));
    }
    let what = format!("the tool `{}`", call.name);
    Ok(Box::pin(async move {
        let content = running.await.map_err(|source| Error::check(&what, source))?;
        Ok((ToolResult { content, is_error: false }, Some(arguments)))
    }))
}

/// Equality for which an absent key is a null, since one provider's wire form demands the key and another's does not.
fn is_same(first: &Value, second: &Value) -> bool {
    match (first, second) {
        (Value::Object(own), Value::Object(other)) => own
            .keys()
            .chain(other.keys().filter(|key| !own.contains_key(*key)))
            .all(|key| is_same(&first[key], &second[key])),
        (Value::Array(own), Value::Array(other)) => {
            own.len() == other.len() && own.iter().zip(other).all(|(own, other)| is_same(own, other))
        }
        _ => first == second,
    }
}
