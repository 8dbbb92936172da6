// Every operator new and delete. With an argument, the ways out of a failing new instead.
#include <csetjmp>
#include <initializer_list>
#include <new>
#include <ucontext.h>

#include "heap_site.h"

static const std::align_val_t ALIGNMENT{64};
static std::jmp_buf escape;
static ucontext_t main_context, fiber_context;

extern "C" {

SITE void leak_each(void)
{
    keep(operator new(1));
    keep(operator new[](2));
    keep(operator new(4, std::nothrow));
    keep(operator new[](8, std::nothrow));
    keep(operator new(64, ALIGNMENT));
    keep(operator new[](128, ALIGNMENT));
    keep(operator new(256, ALIGNMENT, std::nothrow));
    keep(operator new[](512, ALIGNMENT, std::nothrow));
}

SITE void delete_each(void)
{
    // All are live at once: an address that is handed out again would hide a missed delete.
    void *plain[6], *aligned[6];
    for (size_t i = 0; i < 6; i++) {
        plain[i] = keep(i % 2 ? operator new[](64) : operator new(64));
        aligned[i] = keep(i % 2 ? operator new[](64, ALIGNMENT) : operator new(64, ALIGNMENT));
    }
    operator delete(plain[0]);
    operator delete[](plain[1]);
    operator delete(plain[2], 64);
    operator delete[](plain[3], 64);
    operator delete(plain[4], std::nothrow);
    operator delete[](plain[5], std::nothrow);
    operator delete(aligned[0], ALIGNMENT);
    operator delete[](aligned[1], ALIGNMENT);
    operator delete(aligned[2], 64, ALIGNMENT);
    operator delete[](aligned[3], 64, ALIGNMENT);
    operator delete(aligned[4], ALIGNMENT, std::nothrow);
    operator delete[](aligned[5], ALIGNMENT, std::nothrow);
}

SITE void afterwards(void)
{
    keep(operator new(1000));
    keep(malloc(234));
}

SITE void by_exception(void)
{
    try {
        keep(operator new(TOO_MUCH));
    } catch (const std::bad_alloc &) {
        puts("caught");
    }
    CHECK(!operator new[](TOO_MUCH, std::nothrow));
}

SITE void by_longjmp(void)
{
    std::set_new_handler([] { std::longjmp(escape, 1); });
    if (!setjmp(escape))
        keep(operator new(TOO_MUCH));
    std::set_new_handler(nullptr);
    puts("jumped");
}

// The fiber is suspended inside operator new while the main stack allocates.
SITE void by_fiber(void)
{
    static char stack[1 << 18];
    getcontext(&fiber_context);
    fiber_context.uc_stack = {stack, 0, sizeof stack};
    fiber_context.uc_link = &main_context;
    makecontext(&fiber_context, by_exception, 0);

    std::set_new_handler([] { swapcontext(&fiber_context, &main_context); });
    swapcontext(&main_context, &fiber_context);
    std::set_new_handler(nullptr);
    afterwards();
    swapcontext(&main_context, &fiber_context);
}
}

int main(int argc, char **)
{
    if (argc == 1) {
        leak_each();
        delete_each();
        return 0;
    }
    for (auto fail : {by_exception, by_longjmp, by_fiber}) {
        fail();
        afterwards();
    }
}
