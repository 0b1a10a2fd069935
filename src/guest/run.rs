//! The run that a thread works for: its way to the kernel, and how it is cut short.

use std::cell::RefCell;
use std::panic;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use draftrun_policy::{Limit, Limits};
use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::vm::thread::{current_vm_is_set, with_current_vm};
use rustpython_vm::{PyObject, PyResult, VirtualMachine};
use serde_bytes::ByteBuf;

use super::descriptors::{Descriptors, Flag};
use super::entropy::Entropy;
use super::errors;
use super::io::OpenFiles;
use super::openings::Openings;
use super::stop::Stopper;
use super::threads::{Threads, offer_turn, stand_aside};
use super::time::{Clock, Drift};
use crate::kernel::call::{
    Answer, Call, Channel, DirEntry, Fault, Fd, Job, Metadata, Opened, OsFault, Reply, SearchMatch,
};
use crate::value::Packed;

thread_local! {
    static CURRENT: RefCell<Option<Arc<Run>>> = const { RefCell::new(None) };
}

/// Locks state that stays consistent when a stopped thread unwinds past it.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a thread unwinds with when its run is over. Python cannot catch an unwind.
pub(super) struct Halted;

/// Everything that lasts for one script.
pub(super) struct Run {
    /// Never zero, and never repeated in a process.
    pub id: u64,
    pub job: Job,
    /// The decoded script, for tracebacks.
    pub text: OnceLock<String>,
    pub clock: Clock,
    pub entropy: Entropy,
    pub threads: Threads,
    pub files: OpenFiles,
    channel: Arc<dyn Channel>,
    descriptors: Mutex<Descriptors>,
    stopper: Stopper,
    main_thread: ThreadId,
    daemons_dismissed: AtomicBool,
    closed: AtomicBool,
    exit_status: OnceLock<u8>,
}

/// Detaches the thread from its run when dropped.
pub(super) struct Entered(());

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.take();
    }
}

impl Run {
    pub fn new(job: Job, channel: Arc<dyn Channel>, stopper: Stopper) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            text: OnceLock::new(),
            clock: Clock::new(job.clock),
            entropy: Entropy::new(job.seed),
            threads: Threads::default(),
            files: OpenFiles::default(),
            job,
            channel,
            descriptors: Mutex::default(),
            stopper,
            main_thread: thread::current().id(),
            daemons_dismissed: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            exit_status: OnceLock::new(),
        }
    }

    /// A run with no kernel behind it, for booting and warming up.
    pub fn idle(source: &[u8], stopper: Stopper) -> Self {
        let job = Job {
            source: ByteBuf::from(source),
            name: "<idle>".to_owned(),
            args: Vec::new(),
            env: Vec::new(),
            root: "/workspace".to_owned(),
            packages: Vec::new(),
            inputs: Vec::new(),
            functions: Vec::new(),
            limits: Limits::default(),
            clock: None,
            seed: None,
            time_zone: None,
            uid: 0,
            gid: 0,
        };
        Self::new(job, Arc::new(NoKernel), stopper)
    }

    /// The calling thread's run, or an idle one.
    pub fn current() -> Arc<Self> {
        let current = CURRENT.try_with(|current| current.borrow().clone()).ok().flatten();
        current.unwrap_or_else(|| Arc::new(Self::idle(b"", Stopper::new().0)))
    }

    pub fn enter(self: &Arc<Self>) -> Entered {
        self.adopt_thread(Drift::default());
        Entered(())
    }

    /// Makes this the calling thread's run until the thread ends.
    pub fn adopt_thread(self: &Arc<Self>, drift: Drift) {
        drift.adopt();
        CURRENT.set(Some(Arc::clone(self)));
    }

    pub fn limit(&self, limit: Limit) -> u64 {
        self.job.limits.get(limit)
    }

    /// Whether the calling thread must do nothing more.
    pub fn is_over(&self) -> bool {
        self.closed.load(Ordering::SeqCst)
            || self.stopper.is_stopped()
            || (self.daemons_dismissed.load(Ordering::SeqCst) && !self.on_main_thread())
    }

    pub fn on_main_thread(&self) -> bool {
        thread::current().id() == self.main_thread
    }

    /// Ends every thread but the main one at its next call.
    pub fn dismiss_daemons(&self) {
        self.daemons_dismissed.store(true, Ordering::SeqCst);
    }

    /// Lets no further call through.
    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
    }

    /// Ends the run at once with `status`, as `os._exit` does.
    pub fn exit(&self, status: u8, vm: &VirtualMachine) -> PyBaseExceptionRef {
        if vm.allow_threads(|| self.flush()).is_ok() {
            let _ = self.exit_status.set(status);
            self.stopper.stop();
        }
        halt(vm)
    }

    pub fn exit_status(&self) -> Option<u8> {
        self.exit_status.get().copied()
    }

    fn send(&self, call: Call) -> Reply {
        if matches!(call, Call::Function { .. }) {
            // A host function may take long, so other threads go on meanwhile. It may also change files.
            self.flush()?;
            let reply = self.channel.call(call);
            return self.with_descriptors(|descriptors, _| {
                descriptors.forget_contents();
                reply
            });
        }
        self.with_descriptors(|descriptors, channel| descriptors.send(call, channel))
    }

    /// Delivers all that is held back. Blocks, so detach from the interpreter first.
    pub fn flush(&self) -> Result<(), Fault> {
        self.with_descriptors(Descriptors::flush)
    }

    /// Joins the calling thread's output into one write until `end_gathering`. Blocks like `flush`.
    pub fn gather_output(&self) {
        lock(&self.descriptors).gather_output();
    }

    pub fn end_gathering(&self) -> Result<(), Fault> {
        self.with_descriptors(Descriptors::end_gathering)
    }

    /// Reads a flag of a descriptor, after setting it to `value` if one is given. Blocks like `flush`.
    pub fn descriptor_flag(&self, fd: Fd, flag: Flag, value: Option<bool>) -> bool {
        lock(&self.descriptors).flag(fd, flag, value)
    }

    /// Grows with each call that could have changed a file. Blocks like `flush`.
    pub fn file_changes(&self) -> u64 {
        lock(&self.descriptors).changes()
    }

    /// Blocks like `flush`.
    pub fn with_openings<T>(&self, action: impl FnOnce(&mut Openings) -> T) -> T {
        action(&mut lock(&self.descriptors).openings)
    }

    fn with_descriptors<T>(
        &self,
        action: impl FnOnce(&mut Descriptors, &dyn Channel) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut descriptors = lock(&self.descriptors);
        if self.is_over() {
            return Err(Fault::Stopped);
        }
        let result = action(&mut descriptors, &*self.channel);
        if matches!(result, Err(Fault::Stopped)) {
            self.stopper.stop();
        }
        result
    }
}

