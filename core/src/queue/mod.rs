//! Work that goes on while the host does: events to wait for, and transfers in flight.

pub(crate) mod event;
pub(crate) mod transfer;
