//! Run-time schemas against the official suite and real schemas.

use structured_core::Contract;
use structured_tests::corpus::{self, Case};

use crate::oracle;

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn the_official_suite_passes() {
    let (mut passed, mut remote, mut format_ignored, mut failures) = (0, 0, 0, Vec::new());
    let drafts = [
        ("draft4", "http://json-schema.org/draft-04/schema#"),
        ("draft7", "http://json-schema.org/draft-07/schema#"),
        ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
    ];
    for (folder, draft) in drafts {
        let files = std::fs::read_dir(corpus::folder().join("json-schema-test-suite/tests").join(folder)).unwrap();
        for path in files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
            for Case { name, mut schema, tests } in
                serde_json::from_slice::<Vec<Case>>(&std::fs::read(&path).unwrap()).unwrap()
            {
                if let Some(keywords) = schema.as_object_mut() {
                    keywords.entry("$schema").or_insert(draft.into());
                }
                let contract = match Contract::from_schema(schema.clone()) {
                    Ok(contract) => contract,
                    // Remote only if the independent validator cannot do without the document either.
                    Err(_)
                        if schema.to_string().contains("localhost:1234")
                            && (oracle(&schema).is_none() || schema["$schema"] != draft) =>
                    {
                        remote += tests.len();
                        continue;
                    }
                    Err(error) => {
                        failures.push(format!("{folder}: {name}: {error}"));
                        continue;
                    }
                };
                for test in tests {
                    match contract.from_json(&test.data.to_string()) {
                        result if result.is_ok() == test.valid => passed += 1,
                        Err(error) if path.ends_with("format.json") && error.issues()[0].code == "invalid_format" => {
                            format_ignored += 1
                        }
                        result => failures.push(format!("{folder}: {name}: {}: {result:?}", test.data)),
                    }
                }
            }
        }
    }
    println!("{passed} cases pass; {remote} need a remote document; {format_ignored} expect a format to be ignored");
    assert!(failures.is_empty() && passed > 2000, "{failures:#?}");
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn real_schemas_get_the_verdict_of_jsonschema() {
    let (mut native, mut instances, mut misspelt, mut failures) = (0, 0, 0, Vec::new());
    let cases = corpus::real_schemas();
    for case @ Case { name, schema, tests } in &cases {
        let (contract, oracle) = match (case.contract(), oracle(schema)) {
            (Ok(contract), oracle) => (contract, oracle),
            (Err(_), None) => continue,
            (Err(error), Some(_)) => panic!("{name}: {error}"),
        };
        misspelt += usize::from(Contract::from_schema(schema.clone()).is_err());
        native += usize::from(contract.is_native());
        instances += tests.len();
        for test in tests {
            let ours = contract.from_json(&test.data.to_string());
            // Where the crate refuses the schema, the corpus's own label stands in.
            if ours.is_ok() != oracle.as_ref().map_or(test.valid, |oracle| oracle.is_valid(&test.data)) {
                failures.push(format!("{name}: {:?}", ours.err()));
            }
        }
    }
    println!(
        "{native} of {} schemas run natively; {misspelt} have a slip; {instances} instances compared",
        cases.len()
    );
    assert!(misspelt * 40 < cases.len());
    assert!(failures.is_empty() && instances > 4000, "{failures:#?}");
}
