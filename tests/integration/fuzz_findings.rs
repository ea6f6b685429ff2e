//! Inputs on which a fuzzer found a fault, and one ordinary input for each target.

use structured_tests::fuzz;

#[test]
fn ordinary_inputs_pass() {
    fuzz::reader(b"\x0c\x02{\"n\": 1, \"other\": [\"\\u8336\"]}");
    fuzz::extraction(b"\x13\x01Here: {\"value\":[{\"Pair\":{\"0\":1,\"1\":\"a\"}}]}");
    fuzz::schema(b"{\"additionalProperties\":{\"prefixItems\":[{}]}}\0{\"a\":[null]}");
}
