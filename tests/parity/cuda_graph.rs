//! `lsi` reaches libtorch's CUDA graphs without their header. This holds it to that header.

use std::process::Command;

use lsi_native::CudaGraph;

const LIBTORCH: &str = env!("LSI_LIBTORCH");
const USE_OF_A_GRAPH: &str = "
#include <ATen/cuda/CUDAGraph.h>
static_assert(sizeof(at::cuda::CUDAGraph) <= BYTES && alignof(at::cuda::CUDAGraph) <= 16);
static_assert(cudaStreamCaptureModeRelaxed == 2);
void use() {
  at::cuda::CUDAGraph graph(false);
  graph.capture_begin({0, 0}, cudaStreamCaptureModeRelaxed);
  graph.capture_end();
  graph.replay();
}";

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_cuda_graph_has_the_size_and_the_symbols_that_its_header_gives() {
    // `just test` installs the part of CUDA's headers that torch does not bring.
    let python = std::env::var("LSI_PYTHON").expect("`just test` sets LSI_PYTHON");
    let packages = output(Command::new(python).args(["-c", "import site; print(site.getsitepackages()[0])"]));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("use.cpp"), USE_OF_A_GRAPH).unwrap();
    output(Command::new("c++").current_dir(&folder).args(["-std=c++20", "-DNDEBUG", "-c", "use.cpp"]).args(
        [
            format!("-DBYTES={}", CudaGraph::BYTES),
            format!("-I{LIBTORCH}/../include"),
            format!("-I{LIBTORCH}/../../nvidia/cu13/include"),
            format!("-I{}/nvidia/cu13/include", packages.trim()),
        ],
    ));

    let called = output(Command::new("nm").current_dir(&folder).args(["--undefined-only", "use.o"]));
    let defined = output(Command::new("nm").args([
        "--dynamic",
        "--defined-only",
        &format!("{LIBTORCH}/libtorch_cuda.so"),
    ]));
    for symbol in CudaGraph::SYMBOLS.map(|symbol| symbol.to_str().unwrap()) {
        assert!(called.contains(&format!(" U {symbol}\n")), "{symbol}");
        assert!(defined.contains(&format!(" T {symbol}\n")), "{symbol}");
    }
}
