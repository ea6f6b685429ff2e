//! Each misuse of the derive fails to compile, with the message beside it.

#[test]
fn misuse_fails_to_compile_and_names_the_fix() {
    trybuild::TestCases::new().compile_fail("*/*.rs");
}
