/*
 * Source lines and inlined functions, from DWARF 2 to 5. It reads and decompresses only what the
 * addresses asked about need. Damage gives one warning a file, and fewer answers. One thread uses
 * it at a time.
 */
#pragma once

#include "object/debug/file.h"

struct dwarf_frame {
    struct bytes function; /* mangled, or else with its scopes; empty if unknown */
    const char *file;      /* NULL if unknown */
    uint32_t line;
};

struct dwarf_options {
    struct object *debug;        /* holds the DWARF; retained */
    const struct object *object; /* split units are looked for beside it; must outlive the result */
    struct debug_search *search;
    struct warnings *warnings;
};

bool dwarf_is_in(const struct object *object);
/* Whether the file has DWARF that is compressed. */
bool dwarf_is_packed(const struct object *object);
struct dwarf *dwarf_open(const struct dwarf_options *options);
void dwarf_close(struct dwarf *dwarf);

/*
 * The real function at `address`, then those inlined there, outermost first, each with the line
 * that it is executing. The real function's name is looked up only if `name_first` is set. The
 * array lasts until the next call, its strings as long as `dwarf`.
 */
size_t dwarf_frames_at(struct dwarf *dwarf, uint64_t address, bool name_first,
                       const struct dwarf_frame **frames);
