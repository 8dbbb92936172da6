#include "symbol/v8_scripts.h"

#include <xxhash.h>

#define SEVERAL UINT64_MAX

enum {
    OVERWRITTEN_BYTES = 16,
    POINTER_BYTES = 8, /* a whole pointer has a zero byte; a part of one may look like text */
    MAX_SPACES = 8,
    MAX_KEPT_BYTES = 8 << 20,
    OVERHEAD_BYTES = 64,
};

void v8_scripts_deinit(struct v8_scripts *scripts)
{
    intern_deinit(&scripts->names);
    table_deinit(&scripts->by_remains);
    *scripts = (struct v8_scripts){0};
}

static uint64_t hash_remains(struct bytes name)
{
    size_t lost = MIN(name.size, OVERWRITTEN_BYTES);
    return XXH3_64bits_withSeed(name.data + lost, name.size - lost, name.size);
}

/*
 * "FUNCTION SCRIPT" of "FUNCTION SCRIPT:LINE:COLUMN", or of Node 18's "FUNCTION SCRIPT:LINE".
 * Empty for any other name.
 */
static struct bytes without_position(const char *code_name)
{
    size_t end = strlen(code_name);
    size_t size = 0;
    for (unsigned number = 0; number < 2; number++) {
        const char *colon = memrchr(code_name, ':', end);
        if (!colon || colon + 1 + strspn(colon + 1, "0123456789") != code_name + end)
            break;
        size = end = colon - code_name;
    }
    return (struct bytes){(const uint8_t *)code_name, size};
}

/* Both a function's name and a path may have spaces, so the script may start after any of them. */
static bool step_past_space(struct bytes *text)
{
    const uint8_t *space = memchr(text->data, ' ', text->size);
    if (space)
        *text = (struct bytes){space + 1, text->data + text->size - space - 1};
    return space && text->size;
}

void v8_scripts_learn(struct v8_scripts *scripts, const char *code_name)
{
    struct bytes name = without_position(code_name);
    for (unsigned i = 0; i < MAX_SPACES && step_past_space(&name); i++) {
        uint32_t id;
        if (intern_find(&scripts->names, name.data, name.size, &id))
            continue;
        scripts->bytes += name.size + OVERHEAD_BYTES;
        if (scripts->bytes > MAX_KEPT_BYTES)
            return;

        id = intern_add(&scripts->names, name.data, name.size);
        uint64_t key = hash_remains(name);
        bool is_first = !table_get(&scripts->by_remains, key);
        table_set(&scripts->by_remains, key, is_first ? id + UINT64_C(1) : SEVERAL);
    }
}

static bool is_intact(const struct v8_scripts *scripts, struct bytes written)
{
    uint32_t id;
    if (written.size < POINTER_BYTES)
        return intern_find(&scripts->names, written.data, written.size, &id);
    return !memchr(written.data, 0, written.size);
}

/* The interpreter (~) and the baseline compiler (^) inline nothing, so they have one script. */
static bool may_inline(const char *code_name)
{
    const char *tier = strchr(code_name, ':');
    return !tier || (tier[1] != '~' && tier[1] != '^');
}

struct bytes v8_scripts_repair(const struct v8_scripts *scripts, const char *code_name,
                               struct bytes written)
{
    if (!written.size || is_intact(scripts, written))
        return written;

    uint64_t key = hash_remains(written);
    if (!may_inline(code_name)) {
        struct bytes name = without_position(code_name);
        struct bytes own = bytes_slice(name, name.size - written.size, written.size);
        return own.size && hash_remains(own) == key ? own : (struct bytes){0};
    }

    /* Past the limit, a script that was not kept could be the one that is meant. */
    uint64_t found = scripts->bytes > MAX_KEPT_BYTES ? 0 : table_get(&scripts->by_remains, key);
    return found && found != SEVERAL ? intern_bytes(&scripts->names, found - 1) : (struct bytes){0};
}