struct NoKernel;

impl Channel for NoKernel {
    fn call(&self, _: Call) -> Reply {
        Err(Fault::Os(OsFault { errno: libc::EACCES, message: None, hint: None, path: None }))
    }

    fn post(&self, _: Call) -> Result<(), Fault> {
        Ok(())
    }

    fn flush(&self) -> Result<(), Fault> {
        Ok(())
    }
}

/// Unwinds the calling thread out of Python.
///
/// A finalizer that runs during the unwind gets an exception instead, since a
/// second unwind would abort the process.
pub(super) fn halt(vm: &VirtualMachine) -> PyBaseExceptionRef {
    if thread::panicking() {
        return vm.new_exception_empty(vm.ctx.exceptions.system_exit.to_owned());
    }
    if Run::current().stopper.is_stopped() {
        // RustPython prints to the host's stdout when this hook fails.
        let _ = vm.sys_module.set_attr("unraisablehook", super::lockdown::IGNORE.build_function(&vm.ctx), vm);
    }
    panic::resume_unwind(Box::new(Halted))
}

/// Ends the run if `attempted` is more than `limit` allows.
pub(super) fn enforce(limit: Limit, attempted: usize, vm: &VirtualMachine) -> PyResult<()> {
    let attempted = attempted as u64;
    if attempted <= Run::current().limit(limit) {
        return Ok(());
    }
    call(vm, Call::Exceeded { limit, attempted })?;
    Err(halt(vm))
}

/// Makes a call from any guest thread, without raising or unwinding.
pub(super) fn call_raw(call: Call) -> Reply {
    let run = Run::current();
    if !current_vm_is_set() {
        return run.send(call);
    }
    // A thread that waits while attached would hold up garbage collection on all others.
    with_current_vm(|vm| vm.allow_threads(|| run.send(call)))
}

/// Makes a call, and raises its fault.
pub(super) fn call(vm: &VirtualMachine, call: Call) -> PyResult<Answer> {
    ask(call, &[], vm)
}

/// Makes a call whose `OSError` names `files`, and unwraps its answer.
pub(super) fn ask<T: FromAnswer>(call: Call, files: &[&PyObject], vm: &VirtualMachine) -> PyResult<T> {
    let reply = match call {
        // A host function may take long.
        Call::Function { .. } => stand_aside(vm, || Ok(call_raw(call)))?,
        // These are never made under the lock of a buffered file.
        Call::Open { .. } | Call::Stat { .. } | Call::List { .. } | Call::Tool(_) => {
            offer_turn(vm)?;
            call_raw(call)
        }
        _ => call_raw(call),
    };
    match reply {
        Ok(answer) => T::from_answer(answer).ok_or_else(|| vm.new_system_error("the host gave the wrong answer")),
        Err(Fault::Os(fault)) => Err(errors::from_os_fault(fault, files, vm)),
        Err(Fault::Raise { class, message }) => Err(errors::builtin(&class, message, vm)),
        Err(Fault::Stopped) => Err(halt(vm)),
    }
}

/// The contents of one kind of [`Answer`].
pub(super) trait FromAnswer: Sized {
    fn from_answer(answer: Answer) -> Option<Self>;
}

macro_rules! answers {
    ($($type:ty: $pattern:pat => $value:expr,)*) => {$(
        impl FromAnswer for $type {
            fn from_answer(answer: Answer) -> Option<Self> {
                #[allow(unreachable_patterns)]
                match answer {
                    $pattern => Some($value),
                    _ => None,
                }
            }
        }
    )*};
}

answers! {
    Answer: answer => answer,
    (): _ => (),
    u64: Answer::Number(number) => number,
    Vec<u8>: Answer::Bytes(bytes) => bytes.into_vec(),
    Opened: Answer::Opened(opened) => opened,
    Metadata: Answer::Stat(metadata) => metadata,
    Vec<DirEntry>: Answer::Entries(entries) => entries,
    Vec<ByteBuf>: Answer::Paths(paths) => paths,
    Vec<SearchMatch>: Answer::Matches(matches) => matches,
    Packed: Answer::Value(value) => value,
}
