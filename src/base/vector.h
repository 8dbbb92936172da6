/* A growable array. All zeros is empty. Growing moves the items. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

static inline void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t larger = MAX(wanted, MAX(*capacity * 2, 8));
    items = xreallocarray(items, larger, item_size);
    *capacity = larger;
    return items;
}

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

/* Makes room for `total` items. */
#define vector_reserve(vector, total) \
    ((vector)->items =                \
         vector_grow((vector)->items, &(vector)->capacity, total, vector_item_size(vector)))

/* Appends the value, which may be a compound literal. */
#define vector_push(vector, ...)                              \
    do {                                                      \
        __typeof__(*(vector)->items) pushed_ = (__VA_ARGS__); \
        vector_reserve(vector, (vector)->count + 1);          \
        (vector)->items[(vector)->count++] = pushed_;         \
    } while (0)

/* Sets the count; new items are zero. */
#define vector_resize(vector, total)                                       \
    do {                                                                   \
        size_t total_ = (total);                                           \
        vector_reserve(vector, total_);                                    \
        if (total_ > (vector)->count)                                      \
            memset((vector)->items + (vector)->count, 0,                   \
                   (total_ - (vector)->count) * vector_item_size(vector)); \
        (vector)->count = total_;                                          \
    } while (0)

#define vector_sort(vector, compare)                                                    \
    do {                                                                                \
        if ((vector)->count > 1)                                                        \
            qsort((vector)->items, (vector)->count, vector_item_size(vector), compare); \
    } while (0)

/* Declares `item`, a pointer to each item in turn. */
#define vector_for_each(item, vector)                          \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_deinit(vector) \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* `items` is a vector's first member, so this frees a local vector at the end of its scope. */
#define AUTO_VECTOR CLEANUP(memory_release)
