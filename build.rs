//! Links the program at a fixed address on Linux.
//!
//! A movable one must patch over a megabyte of pointers at each start, in the CLI and again in its supervisor.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
