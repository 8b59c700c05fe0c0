//! Tasks that await an event.

use std::panic;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use anygpu::{Device, Event};

use crate::lazy::Lazy;

/// A test that would hang fails after this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Task<F>(F);

impl<F: Fn() + Send + Sync + 'static> Wake for Task<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

fn waker(wake: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(Task(wake)).into()
}

fn event_after_work(device: &Device) -> Event {
    device.zeros::<u8>(1).unwrap().fill(1).unwrap();
    device.default_stream().record().unwrap()
}

fn sleep_on(event: &mut Event, waker: &Waker) {
    assert!(Pin::new(event).poll(&mut Context::from_waker(waker)).is_pending());
}

/// Has `tasks` all asleep on one event, and then one more on a later event, which must be woken.
fn wake_all(tasks: impl IntoIterator<Item = Waker>) {
    let lazy = Lazy::new();
    let device = lazy.open(0);
    let [mut event, mut later] = [(); 2].map(|()| event_after_work(&device));
    let (sender, woken) = mpsc::channel();
    lazy.while_blocked(
        || device.synchronize().unwrap(),
        || {
            tasks.into_iter().for_each(|task| sleep_on(&mut event, &task));
            sleep_on(&mut later, &waker(move || sender.send(()).unwrap()));
        },
    );
    woken.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn each_task_is_woken_once_however_often_it_polled() {
    let wakes = Arc::new(AtomicUsize::new(0));
    let counting = |wakes: Arc<AtomicUsize>| waker(move || _ = wakes.fetch_add(1, SeqCst));
    let tasks: Vec<_> = (0..1000).map(|_| counting(Arc::clone(&wakes))).collect();
    wake_all(tasks.iter().chain(&tasks).cloned());
    assert_eq!(wakes.load(SeqCst), 1000);
}

#[test]
fn a_waker_that_panics_leaves_no_other_task_asleep() {
    struct PanicsWhenDropped;
    impl Drop for PanicsWhenDropped {
        fn drop(&mut self) {
            panic::resume_unwind(Box::new(()));
        }
    }
    wake_all([waker(|| panic::resume_unwind(Box::new(PanicsWhenDropped)))]);
}

#[test]
fn a_panic_while_the_thread_waits_leaves_no_task_asleep() {
    let lazy = Lazy::with_interlude(|| {
        if thread::current().name() == Some("anygpu-waker") {
            panic::resume_unwind(Box::new(()));
        }
    });
    let (sender, woken) = mpsc::channel();
    let mut event = event_after_work(&lazy.open(0));
    sleep_on(&mut event, &waker(move || sender.send(()).unwrap()));
    woken.recv_timeout(PATIENCE).unwrap();
}
