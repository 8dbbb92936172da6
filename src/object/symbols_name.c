#include "object/symbols_name.h"

#include "base/bytes.h"
#include "base/memory.h"

enum {
    MAX_COUNTED_UNDERSCORES = 8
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

static size_t leading_underscores(struct bytes name)
{
    size_t count = 0;
    while (count < MIN(name.size, MAX_COUNTED_UNDERSCORES) && name.data[count] == '_')
        count++;
    return count;
}

bool symbol_name_is_mangled(struct bytes name)
{
    return bytes_start_with(name, "_Z") || bytes_start_with(name, "_R");
}

bool symbol_name_is_internal_form(struct bytes name, struct bytes public_name)
{
    size_t underscores = leading_underscores(public_name);
    struct bytes stem = bytes_slice(public_name, underscores, public_name.size - underscores);
    return leading_underscores(name) && stem.size &&
           memmem(name.data, name.size, stem.data, stem.size);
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
