//! The locks, atomics and threads of a device's state.
//!
//! `tests/interleavings` builds this crate again with shuttle's in their place.
#![allow(unexpected_cfgs, reason = "only that build has the feature")]

cfg_select! {
    feature = "shuttle" => {
        pub(crate) use shuttle::{sync::atomic, sync::mpsc, thread};
        pub(crate) use shuttle_parking_lot::{
            Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard,
        };
    }
    _ => {
        pub(crate) use std::{sync::atomic, sync::mpsc, thread};

        pub(crate) use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
    }
}
