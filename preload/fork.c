/* A new child waits for its probes, if its parent has any. */
#include <pty.h>
#include <unistd.h>

#include "preload/allocators.h"
#include "preload/next.h"
#include "preload/process.h"

static pid_t after_fork(pid_t result)
{
    if (result == 0) {
        allocators_reseed();
        process_settle_child(PRELOAD_FORKED);
    }
    return result;
}

EXPORT pid_t fork(void)
{
    return after_fork(NEXT(fork)());
}

EXPORT pid_t fork_without_handlers(void) __asm__("_Fork");
pid_t fork_without_handlers(void)
{
    return after_fork(((pid_t(*)(void))next_definition(WRAPPED__Fork)->function)());
}

EXPORT int forkpty(int *fd, char *name, const struct termios *modes, const struct winsize *size)
{
    return after_fork(NEXT(forkpty)(fd, name, modes, size));
}

/*
 * A child of vfork runs on its parent's stack, and overwrites the frame of any wrapper that it
 * returns from. So this wrapper keeps nothing in its frame but the return address, and restores
 * that from the thread's storage.
 */
static _Thread_local void *vfork_caller __attribute__((tls_model("initial-exec")));

/* It comes back in two registers. */
struct vfork_return {
    long result;
    void *caller;
};

static __attribute__((used)) void *before_vfork(void *caller)
{
    vfork_caller = caller;
    return next_definition(WRAPPED_vfork)->function;
}

static __attribute__((used)) struct vfork_return after_vfork(pid_t result)
{
    if (result == 0)
        process_settle_child(PRELOAD_VFORKED);
    return (struct vfork_return){result, vfork_caller};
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
