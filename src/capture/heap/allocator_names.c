#include "capture/heap/allocator_names.h"

#include "base/buffer.h"
#include "base/bytes.h"
#include "capture/heap/allocators.h"
#include "preload/wrapped.h"

enum family {
    BARE = 1 << 0,
    LIBC = 1 << 1,
    JE = 1 << 2,
    RJEM = 1 << 3,
    TC = 1 << 4,
    MI = 1 << 5,
    ANY = BARE | LIBC | JE | RJEM | TC | MI,
    JEMALLOC = BARE | JE | RJEM,
};

/* In the order of the bits. */
static const char *const prefixes[] = {"", ALLOCATOR_PREFIXES};

#define NONE ALLOCATOR_NO_ARGUMENT
#define CALL(action, pointer, size, count)                  \
    {                                                       \
        {                                                   \
            ALLOCATOR_##action, pointer, size, count, false \
        }                                                   \
    }
#define ALLOCATE(size) CALL(ALLOCATE, NONE, size, NONE)
#define ALLOCATE_N(count, size) CALL(ALLOCATE, NONE, size, count)
#define REALLOCATE(pointer) CALL(REALLOCATE, pointer, (pointer) + 1, NONE)
#define REALLOCATE_N(pointer) CALL(REALLOCATE, pointer, (pointer) + 2, (pointer) + 1)
#define NEW CALL(NEW, NONE, 0, NONE)
#define FREE CALL(FREE, 0, NONE, NONE)

/* Those that need no prefix come first. */
static const struct allocator_function functions[] = {
    {"malloc", ANY, ALLOCATE(0)},
    {"free", ANY, FREE},
    {"calloc", ANY, ALLOCATE_N(0, 1)},
    {"realloc", ANY, REALLOCATE(0)},
    {"reallocarray", ANY, REALLOCATE_N(0)},
    {"reallocf", BARE | MI, REALLOCATE(0)},
    {"posix_memalign", ANY, CALL(THROUGH, 0, 2, NONE)},
    {"aligned_alloc", ANY, ALLOCATE(1)},
    {"memalign", ANY, ALLOCATE(1)},
    {"valloc", ANY, ALLOCATE(0)},
    {"pvalloc", ANY, ALLOCATE(0)},
    {"cfree", ANY, FREE},
    {"free_sized", ANY, FREE},
    {"free_aligned_sized", ANY, FREE},

    {"mallocx", JEMALLOC, ALLOCATE(0)},
    {"rallocx", JEMALLOC, REALLOCATE(0)},
    {"xallocx", JEMALLOC, CALL(RESIZE, 0, 1, NONE)},
    {"dallocx", JEMALLOC, FREE},
    {"sdallocx", JEMALLOC, FREE},

    {"mmap", BARE, CALL(MAP, NONE, 1, NONE)},
    {"mmap64", BARE, CALL(MAP, NONE, 1, NONE)},
    {"munmap", BARE, CALL(UNMAP, 0, 1, NONE)},
    {"mremap", BARE, CALL(REMAP, 0, 2, NONE)},

    {"_Znwm", BARE, NEW},
    {"_Znam", BARE, NEW},
    {"_ZnwmRKSt9nothrow_t", BARE, NEW},
    {"_ZnamRKSt9nothrow_t", BARE, NEW},
    {"_ZnwmSt11align_val_t", BARE, NEW},
    {"_ZnamSt11align_val_t", BARE, NEW},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", BARE, NEW},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", BARE, NEW},
    {"_ZdlPv", BARE, FREE},
    {"_ZdaPv", BARE, FREE},
    {"_ZdlPvm", BARE, FREE},
    {"_ZdaPvm", BARE, FREE},
    {"_ZdlPvRKSt9nothrow_t", BARE, FREE},
    {"_ZdaPvRKSt9nothrow_t", BARE, FREE},
    {"_ZdlPvSt11align_val_t", BARE, FREE},
    {"_ZdaPvSt11align_val_t", BARE, FREE},
    {"_ZdlPvmSt11align_val_t", BARE, FREE},
    {"_ZdaPvmSt11align_val_t", BARE, FREE},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", BARE, FREE},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", BARE, FREE},

    /* Redis adds these to its jemalloc. They also tell the block's usable size. */
    {"malloc_with_usize", JE, ALLOCATE(0)},
    {"calloc_with_usize", JE, ALLOCATE_N(0, 1)},
    {"realloc_with_usize", JE, REALLOCATE(0)},
    {"free_with_usize", JE, FREE},

    {"new", TC | MI, NEW},
    {"new_nothrow", TC | MI, NEW},
    {"new_aligned", TC | MI, NEW},
    {"new_aligned_nothrow", TC | MI, NEW},

    {"malloc_skip_new_handler", TC, ALLOCATE(0)},
    {"newarray", TC, NEW},
    {"newarray_nothrow", TC, NEW},
    {"newarray_aligned", TC, NEW},
    {"newarray_aligned_nothrow", TC, NEW},
    {"delete", TC, FREE},
    {"delete_sized", TC, FREE},
    {"delete_nothrow", TC, FREE},
    {"delete_aligned", TC, FREE},
    {"delete_sized_aligned", TC, FREE},
    {"delete_aligned_nothrow", TC, FREE},
    {"deletearray", TC, FREE},
    {"deletearray_sized", TC, FREE},
    {"deletearray_nothrow", TC, FREE},
    {"deletearray_aligned", TC, FREE},
    {"deletearray_sized_aligned", TC, FREE},
    {"deletearray_aligned_nothrow", TC, FREE},

