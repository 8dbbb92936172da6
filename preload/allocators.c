/*
 * The allocator's functions. Of nested calls (new calls malloc), the outermost counts.
 *
 * An exception or a longjmp leaves these frames without running any code, so nothing may depend on
 * a call's return. A call counts as nested only if it also comes from the code of the function
 * that is open. If one is missed, it reports its block, and the outer call then leaves that out.
 */
#include "preload/allocators.h"

#include <malloc.h>
#include <stdlib.h>

#include "preload/blocks.h"
#include "preload/markers.h"
#include "preload/sampler.h"

#define INLINE static inline __attribute__((always_inline))
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define FUNCTION(name, definition) \
    ((__typeof__(&name))atomic_load_explicit(&(definition)->function, memory_order_relaxed))

void *mallocx(size_t size, int flags);
void *rallocx(void *old, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);

extern const char wrappers_start[] __asm__("__start_" PRELOAD_WRAPPER_SECTION)
    __attribute__((visibility("hidden")));
extern const char wrappers_end[] __asm__("__stop_" PRELOAD_WRAPPER_SECTION)
    __attribute__((visibility("hidden")));

struct definition allocators_in_libc[WRAPPED_C_ALLOCATOR_COUNT];

static _Thread_local struct {
    struct sampler sampler;
    const struct definition *open; /* the innermost function that was called and has not returned */
    const void *counted;           /* the last block, if it was counted inside the open call */
    const void *releasing;
} thread __attribute__((tls_model("initial-exec")));

struct call {
    const struct definition *outer; /* NULL for the outermost */
    bool counts;
    const void *old; /* a block that it has set aside */
};

void allocators_reseed(void)
{
    thread.sampler = (struct sampler){0};
}

/* A function that ends by jumping to a wrapper leaves its own wrapper as the caller. */
INLINE bool is_part_of(const struct definition *open, uintptr_t caller)
{
    return caller - open->code_start < open->code_size ||
           (caller >= (uintptr_t)wrappers_start && caller < (uintptr_t)wrappers_end);
}

INLINE struct call enter(const struct definition *definition, uintptr_t caller)
{
    struct call call = {.outer = thread.open};
    if (call.outer && !is_part_of(call.outer, caller))
        call.outer = NULL;
    call.counts = !call.outer && !definition->only_forwards;
    if (call.counts)
        thread.counted = NULL;
    thread.open = call.outer || call.counts ? definition : NULL;
    return call;
}

INLINE void *leave(struct call call, void *block, size_t size)
{
    thread.open = call.outer;
    if (!call.counts || block == thread.counted || !block)
        return block;

    thread.counted = block;
    if (__builtin_expect(settings.counting == PRELOAD_COUNTS_SAMPLES, true))
        sampler_count(&thread.sampler, block, size);
    else if (settings.counting == PRELOAD_COUNTS_ALL)
        marker_heap(block, size, 0, PRELOAD_ALLOCATED);
    return block;
}

/* Whether hotwick may hold the block as live. From here on, this library does not. */
INLINE bool forget(const void *block)
{
    if (__builtin_expect(settings.counting == PRELOAD_COUNTS_SAMPLES, true))
        return __builtin_expect(blocks_may_hold(block), false) && block && blocks_remove(block);
    return block && settings.counting == PRELOAD_COUNTS_ALL;
}

/* realloc() may give the old block to another thread before it returns. */
INLINE struct call begin_move(const struct definition *definition, uintptr_t caller,
                              const void *old)
{
    struct call call = enter(definition, caller);
    if (call.counts && forget(old)) {
        call.old = old;
        marker_heap(old, 0, 0, PRELOAD_SET_ASIDE);
    }
    return call;
}

/* With a size of 0, NULL means that the block was freed. */
INLINE void *end_move(struct call call, void *block, size_t size)
{
    if (call.old && !block && size) {
        if (settings.counting == PRELOAD_COUNTS_SAMPLES)
            blocks_add(call.old);
        marker_heap(call.old, 0, 0, PRELOAD_RESTORED);
    }
    return leave(call, block, size);
}

typedef void release_function(void *block, uintptr_t second, uintptr_t third);

/* It is reported before another thread can get the address, and not again when delete frees it. */
static __attribute__((noinline)) WRAPPER void
report_and_release(void *block, uintptr_t second, uintptr_t third, release_function *function)
{
    marker_heap(block, 0, 0, PRELOAD_FREED);
    thread.releasing = block;
    function(block, second, third);
    thread.releasing = NULL;
}

INLINE void release(const struct definition *definition, void *block, uintptr_t second,
                    uintptr_t third)
{
    release_function *function = atomic_load_explicit(&definition->function, memory_order_relaxed);
    thread.counted = NULL;
    if (forget(block) && block != thread.releasing && !definition->only_forwards)
        report_and_release(block, second, third, function);
    else
        function(block, second, third);
}

INLINE size_t saturated_product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

