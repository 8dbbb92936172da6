/* How symbol names are spelled, and which of several aliases to show. */
#pragma once

#include "base/clones.h"

/* Without "@VERSION" or "@@VERSION". */
struct bytes symbol_name_unversioned(struct bytes name);
/* Whether it ends in "@VERSION", which is how .symtab spells a version that is not the default. */
bool symbol_name_is_old_version(struct bytes name);

/* Whether it is mangled as C++ or Rust. */
bool symbol_name_is_mangled(struct bytes name);
/* Whether it looks like a C library's own name for `public_name`: "__libc_malloc", "_IO_puts". */
bool symbol_name_is_internal_form(struct bytes name, struct bytes public_name);

struct symbol_alias {
    struct bytes name;
    unsigned standing; /* a rank from its binding, version and type; the higher wins */
    bool is_weak;
};

/*
 * Whether `a` is the better name to show: by standing, then fewer leading underscores, strong over
 * weak, shorter, and byte order. So the order in which aliases are met does not matter.
 */
bool symbol_alias_is_better(const struct symbol_alias *a, const struct symbol_alias *b);
