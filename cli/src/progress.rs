//! Progress on a terminal, and stopping cleanly at Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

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
    for signal in [SIGINT, SIGTERM] {
        // The second action makes a second signal fatal. If none can be registered, the first one is.
        flag::register_conditional_default(signal, signals.fatal.clone())
            .and_then(|_| flag::register(signal, signals.fatal.clone()))
            .and_then(|_| flag::register_usize(signal, signals.received.clone(), signal as usize))
            .ok();
    }
    signals
});

/// The signal that asked work to stop, if one has.
pub fn signal() -> Option<u8> {
    Some(SIGNALS.received.load(SeqCst) as u8).filter(|&signal| signal != 0)
}

/// While this lives, Ctrl-C does not end the process, but asks the work to stop and clean up.
pub struct Interruptible(());

impl Interruptible {
    pub fn new() -> Self {
        SIGNALS.fatal.store(false, SeqCst);
        Self(())
    }

    /// Breaks once the user has asked to stop.
    pub fn check(&self) -> ControlFlow<()> {
        if signal().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Drop for Interruptible {
    fn drop(&mut self) {
        SIGNALS.fatal.store(true, SeqCst);
    }
}
