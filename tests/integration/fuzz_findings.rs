//! Inputs on which a fuzzer found a fault, and one ordinary input for each target.

use structured_tests::fuzz;

#[test]
fn ordinary_inputs_pass() {
    fuzz::reader(b"\x0c\x02{\"n\": 1, \"other\": [\"\\u8336\"]}");
    fuzz::extraction(b"\x13\x01Here: {\"value\":[{\"Pair\":{\"0\":1,\"1\":\"a\"}}]}");
    fuzz::schema(b"{\"additionalProperties\":{\"prefixItems\":[{}]}}\0{\"a\":[null]}");
}

#[test]
fn a_tuple_keeps_its_order_when_a_later_item_is_its_unions_tag() {
    fuzz::schema(b"{\"oneOf\":[{\"prefixItems\":[true,{\"const\":\"b\"}]},{\"prefixItems\":[true,{\"const\":\"c\"}]}]}\0[\"a\",\"b\"]");
}

#[test]
fn an_open_branch_does_not_take_the_encoded_field_of_another_for_a_string() {
    let branches = r#"[{"type":"object","properties":{"a":{"type":"null"}}},
        {"type":"object","properties":{"a":{"type":"null"},"b":{"type":"null"}},"required":["any"]}]"#;
    fuzz::schema(format!("{{\"anyOf\":{branches}}}\0{{\"a\":null,\"any\":[1]}}").as_bytes());
}
