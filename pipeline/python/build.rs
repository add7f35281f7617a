//! Points the module at libtorch, in torch's wheel beside its own package.

fn main() {
    println!("cargo:rustc-link-arg=-Wl,-rpath,$ORIGIN/../torch/lib");
}
