// Spends its time under C++ names, and under Rust's in both of its manglings.
#include "spin.h"

void rust_legacy() __asm__("_ZN4demo6legacy17h0123456789abcdefE");
void rust_v0() __asm__("_RNvNtCs1234_4demo6modern4spin");

FRAME void rust_v0()
{
    spin_ms(DEFAULT_SPIN_MS);
}

FRAME void rust_legacy()
{
    rust_v0();
    NO_TAIL_CALL();
}

namespace shapes
{
template <typename Unit> struct Circle {
    FRAME void draw(Unit)
    {
        rust_legacy();
        NO_TAIL_CALL();
    }
};
} // namespace shapes

int main(int argc, char **)
{
    shapes::Circle<int>().draw(argc);
}
