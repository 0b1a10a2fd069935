//! Random bytes: the system's, or a stream that the host's seed fixes.

use std::sync::Mutex;

use rustix::rand::{GetRandomFlags, getrandom};
use rustpython_vm::builtins::PyModule;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Py, PyObjectRef, PyResult, VirtualMachine};

use super::args::bind;
use super::errors::os_error;
use super::native::{Override, function, imported, native_class};
use super::run::{Run, lock};

static SEED: Override = Override::new(function!("seed", seed, METHOD));

pub(super) struct Entropy(Option<Mutex<blake3::OutputReader>>);

impl Entropy {
    pub fn new(seed: Option<u64>) -> Self {
        Self(seed.map(|seed| {
            Mutex::new(blake3::Hasher::new_derive_key("draftrun entropy").update(&seed.to_le_bytes()).finalize_xof())
        }))
    }

    pub fn fill(&self, mut bytes: &mut [u8], vm: &VirtualMachine) -> PyResult<()> {
        if let Some(stream) = &self.0 {
            lock(stream).fill(bytes);
            return Ok(());
        }
        while !bytes.is_empty() {
            let filled = rustix::io::retry_on_intr(|| getrandom(&mut *bytes, GetRandomFlags::empty()))
                .map_err(|errno| os_error(errno.raw_os_error(), &[], vm))?;
            bytes = &mut bytes[filled..];
        }
        Ok(())
    }
}

pub(super) fn adapt_random(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    let class = native_class(module, "Random", vm)?;
    SEED.install_on(class, vm);
    Ok(())
}

/// Reseeds the generator behind `random.random`, which a fork or an earlier run has left in a known state.
pub(super) fn reseed(vm: &VirtualMachine) -> PyResult<()> {
    if let Some(random) = imported("random", vm) {
        let generator = random.get_attr("_inst", vm)?;
        generator.set_attr("gauss_next", vm.ctx.none(), vm)?;
        seed_shared(generator, vm)?;
    }
    Ok(())
}

/// Gives `random`'s own generator a seed that does not depend on when the module was imported.
fn seed_shared(generator: PyObjectRef, vm: &VirtualMachine) -> PyResult<()> {
    let entropy = Entropy::new(Run::current().job.seed.map(|seed| !seed));
    seed_from(&entropy, generator, vm).map(drop)
}

fn seed_from(entropy: &Entropy, generator: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    let mut bytes = [0; 16];
    entropy.fill(&mut bytes, vm)?;
    SEED.call_original((generator, u128::from_le_bytes(bytes)), vm)
}

fn seed(args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let [generator, value] = bind("seed(self, n?)", args, vm)?;
    if let Some(value) = value.given() {
        return SEED.call_original((generator.object(), value.to_owned()), vm);
    }
    // While `random` is being imported, its generator must not draw on the run's stream: a preloaded one did not.
    let importing = imported("random", vm).is_some_and(|random| random.get_attr("_inst", vm).is_err());
    if importing {
        return seed_shared(generator.object(), vm).map(|()| vm.ctx.none());
    }
    seed_from(&Run::current().entropy, generator.object(), vm)
}
