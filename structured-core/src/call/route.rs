//! Chooses how one provider is asked: the mode, the wire form and the opening conversation.

use serde_json::Value;

use super::policy::LookUp;
use super::settings::Settings;
use super::tools::DeclaredTool;
use super::wording;
use crate::error::{Error, ErrorKind};
use crate::lowering::Compiled;
use crate::message::Message;
use crate::pipeline::Lowered;
use crate::provider::{Format, Mode, Profile, ProviderError, Tool, ToolStep, ToolSupport};
use crate::schema::Dialect;

pub(super) struct Route {
    pub lowered: Lowered,
    pub format: Format,
    pub messages: Vec<Message>,
    /// In wire form, the nearest first.
    pub nearest_answers: Vec<Value>,
    /// Whether the messages describe the contract. If not, the provider is trusted to show it.
    pub has_contract: bool,
    /// Why a better mode was passed over.
    pub reason: Option<String>,
    /// The tools that are offered, each with the wire form of its arguments.
    pub tools: Vec<(Tool, Lowered)>,
    /// The turns in which the model has called them.
    pub steps: Vec<ToolStep>,
    /// How many of the call's look-ups were made before this route, and are shown as text.
    pub inherited_look_ups: usize,
    /// This is the first of two phases, and its replies are no answers.
    pub is_for_look_ups: bool,
}

/// How far a call with tools has come.
#[derive(Clone, Copy)]
pub(super) struct ToolProgress<'a> {
    pub look_ups: &'a [LookUp],
    /// The model has said that it needs no more.
    pub is_done: bool,
}

/// What a provider has turned down during this call. Providers have limits that they do not publish.
#[derive(Default)]
pub(super) struct Refusals {
    modes: Vec<Mode>,
    /// It cannot enforce this schema.
    enforcement: bool,
    latest: Option<Error>,
}

impl Refusals {
    /// Rules out what `error` says that the provider does not take. False if it says nothing of the kind.
    pub fn add(&mut self, format: &Format, error: &ProviderError) -> bool {
        if format.mode == Mode::Prompt || !(error.is_schema_too_complex || error.is_mode_refused) {
            return false;
        }
        if error.is_schema_too_complex && format.strict {
            self.enforcement = true;
        } else {
            self.modes.push(format.mode);
        }
        self.latest = Some(error.clone().into());
        true
    }
}

