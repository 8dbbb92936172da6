/*
 * The allocator's functions. Of nested calls (new calls malloc), the outermost counts.
 *
 * An exception passes through these frames without running any code, so nothing may depend on a
 * call's return. A depth counter would stay up for good. In its place the outermost call allows a
 * few nested ones, and a nested malloc that succeeds, such as the exception's own, ends the
 * allowance.
 */
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/blocks.h"
#include "preload/next.h"
#include "preload/sampler.h"

/* nothrow new[] may call new[], new, aligned_alloc and malloc; the last two again on a retry. */
enum {
    MAX_NESTED_CALLS = 6
};

void *mallocx(size_t size, int flags);
void *rallocx(void *old, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);

static _Thread_local struct {
    struct sampler sampler;
    unsigned nested_calls_left;
} thread __attribute__((tls_model("initial-exec")));

/* Whether this call is the outermost. */
static inline bool enter(void)
{
    bool is_outermost = !thread.nested_calls_left;
    thread.nested_calls_left = is_outermost ? MAX_NESTED_CALLS : thread.nested_calls_left - 1;
    return is_outermost;
}

static inline void *leave(bool is_outermost, void *block, size_t size)
{
    if (is_outermost) {
        thread.nested_calls_left = 0;
        sampler_count(&thread.sampler, block, size);
    }
    return block;
}

static inline void release(const void *block)
{
    if (__builtin_expect(blocks_may_hold(block), false))
        blocks_remove(block);
}

struct move {
    const void *old;
    block_slot *slot;
    bool is_outermost;
};

static inline struct move begin_move(const void *old)
{
    return (struct move){old, blocks_may_hold(old) ? blocks_begin_move(old) : NULL, enter()};
}

/* With a size of 0, NULL means that the block was freed. */
static inline void *end_move(struct move move, void *block, size_t size)
{
    if (move.slot)
        blocks_end_move(move.slot, move.old, block || !size);
    return leave(move.is_outermost, block, size);
}

EXPORT void *malloc(size_t size)
{
    bool is_outermost = enter();
    void *block = NEXT(malloc)(size);
    if (block)
        thread.nested_calls_left = 0;
    return leave(is_outermost, block, size);
}

EXPORT void free(void *block)
{
    release(block);
    NEXT(free)(block);
}

EXPORT void *calloc(size_t count, size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, NEXT(calloc)(count, size), count * size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    bool is_outermost = enter();
    int failure = NEXT(posix_memalign)(block, alignment, size);
    leave(is_outermost, failure ? NULL : *block, size);
    return failure;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, NEXT(aligned_alloc)(alignment, size), size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, NEXT(memalign)(alignment, size), size);
}

EXPORT void *valloc(size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, NEXT(valloc)(size), size);
}

EXPORT void *pvalloc(size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, NEXT(pvalloc)(size), size);
}

EXPORT void *mallocx(size_t size, int flags)
{
    bool is_outermost = enter();
    return leave(is_outermost, NEXT(mallocx)(size, flags), size);
}

EXPORT void *realloc(void *old, size_t size)
{
    struct move move = begin_move(old);
    return end_move(move, NEXT(realloc)(old, size), size);
}

EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    struct move move = begin_move(old);
    return end_move(move, NEXT(reallocarray)(old, count, size), total);
}

EXPORT void *rallocx(void *old, size_t size, int flags)
{
    struct move move = begin_move(old);
    return end_move(move, NEXT(rallocx)(old, size, flags), size);
}

EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
    struct move move = begin_move(block);
    size_t real_size = NEXT(xallocx)(block, size, extra, flags);
    end_move(move, real_size >= size ? block : NULL, size);
    return real_size;
}

/* Further arguments are in registers, so the operators that have none share these definitions. */
#define DEFINE_NEW(name)                                                   \
    EXPORT void *name(size_t size, uintptr_t second, uintptr_t third);     \
    void *name(size_t size, uintptr_t second, uintptr_t third)             \
    {                                                                      \
        bool is_outermost = enter();                                       \
        return leave(is_outermost, NEXT(name)(size, second, third), size); \
    }
NEW_OPERATORS(DEFINE_NEW)

/* The C name differs because newer C libraries declare free_sized. */
#define DEFINE_RELEASE(name)                                                                   \
    EXPORT void release_##name(void *block, uintptr_t second, uintptr_t third) __asm__(#name); \
    void release_##name(void *block, uintptr_t second, uintptr_t third)                        \
    {                                                                                          \
        release(block);                                                                        \
        ((__typeof__(&release_##name))next_function(WRAPPED_##name))(block, second, third);    \
    }
SIZED_RELEASES(DEFINE_RELEASE)

/* Children that kept their parent's random numbers would all pick the same blocks. */
EXPORT pid_t fork(void)
{
    pid_t child = NEXT(fork)();
    if (child == 0)
        thread.sampler = (struct sampler){0};
    return child;
}
