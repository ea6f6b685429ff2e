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

use super::model::Model;
use super::policy::Scope;
use super::run::PartsReading;
use super::settings::Settings;
use crate::lowering::Compiled;
use crate::message::Role;

/// `None` unless the call is to read in parts, and has a text to split.
pub(super) fn reading<'a>(
    contract: &Arc<Compiled>,
    providers: &[Model<'a>],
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
