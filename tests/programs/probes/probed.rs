// Calls shop::sell 1,234 times.
mod shop {
    #[inline(never)]
    pub fn sell(item: &u32) -> u32 {
        unsafe { std::ptr::read_volatile(item) }
    }
}

fn main() {
    for item in 0..1234 {
        shop::sell(&item);
    }
}
