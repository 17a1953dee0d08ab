//! Progress on a terminal, and stopping cleanly at Ctrl-C or another signal.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle};
use signal_hook::{consts, flag};

/// A line on stderr, if that is a terminal, for as long as this lives. Short work never shows it.
pub struct Progress(ProgressBar);

impl Progress {
    /// A clock, which turns into a bar at the first [`set`](Self::set).
    pub fn new(doing: impl Into<String>) -> Self {
        let doing = doing.into();
        let line = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            const WIDTH: usize = 30;
            let (seconds, done) = (state.elapsed().as_secs(), state.fraction());
            let bar = "█".repeat((done * WIDTH as f32) as usize);
            match state.len() {
                _ if state.elapsed() < Duration::from_millis(400) => Ok(()),
                Some(_) => write!(out, "{doing} {bar:░<WIDTH$} {:3.0}%, {seconds} s", 100.0 * done),
                None => write!(out, "{doing}, {seconds} s"),
            }
            .ok();
        };
        let style =
            ProgressStyle::with_template("{line}").expect("the template is valid").with_key("line", line);
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }

    /// Shows how much is done.
    pub fn set(&self, done: u64, total: u64) {
        self.0.set_length(total);
        self.0.set_position(done);
    }
}

struct Signals {
    /// Whether a signal ends the process at once, as it does by default.
    fatal: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { fatal: Arc::new(true.into()), received: Arc::default() };
    // A write past the limit on file size then fails like any other, and does not end the process.
    #[cfg(unix)]
    flag::register(consts::SIGXFSZ, Arc::default()).ok();
    for signal in stopping_signals() {
        // If the action cannot be registered, the signal stays fatal.
        flag::register_conditional_default(signal, signals.fatal.clone())
            .and_then(|_| flag::register_usize(signal, signals.received.clone(), signal as usize))
            .ok();
    }
    signals
});

/// The signals that ask the process to end, but for those that it was started to ignore, as by `nohup`.
#[cfg(unix)]
fn stopping_signals() -> impl Iterator<Item = i32> {
    [consts::SIGINT, consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT].into_iter().filter(|&signal| {
        // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills in the current one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) != 0
                || action.sa_sigaction != libc::SIG_IGN
        }
    })
}

#[cfg(not(unix))]
fn stopping_signals() -> impl Iterator<Item = i32> {
    [consts::SIGINT, consts::SIGTERM].into_iter()
}

/// The signal that asked work to stop, if one has.
pub fn signal() -> Option<u8> {
    Some(SIGNALS.received.load(SeqCst) as u8).filter(|&signal| signal != 0)
}

/// Breaks once a signal has asked work to stop.
pub fn check_signal() -> ControlFlow<()> {
    if signal().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// While this lives, a signal does not end the process, but asks the work to stop and clean up.
pub struct Interruptible {
    was_fatal: bool,
}

impl Interruptible {
    pub fn new() -> Self {
        Self { was_fatal: SIGNALS.fatal.swap(false, SeqCst) }
    }
}

impl Drop for Interruptible {
    fn drop(&mut self) {
        SIGNALS.fatal.store(self.was_fatal, SeqCst);
    }
}
