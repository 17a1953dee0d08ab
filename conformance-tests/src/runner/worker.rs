//! Both ends of the pipes to a worker: a case's name goes in, and its outcome comes out.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use texelle_core::{Device, Extent, Format, PitchedVolume};

use crate::subject::Subject;
use crate::{Case, Coverage, DeviceReport, Outcome, Status, digests, select};

/// What a reply starts with. Drivers print to stdout too, and not always whole lines.
const REPLY: &str = "texelle-conformance replies ";

/// How many of the last lines that a worker printed go into the report of its end.
const LAST_WORDS: usize = 20;

/// The whole `main` of a worker of a [`Runner`](crate::Runner): runs the cases that stdin names, until it ends.
pub fn serve(device: &impl Device) -> io::Result<()> {
    serve_subject(&Subject::new(device.clone()))
}

fn serve_subject(device: &Subject) -> io::Result<()> {
    fn by_name(coverage: Coverage) -> HashMap<String, Case> {
        select("", coverage).into_iter().flatten().map(|case| (case.name().to_owned(), case)).collect()
    }
    let (pairs, full) = (by_name(Coverage::Pairs), LazyLock::new(|| by_name(Coverage::Full)));
    reply(&DeviceReport::describe(device))?;
    for name in io::stdin().lines() {
        let name = name?;
        let case = pairs.get(&name).or_else(|| full.get(&name));
        let case = case.ok_or_else(|| io::Error::other(format!("no case is named {name:?}")))?;
        let outcome = digests::hold_to_committed(case.run_against_oracle(device));
        // A fault can leave a context in which every later case would fail.
        let works = || device.volume(Extent::d1(1), Format::R8Uint)?.to_vec::<u8>();
        let healthy = outcome.status != Status::Failed || works().is_ok();
        reply(&(outcome, healthy))?;
    }
    Ok(())
}

fn reply(message: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{REPLY}{}", serde_json::to_string(message)?)
}

/// A process that is in [`serve`]. Dropping it ends the process.
pub struct Worker {
    child: Child,
    /// Its stdout and stderr.
    lines: Receiver<String>,
}

impl Worker {
    pub fn start(mut command: Command, timeout: Duration) -> io::Result<(Self, DeviceReport)> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (sender, lines) = mpsc::channel();
        relay(child.stdout.take().expect("it is piped"), sender.clone());
        relay(child.stderr.take().expect("it is piped"), sender);
        let mut worker = Self { child, lines };
        let device = worker
            .receive(timeout)
            .map_err(|(_, why)| io::Error::other(format!("a worker did not start: {why}")))?;
        Ok((worker, device))
    }

    /// Runs a case, and hands the worker back if it is fit for another.
    pub fn run(mut self, name: &str, timeout: Duration) -> (Outcome, Option<Self>) {
        let start = Instant::now();
        // If the pipe is broken the worker is gone, which the wait for its reply finds and explains.
        writeln!(self.child.stdin.as_ref().expect("it is piped"), "{name}").ok();
        match self.receive::<(Outcome, bool)>(timeout) {
            Ok((outcome, healthy)) => (outcome, healthy.then_some(self)),
            Err((status, why)) => {
                (Outcome { seconds: start.elapsed().as_secs_f64(), ..Outcome::new(name, status, why) }, None)
            }
        }
    }

    fn receive<T: DeserializeOwned>(&mut self, timeout: Duration) -> Result<T, (Status, String)> {
        let (start, mut printed) = (Instant::now(), VecDeque::new());
        let (status, why) = loop {
            let left = timeout.checked_sub(start.elapsed()).ok_or(RecvTimeoutError::Timeout);
            match left.and_then(|left| self.lines.recv_timeout(left)) {
                Ok(line) => match line.split_once(REPLY).map(|(_, json)| serde_json::from_str(json)) {
                    Some(Ok(reply)) => return Ok(reply),
                    Some(Err(error)) => break (Status::Crashed, format!("its reply is garbled: {error}")),
                    None => {
                        printed.push_back(line);
                        printed.drain(..printed.len().saturating_sub(LAST_WORDS));
                    }
                },
                Err(RecvTimeoutError::Timeout) => {
                    break (Status::TimedOut, format!("no answer in {timeout:?}"));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let end =
                        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
                    break (Status::Crashed, format!("the process ended with {end}"));
                }
            }
        };
        Err((status, [why].into_iter().chain(printed).join("\n")))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Both fail only for a process that has already been reaped.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn relay(pipe: impl Read + Send + 'static, to: Sender<String>) {
    let mut lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
    thread::spawn(move || lines.try_for_each(|line| to.send(String::from_utf8_lossy(&line).into_owned())));
}
