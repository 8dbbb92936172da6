// A program, or a C program's plugin: a failed new must not hide the blocks that follow it.
#include <new>

#include "heap_site.h"

extern "C" SITE void after_bad_alloc()
{
    try {
        keep(operator new(TOO_MUCH));
    } catch (const std::bad_alloc &) {
        keep(operator new[](1000));
        keep(operator new[](2048, std::align_val_t(64), std::nothrow));
        operator delete(keep(operator new(4000)), 4000);
    }
}

int main()
{
    after_bad_alloc();
}
