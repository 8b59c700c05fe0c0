//! Gives the library the driver's own name, by which a later `dlopen` finds it already loaded.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg=-Wl,-soname,libcuda.so.1,-z,nodelete");
    }
}
