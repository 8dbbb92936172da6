/*
 * Tells which function a PLT stub leads to, from the relocation of the GOT slot that its
 * instructions name. Relocations are read when a stub needs them. One thread uses it at a time.
 */
#pragma once

#include "object/symbols.h"

/* `object` and its `symbols` must outlive the result. */
struct plt *plt_new(const struct object *object, const struct symbols *symbols);
void plt_free(struct plt *plt);

/* Whether a section of stubs holds `address`. Ignore the symbols that linkers put there. */
bool plt_holds(const struct plt *plt, uint64_t address);
/* The stub at `address`, under the name of its target. Also works without a section table. */
bool plt_find(struct plt *plt, uint64_t address, struct symbol_match *match);