/* mimalloc has each of these for the default heap, and with a heap as the first argument. */
#define MI_ALLOCATE(name)             \
    {name, MI, ALLOCATE(0)},          \
    {                                 \
        "heap_" name, MI, ALLOCATE(1) \
    }
#define MI_ALLOCATE_N(name)                \
    {name, MI, ALLOCATE_N(0, 1)},          \
    {                                      \
        "heap_" name, MI, ALLOCATE_N(1, 2) \
    }
#define MI_REALLOCATE(name)             \
    {name, MI, REALLOCATE(0)},          \
    {                                   \
        "heap_" name, MI, REALLOCATE(1) \
    }
#define MI_REALLOCATE_N(name)             \
    {name, MI, REALLOCATE_N(0)},          \
    {                                     \
        "heap_" name, MI, REALLOCATE_N(1) \
    }
    MI_ALLOCATE("malloc_small"),
    MI_ALLOCATE("malloc_aligned"),
    MI_ALLOCATE("malloc_aligned_at"),
    MI_ALLOCATE("zalloc"),
    MI_ALLOCATE("zalloc_small"),
    MI_ALLOCATE("zalloc_aligned"),
    MI_ALLOCATE("zalloc_aligned_at"),
    MI_ALLOCATE_N("mallocn"),
    MI_ALLOCATE_N("calloc_aligned"),
    MI_ALLOCATE_N("calloc_aligned_at"),
    MI_REALLOCATE("realloc_aligned"),
    MI_REALLOCATE("realloc_aligned_at"),
    MI_REALLOCATE("rezalloc"),
    MI_REALLOCATE("rezalloc_aligned"),
    MI_REALLOCATE("rezalloc_aligned_at"),
    MI_REALLOCATE_N("reallocn"),
    MI_REALLOCATE_N("recalloc"),
    MI_REALLOCATE_N("recalloc_aligned"),
    MI_REALLOCATE_N("recalloc_aligned_at"),
    {"heap_malloc", MI, ALLOCATE(1)},
    {"heap_calloc", MI, ALLOCATE_N(1, 2)},
    {"heap_realloc", MI, REALLOCATE(1)},
    {"heap_reallocf", MI, REALLOCATE(1)},
    {"aligned_recalloc", MI, REALLOCATE_N(0)},
    {"aligned_offset_recalloc", MI, REALLOCATE_N(0)},
    {"new_n", MI, CALL(NEW, NONE, 1, 0)},
    {"heap_alloc_new", MI, CALL(NEW, NONE, 1, NONE)},
    {"heap_alloc_new_n", MI, CALL(NEW, NONE, 2, 1)},
    {"free_size", MI, FREE},
    {"free_aligned", MI, FREE},
    {"free_size_aligned", MI, FREE},
};

static size_t prefix_of(uint32_t tag)
{
    return (tag - 1) % ARRAY_SIZE(prefixes);
}

