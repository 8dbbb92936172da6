/* Which CPython a file holds, told from its symbols and data. */
#pragma once

#include "object/symbol_lookup.h"

/* As in PY_VERSION_HEX. */
enum cpython_level {
    CPYTHON_ALPHA = 0xa,
    CPYTHON_BETA = 0xb,
    CPYTHON_CANDIDATE = 0xc,
    CPYTHON_FINAL = 0xf,
};

struct cpython_build {
    const struct object *object;
    struct symbol_place loop;
    bool is_hidden; /* the file names no `loop` */

    uint8_t major; /* 0 if the file does not tell */
    uint8_t minor;
    uint8_t micro;
    uint8_t level; /* 0 if only `major` and `minor` are known */
    uint8_t serial;
    bool is_free_threaded;
};

/* The start of _Py_DebugOffsets, and so of _PyRuntime, from 3.13. */
struct cpython_debug_header {
    char cookie[8];
    uint64_t version;
    uint64_t free_threaded;
};

/* False, after next to no work, if the file holds no interpreter. `build` borrows the object. */
bool cpython_build_identify(const struct object *object, struct cpython_build *build);
/* "3.11.2", "3.14.0rc1t"; "3.8" or "unknown" where the file tells no more. */
void cpython_build_version(const struct cpython_build *build, char *text, size_t size);

bool cpython_build_symbol(const struct cpython_build *build, const char *name,
                          struct symbol_place *place);
/* A variable's initial bytes; empty if the file has none for it. */
struct bytes cpython_build_variable(const struct cpython_build *build, const char *name);
/* False if _PyRuntime does not start with one. */
bool cpython_build_debug_header(const struct cpython_build *build,
                                struct cpython_debug_header *header);
