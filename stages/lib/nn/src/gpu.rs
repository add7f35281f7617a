//! The machine's GPUs, and why libtorch cannot use one.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;

use anyhow::{Context, Error, Result, anyhow, ensure};
use lsi_native::{Card, Driver};
use tch::{Device, Kind, Tensor};

static DRIVER: LazyLock<Result<Driver, String>> =
    LazyLock::new(|| Driver::find().map_err(|cause| cause.to_string()));
static LIBRARIES: LazyLock<Result<(), String>> = LazyLock::new(load_libraries);

fn driver() -> Result<&'static Driver> {
    DRIVER.as_ref().map_err(|cause| {
        anyhow!(
            "NVIDIA's driver does not work: {cause}\nhint: see what `nvidia-smi` says, or pass --device cpu"
        )
    })
}

/// Those that the driver shows, whether libtorch can use them or not.
pub(crate) fn cards() -> Result<&'static [Card]> {
    Ok(&driver()?.cards)
}

/// Makes one of [`cards`] ready for use, or names what is in the way: the driver, the libraries or the card.
pub(crate) fn open(index: usize) -> Result<Device> {
    let driver = driver()?;
    let Card { name, capability: [major, minor] } = &driver.cards[index];
    let open = || {
        let needed = lsi_native::libtorch_cuda_version().context("this libtorch was built without CUDA")?;
        ensure!(
            driver.cuda[0] >= needed[0],
            "the driver runs CUDA {}.{}, and this libtorch needs CUDA {}\nhint: update the driver, or build \
             for another torch (docs/installing.md)",
            driver.cuda[0],
            driver.cuda[1],
            needed[0]
        );
        check_cuda_libraries()?;
        let device = Device::Cuda(index);
        let sum = Tensor::f_ones([2], (Kind::Float, device)).and_then(|ones| ones.f_sum(Kind::Float));
        sum.and_then(|sum| sum.f_double_value(&[])).map_err(|error| {
            let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
            anyhow!("libtorch cannot compute on this card, of compute capability {major}.{minor}: {cause}")
        })?;
        Ok::<_, Error>(device)
    };
    open().with_context(|| format!("the GPU {name} cannot be used (--device cpu does without it)"))
}

/// It needs no GPU, so a login node can tell whether its jobs will have them.
pub fn check_cuda_libraries() -> Result<()> {
    LIBRARIES.clone().map_err(|cause| {
        anyhow!("CUDA's libraries do not load: {cause}\nhint: `just cuda` installs them, as does `pip install torch`")
    })
}

/// The linker drops libtorch's CUDA half, so it is loaded here, before anything asks about CUDA.
fn load_libraries() -> Result<(), String> {
    lsi_native::load_library(c"libtorch_cuda.so")?;
    // cuDNN's attention loads the compiler's libraries by name, and they are on no search path.
    let folder = lsi_native::folder_of_library("libcudart.so");
    for file in folder.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
        let is_compiler = [&b"libnvrtc.so."[..], b"libnvrtc-builtins.so."]
            .iter()
            .any(|start| file.file_name().as_bytes().starts_with(start));
        if is_compiler {
            let path = CString::new(file.path().as_os_str().as_bytes()).expect("a path has no null");
            lsi_native::load_library(&path)?;
        }
    }
    Ok(())
}
