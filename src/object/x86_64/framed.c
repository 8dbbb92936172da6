/* Finds functions with a frame pointer by their prologue, and the int3 that lld pads them with. */
#include "object/code.h"

enum {
    ALIGNMENT = 16,
    INT3 = 0xcc,
    RET = 0xc3,
    MAX_LOOK_BACK_BYTES = 256 << 10,
    ENOUGH_STARTS = 16,
    MIN_FRAMED = 4,
    MIN_FRAMED_FOR_EACH_OTHER = 2,
};

static const uint8_t PROLOGUE[] = {0x55, 0x48, 0x89, 0xe5}; /* push %rbp; mov %rsp, %rbp */

/* Whether padding ends at this aligned place. One such byte alone may be part of an instruction. */
static bool is_start(struct bytes code, size_t at)
{
    return at >= ALIGNMENT && code.data[at] != INT3 && code.data[at - 1] == INT3 &&
           (code.data[at - 2] == INT3 || code.data[at - 2] == RET);
}

static const uint8_t *find_prologue(struct bytes code, size_t from, size_t to)
{
    return memmem(code.data + from, to - from, PROLOGUE, sizeof(PROLOGUE));
}

/*
 * Goes back from the end of `code` to a function's start at or before `*from`, and leaves that
 * there. Without padding, there is no telling where a function with a frame pointer ends.
 */
static bool is_mostly_framed(struct bytes code, size_t *from)
{
    size_t framed = 0;
    size_t starts = 0;
    size_t first = code.size;
    for (size_t at = code.size - ALIGNMENT; at && (first > *from || starts < ENOUGH_STARTS);
         at -= ALIGNMENT) {
        if (!is_start(code, at))
            continue;
        starts++;
        framed += !memcmp(code.data + at, PROLOGUE, sizeof(PROLOGUE));
        first = first > *from ? at : first;
    }
    *from = first;
    return framed >= MAX(MIN_FRAMED, MIN_FRAMED_FOR_EACH_OTHER * (starts - framed));
}

void code_visit_framed(const struct object *object, uint64_t start, uint64_t end,
                       void (*visit)(void *context, uint64_t start, uint64_t end), void *context)
{
    uint64_t base = start - MIN(start, MAX_LOOK_BACK_BYTES);
    if (object_bytes_at(object, base).size < end - base)
        base = start;
    struct bytes code = bytes_slice(object_bytes_at(object, base), 0, end - base);
    size_t from = start - base;
    if (base % ALIGNMENT || end % ALIGNMENT || code.size != end - base ||
        !is_mostly_framed(code, &from))
        return;

    /* A function may test something before its prologue, but makes no call there. */
    for (size_t to = from + ALIGNMENT; to <= code.size; to += ALIGNMENT) {
        if (to < code.size && !is_start(code, to))
            continue;
        const uint8_t *prologue = find_prologue(code, from, to);
        if (prologue && base + to > start)
            visit(context, MAX(base + (prologue - code.data), start), base + to);
        from = to;
    }
}
