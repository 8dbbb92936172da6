#include "object/symbols_name.h"

#include "base/memory.h"
#include "object/symbols_text.h"

enum {
    MAX_COUNTED_UNDERSCORES = 8
};

static const char *const clone_tags[] = {
    "cold",  "part",       "isra",   "constprop",   "lto_priv", "llvm",
    "clone", "localalias", "__uniq", "specialized", "__part",   "warm",
};

struct bytes symbol_name_unversioned(struct bytes name)
{
    const uint8_t *at = name.size ? memchr(name.data, '@', name.size) : NULL;
    if (at && at != name.data)
        name.size = at - name.data;
    return name;
}

bool symbol_name_is_old_version(struct bytes name)
{
    size_t at = symbol_name_unversioned(name).size;
    return at + 1 < name.size && name.data[at + 1] != '@';
}

static bool is_clone_tag(struct bytes part)
{
    for (size_t i = 0; i < ARRAY_SIZE(clone_tags); i++) {
        if (bytes_are(part, clone_tags[i]))
            return true;
    }
    return false;
}

/* Decimal, or the upper-case hex that older versions of LLVM write. */
static bool is_clone_number(struct bytes part)
{
    for (size_t i = 0; i < part.size; i++) {
        uint8_t digit = part.data[i];
        if ((digit < '0' || digit > '9') && (digit < 'A' || digit > 'F'))
            return false;
    }
    return part.size;
}

struct bytes symbol_name_uncloned(struct bytes name)
{
    for (size_t end = name.size; end && name.data;) {
        const uint8_t *dot = memrchr(name.data, '.', end);
        if (!dot || dot == name.data)
            break;

        struct bytes part = {dot + 1, name.data + end - dot - 1};
        end = dot - name.data;
        if (is_clone_tag(part))
            name.size = end;
        else if (!is_clone_number(part))
            break;
    }
    return name;
}

static size_t leading_underscores(struct bytes name)
{
    size_t count = 0;
    while (count < MIN(name.size, MAX_COUNTED_UNDERSCORES) && name.data[count] == '_')
        count++;
    return count;
}

bool symbol_alias_is_better(const struct symbol_alias *a, const struct symbol_alias *b)
{
    if (!a->name.size || !b->name.size)
        return a->name.size;
    if (a->standing != b->standing)
        return a->standing > b->standing;
    if (leading_underscores(a->name) != leading_underscores(b->name))
        return leading_underscores(a->name) < leading_underscores(b->name);
    if (a->is_weak != b->is_weak)
        return b->is_weak;
    if (a->name.size != b->name.size)
        return a->name.size < b->name.size;
    return memcmp(a->name.data, b->name.data, a->name.size) < 0;
}
