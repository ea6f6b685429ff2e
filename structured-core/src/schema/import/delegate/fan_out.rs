//! Bounds how many subschemas can apply to one value. That work reads nothing of the value, so no meter stops it.

use foldhash::HashMap;
use jsonschema::{Draft, Registry};
use serde_json::Value;

use crate::schema::import::index::Address;

const MAX_APPLIED: usize = 10_000;
const MAX_CHAIN: usize = 64;

/// A reference that does not resolve is passed over here: the validator reports it, in better words.
pub(super) fn check(schema: &Value, draft: Draft) -> Result<(), String> {
    const BASE: &str = "json-schema:///";
    let registry =
        Registry::new().draft(draft).add(BASE, draft.create_resource_ref(schema)).and_then(|builder| builder.prepare());
    let (Ok(registry), Ok(base)) = (registry, jsonschema::uri::from_str(BASE)) else { return Ok(()) };
    let root = registry.resolver(base);

    let mut applied = HashMap::<Address, Vec<Address>>::default();
    let mut order = Vec::new();
    let mut queue = vec![(schema, root.in_subresource(draft.create_resource_ref(schema)).unwrap_or(root))];
    while let Some((schema, resolver)) = queue.pop() {
        if applied.contains_key(&(schema as Address)) {
            continue;
        }
        let references =
            ["$ref", "$dynamicRef", "$recursiveRef"].into_iter().filter_map(|keyword| schema.get(keyword)?.as_str());
        let targets: Vec<_> =
            references.filter_map(|uri| resolver.lookup(uri).ok()).map(|target| target.into_inner()).collect();
        let addresses =
            in_place(schema).chain(targets.iter().map(|(target, ..)| *target)).map(|schema| schema as Address);
        applied.insert(schema, addresses.collect());
        order.push(schema as Address);
        queue.extend(targets.into_iter().map(|(target, resolver, _)| (target, resolver)));
        let inner = draft.subresources_of(schema).chain(in_place(schema));
        queue.extend(
            inner.filter_map(|inner| Some((inner, resolver.in_subresource(draft.create_resource_ref(inner)).ok()?))),
        );
    }
    let mut known = HashMap::default();
    order.into_iter().try_for_each(|schema| count(schema, &applied, &mut known, 0).map(drop))
}

/// The subschemas that apply to the same value as `schema`.
fn in_place(schema: &Value) -> impl Iterator<Item = &Value> {
    let single = ["not", "if", "then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
    let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema.get(keyword)?.as_array()).flatten();
    let maps = ["dependencies", "dependentSchemas"].into_iter().filter_map(|keyword| schema.get(keyword)?.as_object());
    single.chain(lists).chain(maps.flat_map(|map| map.values()).filter(|entry| !entry.is_array()))
}

/// How many subschemas apply through `schema`, and the longest chain of them.
fn count(
    schema: Address,
    applied: &HashMap<Address, Vec<Address>>,
    known: &mut HashMap<Address, (usize, usize)>,
    depth: usize,
) -> Result<(usize, usize), String> {
    if depth + known.get(&schema).map_or(0, |(_, chain)| *chain) > MAX_CHAIN {
        return Err(format!(
            "a reference leads back to itself, or through over {MAX_CHAIN} subschemas, without entering the value"
        ));
    }
    if let Some(counted) = known.get(&schema) {
        return Ok(*counted);
    }
    let mut total = 1;
    let mut chain = 0;
    for &inner in applied.get(&schema).into_iter().flatten() {
        let (count, below) = count(inner, applied, known, depth + 1)?;
        total += count;
        chain = chain.max(below + 1);
        if total > MAX_APPLIED {
            return Err(format!("over {MAX_APPLIED} subschemas apply to one value"));
        }
    }
    known.insert(schema, (total, chain));
    Ok((total, chain))
}