const struct allocator_function *allocator_function(uint32_t tag)
{
    return &functions[(tag - 1) / ARRAY_SIZE(prefixes)];
}

/* Spares most names the search: a listed one is an operator's, or starts with a small letter. */
static bool may_be_listed(struct bytes name)
{
    return bytes_start_with(name, "_Z") ||
           (name.size && name.data[0] >= 'a' && name.data[0] <= 'z');
}

uint32_t allocator_tag(struct bytes name)
{
    /* Mangled names are most of a big file's, and only the operators among them matter. */
    if (!name.size || (bytes_start_with(name, "_Z") && !bytes_start_with(name, "_Zn") &&
                       !bytes_start_with(name, "_Zd")))
        return 0;

    size_t prefix = ARRAY_SIZE(prefixes) - 1;
    while (prefix &&
           (prefixes[prefix][0] != (char)name.data[0] || !bytes_start_with(name, prefixes[prefix])))
        prefix--;
    size_t skipped = strlen(prefixes[prefix]);
    name = bytes_slice(name, skipped, name.size - skipped);

    if (!may_be_listed(name))
        return 0;

    for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
        if (!prefix && !(functions[i].families & BARE))
            break;
        if ((functions[i].families & 1U << prefix) && functions[i].name[0] == (char)name.data[0] &&
            bytes_are(name, functions[i].name))
            return 1 + i * ARRAY_SIZE(prefixes) + prefix;
    }
    return 0;
}

struct evidence {
    unsigned allocating; /* the families that have a function with "alloc" in its name */
    unsigned freeing;
    bool has_private_allocator;
};

static struct evidence gather_evidence(const probe_symbol_list *symbols)
{
    struct evidence evidence = {0};
    bool has_malloc = false;
    bool has_realloc = false;
    bool has_free = false;
    vector_for_each (symbol, symbols) {
        const struct allocator_function *function = allocator_function(symbol->tag);
        unsigned family = 1U << prefix_of(symbol->tag);
        if (function->call.action == ALLOCATOR_FREE)
            evidence.freeing |= family;
        else if (strstr(function->name, "alloc"))
            evidence.allocating |= family;

        has_malloc |= symbol->is_private && !strcmp(symbol->name, "malloc");
        has_realloc |= symbol->is_private && !strcmp(symbol->name, "realloc");
        has_free |= symbol->is_private && !strcmp(symbol->name, "free");
    }
    /* What a version script hides from lld's output looks as if it were `static`. */
    evidence.has_private_allocator = has_malloc && has_realloc && has_free;
    return evidence;
}

static bool is_genuine(const struct probe_symbol *symbol, const struct evidence *evidence)
{
    unsigned family = 1U << prefix_of(symbol->tag);
    if (family == BARE) {
        /* mold makes a program's unexported symbols look `static`; nobody picks these by chance. */
        bool is_distinct =
            symbol->name[0] == '_' || allocator_function(symbol->tag)->families == JEMALLOC;
        return !symbol->is_private || is_distinct || evidence->has_private_allocator;
    }
    /* Other libraries use the short prefixes too, for their own tc_new() or mi_free(). */
    return (family & (LIBC | RJEM)) || (family & evidence->allocating & evidence->freeing);
}

void allocator_symbols_sift(probe_symbol_list *symbols)
{
    struct evidence evidence = gather_evidence(symbols);
    size_t kept = 0;
    vector_for_each (symbol, symbols) {
        if (is_genuine(symbol, &evidence))
            symbols->items[kept++] = *symbol;
        else
            free(symbol->name);
    }
    symbols->count = kept;
}

char *allocators_describe(void)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
        bool is_common = (functions[i].families & JEMALLOC) == JEMALLOC;
        if (is_common && allocator_gives_block(functions[i].call.action))
            buffer_format(&text, "%s, ", functions[i].name);
    }
    buffer_text(&text, "free and operator new, also with the prefixes");
    for (size_t i = 1; i < ARRAY_SIZE(prefixes); i++) {
        const char *joint = i + 1 == ARRAY_SIZE(prefixes) ? " and" : ",";
        buffer_format(&text, "%s %s", i == 1 ? "" : joint, prefixes[i]);
    }
    return xstrdup(buffer_string(&text));
}
