//! The way into a simulated library: every exported function passes through [`Library::call`].

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{process, thread};

use crate::code::{DEINITIALIZED, INVALID_VALUE, NOT_INITIALIZED, NOT_READY};
use crate::injection::{Calls, Rule};
use crate::{Code, Config, Handle, Machine, Outcome, Text, capture, journal};

/// The kinds of exported function, by what they need before they can work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallKind {
    /// Nothing, as for a version or the name of an error. Only an injected fault that names the
    /// function applies to it.
    Anytime,
    /// A driver that has not shut down.
    Start,
    /// An initialised driver.
    Query,
    /// An initialised driver that has met no fatal error.
    Work,
    /// As `Work`, for a wait or a release. It takes effect even when it is made to fail, since its
    /// caller has no second way to end the work or to free the object.
    Finish,
}

/// One library's state and rules.
pub trait Frontend: Send {
    /// The vendor's name in the `ANYGPU_SIM_*` variables.
    const VENDOR: &'static str;
    /// Whether it returns the drivers' result codes, as hipRTC does not. Faults that are injected
    /// for any function (`*`) apply only then.
    const IS_DRIVER: bool = true;

    /// The state before the first call.
    fn new(config: Config) -> Self;
    /// Decides whether a call may proceed.
    fn admit(&mut self, function: &'static str, kind: CallKind) -> Outcome;
    /// Its devices, if it has any.
    fn machine(&mut self) -> Option<&mut Machine> {
        None
    }
    /// Lets the devices work between one call and the next.
    fn between_calls(&mut self) {}
    /// Called with each injected failure, which may be fatal.
    fn injected(&mut self, _function: &'static str, _code: Code) {}
    /// Called with the result of each call.
    fn returned(&mut self, _function: &'static str, _code: Code) {}
    /// Records what is still held as the process exits.
    fn report_leaks(&mut self);
}

/// The global state of a simulated library.
pub struct Library<F> {
    state: Mutex<Option<State<F>>>,
    /// The process that started the driver. A forked child must not lock `state`, since a thread
    /// that held it at the fork does not exist in the child.
    owner: AtomicU32,
    /// The objects of the [exclusive](Self::call_exclusive) calls that have not returned.
    in_use: Mutex<Vec<Handle>>,
}

struct State<F> {
    frontend: F,
    calls: Calls,
    has_shut_down: bool,
    is_capturing: bool,
}

impl<F: Frontend> State<F> {
    fn new() -> Self {
        let config = Config::from_env(F::VENDOR);
        let mut calls = Calls::default();
        config.faults.iter().cloned().for_each(|rule| calls.arm(rule));
        Self { frontend: F::new(config), calls, has_shut_down: false, is_capturing: false }
    }
}

impl<F: Frontend> Library<F> {
    /// A library that has not been called.
    #[expect(clippy::new_without_default, reason = "it only ever initialises a static")]
    pub const fn new() -> Self {
        Self { state: Mutex::new(None), owner: AtomicU32::new(0), in_use: Mutex::new(Vec::new()) }
    }

    /// Runs the body of an exported function, unless the call is refused or made to fail.
    pub fn call(
        &self,
        function: &'static str,
        kind: CallKind,
        body: impl FnOnce(&mut F) -> Outcome,
    ) -> Code {
        journal::FUNCTION.set(function);
        if self.is_forked() {
            journal::write("forked", function);
            return NOT_INITIALIZED;
        }
        let needs_driver = F::IS_DRIVER && kind != CallKind::Anytime;
        if needs_driver {
            self.owner.store(process::id(), Ordering::Relaxed);
        }
        let mut state = self.lock();
        let State { frontend, calls, has_shut_down, is_capturing } =
            state.get_or_insert_with(State::new);

        let injected = calls.count(function, needs_driver);
        *has_shut_down |= needs_driver && injected == Some(DEINITIALIZED);
        if needs_driver && *has_shut_down {
            return DEINITIALIZED;
        }
        frontend.between_calls();
        let mut result = Ok(());
        if injected.is_none() || kind == CallKind::Finish {
            let permitted = if *is_capturing { capture::permit(function) } else { Ok(()) };
            result = permitted
                .and_then(|()| frontend.admit(function, kind))
                .and_then(|()| body(frontend));
        }
        if let Some(code) = injected {
            frontend.injected(function, code);
        }
        let code = injected.or(result.err()).unwrap_or(0);
        frontend.returned(function, code);
        code
    }

    /// As [`call`](Self::call), for a wait. It lets other threads in while `body` is not ready.
    pub fn wait(&self, function: &'static str, body: impl Fn(&mut F) -> Outcome) -> Code {
        loop {
            match self.call(function, CallKind::Finish, &body) {
                NOT_READY => thread::sleep(Duration::from_millis(1)),
                code => return code,
            }
        }
    }

    /// As [`call`](Self::call), for work on an `object` that only one thread may use at a time.
    pub fn call_exclusive(
        &self,
        function: &'static str,
        object: Handle,
        body: impl FnOnce(&mut F) -> Outcome,
    ) -> Code {
        if self.is_forked() {
            return self.call(function, CallKind::Work, body);
        }
        let in_use = || self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        in_use().push(object);
        // This gives a thread that takes no lock the time to collide.
        thread::yield_now();
        let code = self.call(function, CallKind::Work, |frontend| {
            let is_alone = in_use().iter().filter(|&&it| it == object).count() == 1;
            journal::require(is_alone, INVALID_VALUE, "two threads use the object at once")?;
            body(frontend)
        });
        in_use().extract_if(.., |it| *it == object).next();
        code
    }

    /// Arms a fault from inside the process. Its calls are counted from now. `capture` stands for
    /// another thread's graph capture, and no event is reached from `stall` until `resume`.
    pub fn inject(&self, fault: Text) -> Code {
        let mut state = self.lock();
        let state = state.get_or_insert_with(State::new);
        match (fault.read().unwrap_or_default().as_str(), state.frontend.machine()) {
            ("capture", _) => state.is_capturing = true,
            ("stall", Some(machine)) => machine.set_stalled(true),
            ("resume", Some(machine)) => machine.set_stalled(false),
            (text, _) => match Rule::parse(text) {
                Some(rule) => state.calls.arm(rule),
                None => return INVALID_VALUE,
            },
        }
        0
    }

    /// Writes the counts of calls and any leaks to the journal.
    pub fn close(&self) {
        if !self.is_forked()
            && let Some(state) = self.lock().as_mut()
        {
            state.calls.report();
            if !state.has_shut_down {
                state.frontend.report_leaks();
            }
        }
    }

    fn is_forked(&self) -> bool {
        ![0, process::id()].contains(&self.owner.load(Ordering::Relaxed))
    }

    fn lock(&self) -> MutexGuard<'_, Option<State<F>>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Defines the crate's `LIBRARY`, which reports its calls and leaks after the program's own exit
/// handlers have run.
#[macro_export]
macro_rules! library {
    ($frontend:ty) => {
        static LIBRARY: $crate::Library<$frontend> = $crate::Library::new();

        #[used]
        #[unsafe(link_section = ".fini_array")]
        static CLOSE: extern "C" fn() = {
            extern "C" fn close() {
                LIBRARY.close();
            }
            close
        };
    };
}

/// Exports C functions that pass through `LIBRARY`. Each is written as its [`CallKind`], its name,
/// and a name for the library's state followed by the C parameters. Its body gives an [`Outcome`].
#[macro_export]
macro_rules! export {
    ($(
        $kind:ident fn $name:ident($state:pat $(, $parameter:ident: $type:ty)* $(,)?) $body:block
    )*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $crate::Code {
            LIBRARY.call(stringify!($name), $crate::CallKind::$kind, |$state| $body)
        }
    )*};
}
