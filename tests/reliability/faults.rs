//! Fails each driver call of the workload in turn.

use std::collections::BTreeSet;

use texelle::{Device, Error, Result};

use crate::driver::{Controls, Driver};
use crate::steps::{KERNELS, Step, TRANSFERS};
use crate::{Test, open, quick_or_full};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Error,
    OutOfMemory,
    Lost,
}

/// Calls whose failure may go unreported: those of drops, and questions that have a safe answer.
const QUIET: [&str; 13] = [
    "Destroy",
    "Free",
    "Release",
    "Unload",
    "Unmap",
    "Unregister",
    "Synchronize",
    "clFinish",
    "clWaitForEvents",
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuPointerGetAttributes",
    "clGetDeviceIDs",
];

/// What else a drop calls on a runtime whose `clFinish` needs a marker first.
const MARKER: [&str; 2] = ["clEnqueueMarkerWithWaitList", "clFlush"];

/// What new storage is made and zeroed by. That is tried again if freeing dropped storage may have made room.
const MAKES_STORAGE: [&str; 8] = [
    "cuMemAlloc",
    "Array",
    "cuMemset",
    "cuMemcpy3D",
    "clCreateBuffer",
    "clCreateImage",
    "clEnqueueFillBuffer",
    "BufferToImage",
];

/// cudarc makes several calls for each of these, and does not say which failed.
const COMPOUND: [&str; 3] = ["cuDevicePrimaryCtxRetain", "cuStreamCreate", "cudarc"];

/// A context of the caller's own, as the stand-in sees it.
const CALLERS: usize = usize::MAX;

pub fn tests(driver: Driver) -> Vec<Test> {
    sweeps(driver, "faults", Sweep::own_work)
}

/// Tests that fail each call of other steps, which compile no kernel on a real runtime.
pub fn tests_of(driver: Driver, name: &str, steps: &'static [(&str, Step)]) -> Vec<Test> {
    sweeps(driver, name, move |sweep| steps.iter().try_for_each(|&step| sweep.on_new_devices(step, steps)))
}

fn sweeps(
    driver: Driver,
    name: &str,
    run: impl Fn(&mut Sweep) -> Result<()> + Copy + Send + 'static,
) -> Vec<Test> {
    let faults = [("error", Fault::Error), ("out-of-memory", Fault::OutOfMemory), ("lost", Fault::Lost)];
    let test = |(kind, fault)| {
        Test::on_driver(driver, &format!("{name}/{kind}"), move || {
            // This also lets a runtime set itself up, which it does once.
            let waits_by_marker =
                open()?.info().workarounds.iter().any(|why| why.contains("a marker is waited for"));
            let (controls, functions) = (Controls::new(), BTreeSet::new());
            let mut sweep = Sweep { driver, fault, controls, waits_by_marker, calls: 0, functions };
            run(&mut sweep)?;
            assert!(sweep.functions.len() > 20, "the test driver saw only {:?}", sweep.functions);
            println!("failed {} calls of {} functions", sweep.calls, sweep.functions.len());
            Ok(())
        })
    };
    faults.map(test).into()
}

struct Sweep {
    driver: Driver,
    fault: Fault,
    controls: Controls,
    waits_by_marker: bool,
    calls: u32,
    functions: BTreeSet<String>,
}

impl Sweep {
    fn own_work(&mut self) -> Result<()> {
        let all = [TRANSFERS, KERNELS].concat();
        self.opening()?;
        TRANSFERS.into_iter().try_for_each(|step| self.on_new_devices(step, &all))?;
        // A real runtime takes a good part of a second to compile again for each new device.
        if self.driver == Driver::StandIn || quick_or_full(false, true) {
            KERNELS.into_iter().try_for_each(|step| self.on_new_devices(step, &all))?;
        }
        if self.fault != Fault::Lost {
            self.on_one_device()?;
        }
        Ok(())
    }

    fn code(&self) -> i32 {
        // CL_MEM_OBJECT_ALLOCATION_FAILURE is also how a runtime refuses memory at its first use.
        let codes = if self.driver == Driver::StandIn { [999, 2, 700] } else { [-30, -4, -9999] };
        codes[self.fault as usize]
    }

