#include "symbol/demangle.h"

/* Keeps out libiberty.h, whose xmemdup() differs from ours; the demanglers use none of it. */
#define LIBIBERTY_H
#include <stddef.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <sys/resource.h>

#include "base/bytes.h"
#include "symbol/llvm_demangle.h"

enum {
    MAX_TIMEOUTS = 8, /* then the rest of the batch stays mangled */
    MAX_STACK_BYTES = 8 << 20,
    UNLIMITED_THREAD_STACK_BYTES = 2 << 20, /* what glibc gives a thread if there is no limit */
    STACK_PER_NAME_BYTE = 512,
    STACK_PER_SAVED_TEMPLATE = 64,
};

struct demangler {
    struct watchdog watchdog;
    struct llvm_demangler llvm;
    unsigned timeouts;
    size_t stack_budget;
    struct buffer name;
    bool succeeded;
    size_t size;
    char text[DEMANGLE_MAX_OUTPUT_BYTES];
};

struct demangler *demangler_new(void)
{
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) || stack.rlim_cur == RLIM_INFINITY)
        stack.rlim_cur = UNLIMITED_THREAD_STACK_BYTES;

    struct demangler *demangler = xmalloc(sizeof(*demangler));
    memset(demangler, 0, offsetof(struct demangler, text));
    demangler->stack_budget = MIN(stack.rlim_cur, MAX_STACK_BYTES) / 2;
    return demangler;
}

void demangler_free(struct demangler *demangler)
{
    if (!demangler)
        return;
    watchdog_deinit(&demangler->watchdog);
    llvm_demangler_deinit(&demangler->llvm);
    buffer_deinit(&demangler->name);
    free(demangler);
}

/*
 * An upper bound. libiberty keeps its tree on the stack, recurses up to once a byte, and reserves
 * an entry for each pair of a template and a reference to a template parameter. Its own guard is to
 * refuse all names over 1,024 bytes, which real templates exceed.
 */
static size_t stack_needed(struct bytes name)
{
    size_t templates = 0;
    size_t references = 0;
    for (size_t i = 0; i + 1 < name.size; i++) {
        uint8_t next = name.data[i + 1];
        templates += name.data[i] == 'I';
        references += (name.data[i] == 'R' || name.data[i] == 'O') && (next == 'T' || next == 'S');
    }
    return name.size * STACK_PER_NAME_BYTE + templates * references * STACK_PER_SAVED_TEMPLATE;
}

/* Back references let a short name stand for gigabytes of text. */
static void take_text(const char *text, size_t size, void *context)
{
    struct demangler *demangler = context;
    if (size > sizeof(demangler->text) - demangler->size)
        watchdog_abandon(&demangler->watchdog);
    if (size)
        memcpy(demangler->text + demangler->size, text, size);
    demangler->size += size;
}

static void run_demanglers(void *context)
{
    struct demangler *demangler = context;
    const char *name = (const char *)demangler->name.data;

    /* Rust goes first, because its older mangling is also valid C++. */
    demangler->size = 0;
    demangler->succeeded = rust_demangle_callback(name, DMGL_NO_OPTS, take_text, demangler);
    if (demangler->succeeded)
        return;

    demangler->size = 0;
    demangler->succeeded = cplus_demangle_v3_callback(
        name, DMGL_PARAMS | DMGL_ANSI | DMGL_VERBOSE | DMGL_NO_RECURSE_LIMIT, take_text, demangler);
    if (demangler->succeeded || name[1] != 'Z')
        return;

    demangler->size = 0;
    const char *text = llvm_demangle(&demangler->llvm, &demangler->watchdog, name);
    demangler->succeeded = text;
    if (text)
        take_text(text, strlen(text), demangler);
}

static bool try_demangle(struct demangler *demangler, struct bytes name)
{
    if (!bytes_start_with(name, "_Z") && !bytes_start_with(name, "_R"))
        return false;

    /* The copy cannot change under the checks, as a mapped file can. */
    demangler->name.size = 0;
    buffer_append(&demangler->name, name.data, name.size);
    buffer_string(&demangler->name);
    if (demangler->timeouts >= MAX_TIMEOUTS ||
        stack_needed(buffer_bytes(&demangler->name)) > demangler->stack_budget)
        return false;

    /* Some names make libiberty work for years without printing a byte. */
    enum watchdog_outcome outcome = watchdog_run(&demangler->watchdog, run_demanglers, demangler);
    demangler->timeouts += outcome == WATCHDOG_TIMED_OUT;
    return outcome == WATCHDOG_FINISHED && demangler->succeeded && demangler->size;
}

void demangle(struct demangler *demangler, struct bytes name, struct buffer *out)
{
    if (try_demangle(demangler, name))
        buffer_append(out, demangler->text, demangler->size);
    else
        buffer_append(out, name.data, name.size);
}
