/* A new child waits for its probes, if its parent has any. */
#include "preload/fork.h"

#include <pthread.h>
#include <unistd.h>

#include "preload/allocators.h"
#include "preload/markers.h"
#include "preload/next.h"
#include "preload/process.h"

enum {
    MAX_NESTED_VFORKS = 8
};

/* In glibc, pthread_atfork is linked into each file, and calls this. musl lacks it. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *file);
#pragma weak __register_atfork
#pragma weak pthread_atfork

static void in_child(void)
{
    allocators_reseed();
    process_settle_child(PRELOAD_FORKED);
}

void fork_start(void)
{
    /* musl may allocate here, which is not the program's doing. */
    uint8_t counting = settings.counting;
    settings.counting = PRELOAD_COUNTS_NOTHING;
    if (__register_atfork)
        __register_atfork(NULL, NULL, in_child, NULL);
    else if (pthread_atfork)
        pthread_atfork(NULL, NULL, in_child);
    settings.counting = counting;
}

EXPORT pid_t fork_without_handlers(void) __asm__("_Fork");
pid_t fork_without_handlers(void)
{
    pid_t result = ((pid_t(*)(void))next_definition(WRAPPED__Fork)->function)();
    if (result == 0)
        in_child();
    return result;
}

/*
 * A child of vfork runs on its parent's stack, and overwrites the frame of any wrapper that it
 * returns from. So this wrapper keeps nothing in its frame but the return address, and restores
 * that from the thread's storage.
 */
static _Thread_local struct {
    void *callers[MAX_NESTED_VFORKS];
    unsigned depth;
    struct scratch bequest;
} vforks __attribute__((tls_model("initial-exec")));

void fork_bequeath(struct scratch scratch)
{
    if (vforks.depth)
        vforks.bequest = scratch;
}

/* It comes back in two registers. */
struct vfork_return {
    long result;
    void *caller;
};

static __attribute__((used)) void *before_vfork(void *caller)
{
    vforks.callers[vforks.depth++ % MAX_NESTED_VFORKS] = caller;
    return next_definition(WRAPPED_vfork)->function;
}

static __attribute__((used)) struct vfork_return after_vfork(pid_t result)
{
    void *caller = vforks.callers[(vforks.depth - 1) % MAX_NESTED_VFORKS];
    if (result == 0) {
        process_settle_child(PRELOAD_VFORKED);
    } else {
        vforks.depth--;
        scratch_deinit(&vforks.bequest);
    }
    return (struct vfork_return){result, caller};
}

#if defined(__aarch64__)
#define VFORK_BODY             \
    "str x30, [sp, #-16]!\n"   \
    ".cfi_def_cfa_offset 16\n" \
    ".cfi_offset x30, -16\n"   \
    "mov x0, x30\n"            \
    "bl before_vfork\n"        \
    "blr x0\n"                 \
    "bl after_vfork\n"         \
    "mov x30, x1\n"            \
    ".cfi_restore x30\n"       \
    "add sp, sp, #16\n"        \
    ".cfi_def_cfa_offset 0\n"
#else
#define VFORK_BODY             \
    "mov (%rsp), %rdi\n"       \
    "sub $8, %rsp\n"           \
    ".cfi_def_cfa_offset 16\n" \
    "call before_vfork\n"      \
    "call *%rax\n"             \
    "mov %eax, %edi\n"         \
    "call after_vfork\n"       \
    "mov %rdx, 8(%rsp)\n"      \
    "add $8, %rsp\n"           \
    ".cfi_def_cfa_offset 8\n"
#endif

__asm__(".pushsection " PRELOAD_WRAPPER_SECTION ", \"ax\", %progbits\n"
        ".balign 4\n"
        ".globl vfork\n"
        ".type vfork, %function\n"
        "vfork:\n"
        ".cfi_startproc\n" VFORK_BODY "ret\n"
        ".cfi_endproc\n"
        ".size vfork, . - vfork\n"
        ".popsection");