    /// Runs `work` with its `nth` call failing, and checks what comes of that. It is `None` if there are fewer.
    fn attempt<T>(&mut self, step: &str, nth: i64, work: impl FnOnce() -> Result<T>) -> Option<Result<T>> {
        eprintln!("{step}: failing call {nth}");
        self.enter_callers_context();
        self.controls.fail(nth, self.code(), self.fault == Fault::Lost);
        let result = work();
        let Some(failed) = self.controls.failed().map(str::to_owned) else {
            self.mend();
            result.map(drop).expect("no call failed");
            return None;
        };
        let right = match (&result, self.fault) {
            (Ok(_), _) => {
                QUIET.iter().any(|quiet| failed.contains(quiet))
                    || self.waits_by_marker && MARKER.contains(&&*failed)
                    || self.fault == Fault::OutOfMemory
                        && MAKES_STORAGE.iter().any(|call| failed.contains(call))
            }
            (Err(Error::Unavailable { .. }), _) => ["cuInit", "clGetDeviceIDs"].contains(&&*failed),
            (Err(Error::Driver { call, code, .. }), Fault::Error) => {
                *code == self.code() && (*call == failed || COMPOUND.contains(call))
            }
            (Err(Error::OutOfMemory { .. }), Fault::OutOfMemory)
            | (Err(Error::DeviceLost { .. }), Fault::Lost) => true,
            _ => false,
        };
        assert!(right, "{failed} failed, and the result was {:?}", result.map(drop));
        let before = self.enter_callers_context();
        assert!(before == CALLERS || failed.ends_with("etCurrent"), "{failed} lost the caller's context");
        self.calls += 1;
        self.functions.insert(failed);
        Some(result)
    }

    fn enter_callers_context(&self) -> usize {
        if self.driver == Driver::StandIn { self.controls.swap_context(CALLERS) } else { CALLERS }
    }

    fn mend(&self) {
        self.controls.fail(0, 0, false);
    }

    fn expect_no_handles(&self) {
        assert_eq!(
            self.controls.ledger().live,
            0,
            "handles are left after {:?} failed",
            self.controls.failed()
        );
        self.mend();
    }

    fn opening(&mut self) -> Result<()> {
        for nth in 1.. {
            if self.attempt("opening", nth, || open().map(drop)).is_none() {
                break;
            }
            self.expect_no_handles();
        }
        Ok(())
    }

    /// With nothing cached, so that the calls that fill caches fail too. A lost device must refuse `all`.
    fn on_new_devices(&mut self, (name, step): (&str, Step), all: &[(&str, Step)]) -> Result<()> {
        let right = step(&open()?)?;
        for nth in 1.. {
            let device = open()?;
            let Some(result) = self.attempt(name, nth, || step(&device)) else { break };
            assert!(result.into_iter().all(|result| result == right), "a quiet failure changed the result");
            if self.fault == Fault::Lost {
                let lost = device.finish().expect_err("the device is lost");
                assert!(matches!(lost, Error::DeviceLost { .. }), "{lost}");
                for (later, step) in all {
                    assert_eq!(step(&device).as_ref(), Err(&lost), "{later}");
                }
            } else {
                assert_eq!(step(&device).as_ref(), Ok(&right), "after {:?} failed", self.controls.failed());
            }
            drop(device);
            self.expect_no_handles();
        }
        Ok(())
    }

    /// One device goes through all failures: first as its caches fill, and again once they are full.
    fn on_one_device(&mut self) -> Result<()> {
        let (device, untroubled) = (open()?, open()?);
        for (name, step) in KERNELS {
            let right = step(&untroubled)?;
            for _ in ["cold", "warm"] {
                for nth in 1.. {
                    let Some(result) = self.attempt(name, nth, || step(&device)) else { break };
                    assert!(
                        result.into_iter().all(|result| result == right),
                        "a quiet failure changed the result"
                    );
                }
                assert_eq!(step(&device)?, right);
            }
        }
        self.enter_callers_context();
        drop((device, untroubled));
        assert_eq!(self.enter_callers_context(), CALLERS, "dropping a device lost the caller's context");
        self.expect_no_handles();
        Ok(())
    }
}
