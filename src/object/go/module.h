/*
 * Finds runtime.moduledata, the Go runtime's description of its own file. It leads to the pclntab,
 * which an external linker may have merged into another section, and holds the bases of that
 * table's offsets.
 */
#pragma once

#include "object/object.h"

/* Where the fields of runtime.moduledata are, in words. */
enum {
    GO_MODULE_PCLNTAB = 0,
    GO_MODULE_NAMES = 1,
    GO_MODULE_LOWEST_PC = 20,
    GO_MODULE_HIGHEST_PC = 21,
    GO_MODULE_TEXT = 22,
    GO_MODULE_FUNCDATA_1_18 = 38,
    GO_MODULE_FUNCDATA_1_20 = 40,
    GO_MODULE_FUNCDATA_1_27 = 43,
    GO_MODULE_WORDS,
};

struct go_module {
    uint64_t words[GO_MODULE_WORDS];
};

/* `is_pclntab` says whether a table's header is at the start of the bytes. */
bool go_module_find(const struct object *object, bool (*is_pclntab)(struct bytes),
                    struct go_module *module);