impl Route {
    /// The provider's best mode that can carry the contract, and that it has not turned down.
    pub fn new(
        contract: &Compiled,
        profile: &Profile,
        settings: &Settings,
        refusals: &Refusals,
        progress: ToolProgress<'_>,
    ) -> Result<Self, Error> {
        let dialect =
            Dialect { upper_bounds: profile.dialect.upper_bounds || settings.upper_bounds, ..profile.dialect };
        let modes = settings.mode.as_ref().map_or(&profile.modes[..], std::slice::from_ref);
        let is_open = |mode: &Mode| match mode {
            Mode::Native if refusals.enforcement => false,
            Mode::Tool if settings.needs_logprobs() => false,
            _ => !refusals.modes.contains(mode),
        };
        let mut passed_over = refusals.latest.clone();
        for mode in modes.iter().copied().filter(is_open) {
            let (lowered, strict) = match lower(contract, mode, &dialect, !refusals.enforcement) {
                Ok(lowered) => lowered,
                Err(error) => {
                    passed_over.get_or_insert(error);
                    continue;
                }
            };
            // An example or an earlier answer may have had other choices.
            let to_wire = |value: &Value| match (lowered.encode(value), &settings.unnarrowed) {
                (Err(_), Some(whole)) => lower(whole, mode, &dialect, !refusals.enforcement)?.0.encode(value),
                (encoded, _) => encoded,
            };
            let encode = |(input, output): &(String, Value)| match to_wire(output) {
                Ok(output) => Ok((input.clone(), output)),
                Err(error) => {
                    Err(error.superseded_by(ErrorKind::Configuration, "an example cannot be shown to the model"))
                }
            };
            let mut examples: Vec<_> = settings.examples.iter().map(encode).collect::<Result<_, _>>()?;
            let has_contract = !(mode == Mode::Tool || (mode == Mode::Native && profile.shows_schema));
            let mut format =
                Format { mode, name: contract.schema.name.clone(), schema: lowered.shared_schema(), strict };
            let offered = if progress.is_done { &[] } else { &settings.tools[..] };
            let tools = offered.iter().map(|tool| offer(tool, &dialect, !refusals.enforcement));
            let tools: Vec<_> = tools.collect::<Result<_, _>>()?;
            let is_for_look_ups = !tools.is_empty()
                && profile.tools == ToolSupport::Separate
                && matches!(mode, Mode::Native | Mode::Json);
            let mut messages = if is_for_look_ups {
                format.mode = Mode::Prompt;
                format.strict = false;
                wording::ask_for_look_ups(&settings.messages, lowered.prompt())
            } else {
                wording::instruct(settings, mode, has_contract.then(|| lowered.prompt()), &examples)
            };
            encode_answers(&mut messages, to_wire);
            wording::add_look_ups(&mut messages, progress.look_ups);
            let nearest = examples.drain(settings.nearest_examples.clone());
            let nearest_answers = nearest.rev().map(|(_, answer)| answer).collect();
            let reason = passed_over.map(|error| error.to_string());
            return Ok(Self {
                lowered,
                format,
                messages,
                nearest_answers,
                has_contract,
                reason,
                tools,
                steps: Vec::new(),
                inherited_look_ups: progress.look_ups.len(),
                is_for_look_ups,
            });
        }
        Err(passed_over.unwrap_or_else(|| {
            Error::new(ErrorKind::Configuration, format!("the provider {} offers no mode", profile.provider))
        }))
    }
}

fn offer(tool: &DeclaredTool, dialect: &Dialect, may_enforce: bool) -> Result<(Tool, Lowered), Error> {
    let (lowered, strict) = lower(&tool.arguments, Mode::Tool, dialect, may_enforce)?;
    let graph = &tool.arguments.schema.graph;
    let description = graph.aliases(graph.root).find_map(|id| graph.notes(id).description.text()).unwrap_or_default();
    Ok((Tool { name: tool.name.clone(), description, schema: lowered.shared_schema(), strict }, lowered))
}

/// Puts earlier answers into wire form, since a model imitates them. One of another type stays as it is.
fn encode_answers(messages: &mut [Message], to_wire: impl Fn(&Value) -> Result<Value, Error>) {
    for message in messages.iter_mut().filter(|message| message.is_answer) {
        if let Some(answer) = serde_json::from_str(&message.content).ok().and_then(|value| to_wire(&value).ok()) {
            message.content = wording::spaced(&answer);
        }
    }
}

/// The wire form for `mode`, and whether the provider can enforce it.
fn lower(contract: &Compiled, mode: Mode, dialect: &Dialect, may_enforce: bool) -> Result<(Lowered, bool), Error> {
    let loose = |like: Dialect| Lowered::new(contract, &like).map(|lowered| (lowered, false));
    match mode {
        Mode::Native => Ok((Lowered::new(contract, dialect)?, true)),
        Mode::Tool => {
            let strict = may_enforce.then(|| Lowered::new(contract, &Dialect { any_root: false, ..*dialect }));
            let (lowered, strict) = match strict {
                Some(Ok(lowered)) => (lowered, true),
                _ => loose(Dialect::LOOSE)?,
            };
            lowered.check_tool_keys(dialect)?;
            Ok((lowered, strict))
        }
        Mode::Json => loose(Dialect::JSON_SCHEMA)
            .and_then(|plain| if plain.0.is_object() { Ok(plain) } else { loose(Dialect::LOOSE) }),
        Mode::Prompt => loose(Dialect::JSON_SCHEMA),
    }
}
