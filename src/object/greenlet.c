#include "object/greenlet.h"

#include "object/symbol_lookup.h"
#include "object/symbols.h"

/* Its parameters differ between releases. It is exported, so stripped files name it too. */
static const char root_prefix[] = "_ZN8greenlet12UserGreenlet15inner_bootstrapE";

struct greenlet {
    struct symbols symbols;
};

struct greenlet *greenlet_open(const struct object *object, struct cfi *cfi)
{
    struct symbol_place unused;
    if (!symbol_lookup_exported(object, "PyInit__greenlet", &unused))
        return NULL;

    /* Damage is reported when the file's frames are named. */
    struct greenlet *greenlet = xcalloc(1, sizeof(*greenlet));
    error_free(symbols_init(&greenlet->symbols, object, cfi));
    return greenlet;
}

void greenlet_close(struct greenlet *greenlet)
{
    if (greenlet)
        symbols_deinit(&greenlet->symbols);
    free(greenlet);
}

bool greenlet_is_root(const struct greenlet *greenlet, uint64_t address)
{
    struct symbol_match match;
    size_t size = sizeof(root_prefix) - 1;
    return symbols_find(&greenlet->symbols, address, &match) && match.name.size >= size &&
           !memcmp(match.name.data, root_prefix, size);
}
