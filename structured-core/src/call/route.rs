//! Chooses how one provider is asked: the mode, the wire form and the opening conversation.

use serde_json::Value;

use super::settings::Settings;
use super::wording;
use crate::provider::{Format, Profile};
use crate::{Contract, Dialect, Error, ErrorKind, Lowered, Message, Mode};

pub(super) struct Route {
    pub lowered: Lowered,
    pub format: Format,
    pub messages: Vec<Message>,
    /// Why a better mode was passed over.
    pub reason: Option<String>,
}

impl Route {
    /// With `refusal`, the provider has turned the strict schema down for that reason.
    pub fn new(
        contract: &Contract,
        profile: &Profile,
        settings: &Settings,
        refusal: Option<&Error>,
    ) -> Result<Self, Error> {
        let dialect =
            Dialect { upper_bounds: profile.dialect.upper_bounds || settings.upper_bounds, ..profile.dialect };
        let mut passed_over = refusal.cloned();
        for &mode in settings.mode.as_ref().map_or(&profile.modes[..], std::slice::from_ref) {
            let (lowered, strict) = match lower(contract, mode, refusal.map_or(Ok(&dialect), Err)) {
                Ok(lowered) => lowered,
                Err(error) => {
                    passed_over.get_or_insert(error);
                    continue;
                }
            };
            let encode = |(input, output): &(String, Value)| match lowered.encode(output) {
                Ok(output) => Ok((input.clone(), output)),
                Err(error) => {
                    Err(error.overtaken_by(ErrorKind::Configuration, "an example cannot be shown to the model"))
                }
            };
            let examples: Vec<_> = settings.examples.iter().map(encode).collect::<Result<_, _>>()?;
            let is_shown = mode == Mode::Tool || (mode == Mode::Native && profile.shows_schema);
            let messages =
                wording::instruct(&settings.messages, mode, (!is_shown).then(|| lowered.prompt()), &examples);
            let format = Format { mode, name: contract.name().into(), schema: lowered.shared_schema(), strict };
            return Ok(Self { lowered, format, messages, reason: passed_over.map(|error| error.to_string()) });
        }
        Err(passed_over.unwrap_or_else(|| {
            Error::new(ErrorKind::Configuration, format!("the provider {} offers no mode", profile.provider))
        }))
    }
}

/// The wire form for `mode`, and whether the provider can enforce it.
fn lower(contract: &Contract, mode: Mode, dialect: Result<&Dialect, &Error>) -> Result<(Lowered, bool), Error> {
    let dialect = dialect.map_err(Error::clone);
    let strict = |dialect: &Dialect| contract.lower(dialect).map(|lowered| (lowered, true));
    let loose = |dialect: &Dialect| contract.lower(dialect).map(|lowered| (lowered, false));
    match mode {
        Mode::Native => strict(dialect?),
        Mode::Tool => dialect
            .and_then(|dialect| strict(&Dialect { any_root: false, ..*dialect }))
            .or_else(|_| loose(&Dialect::LOOSE)),
        Mode::Json => loose(&Dialect::JSON_SCHEMA)
            .and_then(|plain| if plain.0.is_object() { Ok(plain) } else { loose(&Dialect::LOOSE) }),
        Mode::Prompt => loose(&Dialect::JSON_SCHEMA),
    }
}