/* The wrappers for which FIND(name) gives the definition, under the names NAME(name). */
/* clang-format off */
#define DEFINE_PLAIN(LINKAGE, NAME, FIND, name, parameters, arguments, size)          \
    LINKAGE void *NAME(name) parameters                                               \
    {                                                                                 \
        const struct definition *next = FIND(name);                                   \
        struct call call = enter(next, CALLER);                                       \
        return leave(call, FUNCTION(name, next) arguments, size);                     \
    }
#define DEFINE_MOVE(LINKAGE, NAME, FIND, name, parameters, arguments, size)           \
    LINKAGE void *NAME(name) parameters                                               \
    {                                                                                 \
        const struct definition *next = FIND(name);                                   \
        struct call call = begin_move(next, CALLER, old);                             \
        return end_move(call, FUNCTION(name, next) arguments, size);                  \
    }
#define DEFINE_C_ALLOCATORS(LINKAGE, NAME, FIND)                                                   \
    DEFINE_PLAIN(LINKAGE, NAME, FIND, malloc, (size_t size), (size), size)                         \
    DEFINE_PLAIN(LINKAGE, NAME, FIND, valloc, (size_t size), (size), size)                         \
    DEFINE_PLAIN(LINKAGE, NAME, FIND, pvalloc, (size_t size), (size), size)                        \
    DEFINE_PLAIN(LINKAGE, NAME, FIND, calloc, (size_t count, size_t size), (count, size),          \
                 count * size)                                                                     \
    DEFINE_PLAIN(LINKAGE, NAME, FIND, aligned_alloc, (size_t alignment, size_t size),              \
                 (alignment, size), size)                                                          \
    DEFINE_PLAIN(LINKAGE, NAME, FIND, memalign, (size_t alignment, size_t size),                   \
                 (alignment, size), size)                                                          \
    DEFINE_MOVE(LINKAGE, NAME, FIND, realloc, (void *old, size_t size), (old, size), size)         \
    DEFINE_MOVE(LINKAGE, NAME, FIND, reallocarray, (void *old, size_t count, size_t size),         \
                (old, count, size), saturated_product(count, size))                                \
    LINKAGE int NAME(posix_memalign)(void **block, size_t alignment, size_t size)                  \
    {                                                                                              \
        const struct definition *next = FIND(posix_memalign);                                      \
        struct call call = enter(next, CALLER);                                                    \
        int failure = FUNCTION(posix_memalign, next)(block, alignment, size);                      \
        leave(call, failure ? NULL : *block, size);                                                \
        return failure;                                                                            \
    }                                                                                              \
    LINKAGE void NAME(free)(void *block)                                                           \
    {                                                                                              \
        release(FIND(free), block, 0, 0);                                                          \
    }

#define OWN_NAME(name) name
#define FIND_NEXT(name) next_definition(WRAPPED_##name)
DEFINE_C_ALLOCATORS(EXPORT, OWN_NAME, FIND_NEXT)
DEFINE_PLAIN(EXPORT, OWN_NAME, FIND_NEXT, mallocx, (size_t size, int flags), (size, flags), size)
DEFINE_MOVE(EXPORT, OWN_NAME, FIND_NEXT, rallocx, (void *old, size_t size, int flags),
            (old, size, flags), size)

#define LIBC_NAME(name) libc_##name
#define FIND_IN_LIBC(name) (&allocators_in_libc[WRAPPED_##name])
DEFINE_C_ALLOCATORS(static WRAPPER, LIBC_NAME, FIND_IN_LIBC)

#define LIBC_WRAPPER(name) libc_##name,
void *const allocators_libc_wrappers[WRAPPED_C_ALLOCATOR_COUNT] = {C_ALLOCATORS(LIBC_WRAPPER)};

/* Further arguments are in registers, so the operators that have none share these definitions. */
#define DEFINE_NEW(name)                                                                      \
    EXPORT void *name(size_t size, uintptr_t second, uintptr_t third);                        \
    DEFINE_PLAIN(, OWN_NAME, FIND_NEXT, name, (size_t size, uintptr_t second, uintptr_t third), \
                 (size, second, third), size)
NEW_OPERATORS(DEFINE_NEW)
/* clang-format on */

/* The C name differs because newer C libraries declare free_sized. */
#define DEFINE_RELEASE(name)                                                                   \
    EXPORT void release_##name(void *block, uintptr_t second, uintptr_t third) __asm__(#name); \
    void release_##name(void *block, uintptr_t second, uintptr_t third)                        \
    {                                                                                          \
        release(FIND_NEXT(name), block, second, third);                                        \
    }
SIZED_RELEASES(DEFINE_RELEASE)

EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
    const struct definition *next = FIND_NEXT(xallocx);
    struct call call = begin_move(next, CALLER, block);
    size_t real_size = FUNCTION(xallocx, next)(block, size, extra, flags);
    end_move(call, real_size >= size ? block : NULL, size);
    return real_size;
}
