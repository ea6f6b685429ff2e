//! What must hold for any bytes. The fuzzers call these, and so do the tests that keep their findings.
//!
//! The first two bytes of an input choose a contract and a size of chunk; the rest is text.

use std::sync::LazyLock;

use serde_json::Value;
use structured_core::testing::Scripted;
use structured_core::{
    Contract, Deltas, Dialect, Error, ErrorKind, Event, Export, Issue, SchemaOptions, StructuredOutput,
};

use crate::types::{self, Sample};

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(types::samples);

fn contract(choice: u8) -> &'static Contract {
    SAMPLES.get(usize::from(choice % 16)).map_or_else(|| Value::contract().unwrap(), |sample| sample.contract)
}

fn told(result: Result<Value, Error>) -> Result<Value, Vec<Issue>> {
    result.map_err(|error| error.issues().to_vec())
}

/// Strict JSON: chunked ends as whole does, and what we accept, serde_json does too.
pub fn reader(data: &[u8]) {
    let [choice, size, bytes @ ..] = data else { return };
    let chunked = |abort| {
        let mut reader = contract(*choice).reader().early_abort(abort);
        bytes
            .chunks(usize::from(size % 32) + 1)
            .try_for_each(|chunk| reader.push(chunk).map(|()| drop(reader.partial().added_text().to_owned())))?;
        reader.finish()
    };
    let Ok(text) = std::str::from_utf8(bytes) else { return assert!(chunked(false).is_err()) };
    let whole = told(contract(*choice).from_json(text));
    assert_eq!(told(chunked(false)), whole);
    assert_eq!(chunked(true).ok(), whole.clone().ok());
    // serde_json stops one level short of our limit.
    if whole.is_ok() && text.matches(['[', '{']).count() < 128 {
        serde_json::from_str::<serde::de::IgnoredAny>(text.trim_start_matches('\u{feff}')).unwrap();
        SAMPLES.get(usize::from(choice % 16)).into_iter().for_each(|sample| drop((sample.from_json)(text)));
    }
}

/// A model's reply, in wire form or not: streamed ends as whole does, and nothing acceptable is aborted.
pub fn extraction(data: &[u8]) {
    let [choice, size, bytes @ ..] = data else { return };
    let Ok(reply) = std::str::from_utf8(bytes) else { return };
    let dialect = [Dialect::JSON_SCHEMA, Dialect::OPENAI, Dialect::LLAMA_CPP][usize::from(choice / 16 % 3)];
    assert_streams_alike(contract(*choice), dialect, reply, usize::from(size % 32) + 1);
}

fn assert_streams_alike(contract: &Contract, dialect: Dialect, reply: &str, chunk_bytes: usize) {
    let provider = || Scripted::new([reply]).dialect(dialect).chunk_bytes(chunk_bytes);
    let whole = told(contract.complete(&provider(), "x").max_attempts(1).blocking());
    let streamed = |abort| {
        let provider = provider();
        let mut stream = contract.complete(&provider, "x").max_attempts(1).early_abort(abort).stream();
        let (mut deltas, mut had_draft) = (Deltas::default(), false);
        loop {
            match futures_lite::future::block_on(stream.next()).unwrap() {
                Event::Progress(partial) => drop((deltas.update(&partial), partial.added_text())),
                Event::Restart => had_draft = true,
                Event::End(result) => return (told(result), had_draft),
                _ => {}
            }
        }
    };
    let (patient, had_draft) = streamed(false);
    assert_eq!(patient, whole);
    // Nothing tells a draft from the answer until the reasoning is closed, so a bad one is aborted.
    let hasty = streamed(true).0.ok();
    assert!(hasty == whole.ok() || (hasty.is_none() && had_draft), "{hasty:?}");
}

/// A schema, a zero byte, and a text: import, every export, lowering, and its inverse.
pub fn schema(data: &[u8]) {
    let Some((schema, text)) = std::str::from_utf8(data).ok().and_then(|data| data.split_once('\0')) else { return };
    drop(schema.parse::<Contract>());
    let Ok(contract) = SchemaOptions::default().allow_unknown_keywords(true).parse(schema) else { return };
    drop((contract.prompt(), Export::new().with_contract(&contract).zod()));
    let valid = contract.from_json(text).ok();
    for dialect in [Dialect::OPENAI, Dialect::GEMINI, Dialect::LLAMA_CPP] {
        let Ok(lowered) = contract.lower(&dialect) else { continue };
        drop((lowered.prompt(), lowered.explain()));
        assert_streams_alike(&contract, dialect, text, 3);
        // Pairs and wrappers add levels, which could pass the limit on nesting.
        let Some(value) = valid.as_ref().filter(|_| text.matches(['[', '{']).count() < 30) else { continue };
        match lowered.encode(value) {
            Ok(wire) => assert_eq!(
                normal(without_defaults(&contract, lowered.decode(&wire.to_string()).unwrap(), value)),
                normal(value.clone()),
                "{dialect:?}: {wire}"
            ),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Contract, "{}", error.explain()),
        }
    }
}

/// Takes out of `back` the nulls that `sent` left to their default: the wire has one form for both.
pub fn without_defaults(contract: &Contract, mut back: Value, sent: &Value) -> Value {
    fn strip(back: &mut Value, sent: &Value) {
        match back {
            Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| strip(item, &sent[index])),
            Value::Object(members) => {
                members.retain(|key, member| !member.is_null() || sent.get(key).is_some());
                members.iter_mut().for_each(|(key, member)| strip(member, &sent[key]));
            }
            _ => {}
        }
    }
    if back != *sent && contract.schema().to_string().contains(r#""default":null"#) {
        strip(&mut back, sent);
    }
    back
}

/// With `1` and `1.0` the same.
fn normal(value: Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(normal).collect(),
        Value::Object(members) => members.into_iter().map(|(key, value)| (key, normal(value))).collect(),
        other => other,
    }
}
