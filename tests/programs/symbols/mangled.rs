//! Spends 200 ms in a generic method, on a thread of its own.
use std::time::{Duration, Instant};

struct Counter<T>(T);

impl<T: Copy> Counter<T> {
    #[inline(never)]
    fn spin(&self) {
        for _ in 0..100_000 {
            unsafe { std::ptr::read_volatile(&self.0) };
        }
    }
}

#[inline(never)]
fn drive() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(200) {
        Counter(start.elapsed().subsec_nanos()).spin();
    }
}

fn main() {
    std::thread::spawn(drive).join().unwrap();
}
