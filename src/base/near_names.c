#include "base/near_names.h"

#include <string.h>

#include "base/text.h"

enum {
    LETTERS_PER_TYPO = 4,
    MAX_TYPOS = 3,
    SHORTEST_PART = 3,
};

static size_t distance_to(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);
    size_t name_length = strlen(name);
    size_t gap = MAX(length, name_length) - MIN(length, name_length);
    size_t allowed = length < SHORTEST_PART ? 0 : MIN(1 + length / LETTERS_PER_TYPO, MAX_TYPOS);

    size_t typos = gap <= allowed ? text_distance(wanted, name) : SIZE_MAX;
    if (typos <= allowed)
        return typos;
    return length >= SHORTEST_PART && strcasestr(name, wanted) ? gap : SIZE_MAX;
}

void near_names_offer(struct near_names *near, const char *name)
{
    size_t distance = distance_to(near->wanted, name);
    if (distance == SIZE_MAX)
        return;

    size_t at = 0;
    for (; at < near->count && near->distances[at] <= distance; at++) {
        if (strcmp(near->names[at], name) == 0)
            return;
    }
    if (at == MAX_NEAR_NAMES)
        return;

    near->count = MIN(near->count + 1, MAX_NEAR_NAMES);
    for (size_t i = near->count - 1; i > at; i--) {
        near->names[i] = near->names[i - 1];
        near->distances[i] = near->distances[i - 1];
    }
    near->names[at] = name;
    near->distances[at] = distance;
}

struct error *near_names_advise(const struct near_names *near, struct error *error,
                                const char *otherwise)
{
    if (!near->count)
        return error_advise(error, "%s", otherwise);

    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < near->count; i++) {
        if (i)
            buffer_text(&list, i + 1 == near->count ? " or " : ", ");
        buffer_text(&list, near->names[i]);
    }
    return error_advise(error, "did you mean %s?", buffer_string(&list));
}
