#include "base/clones.h"

#include "base/memory.h"

static const char *const clone_tags[] = {
    "cold",  "part",       "isra",   "constprop",   "lto_priv", "llvm",
    "clone", "localalias", "__uniq", "specialized", "__part",   "warm",
};

static bool is_clone_tag(struct bytes part)
{
    for (size_t i = 0; i < ARRAY_SIZE(clone_tags); i++) {
        if (part.size == strlen(clone_tags[i]) && !memcmp(part.data, clone_tags[i], part.size))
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
