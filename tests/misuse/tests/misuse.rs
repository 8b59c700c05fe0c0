//! Each case must fail to compile, with the errors beside it. `TRYBUILD=overwrite` rewrites those.

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}
