#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| structured_tests::fuzz::reader(data));
