#include "capture/probe/translators.h"

#include <elf.h>
#include <fnmatch.h>

#include "base/file.h"

/* It tells Valgrind's tools from other programs that are named after their platform. */
#define VALGRIND_ADDRESS 0x58000000

struct translator {
    const char *name;
    const char *file_pattern;
    uint16_t machine;
    uint64_t address; /* of the file's first byte, or 0 for any */
};

/* A qemu for another architecture reads no file that has probes. */
static const struct translator translators[] = {
    {"Valgrind", "*-amd64-linux", EM_X86_64, VALGRIND_ADDRESS},
    {"Valgrind", "*-arm64-linux", EM_AARCH64, VALGRIND_ADDRESS},
    {"qemu", "qemu-x86_64*", EM_X86_64, 0},
    {"qemu", "qemu-aarch64*", EM_AARCH64, 0},
};

static bool is_file_of(const struct translator *translator, const struct object *object)
{
    uint64_t offset;
    return object->machine == translator->machine &&
           !fnmatch(translator->file_pattern, file_base_name(object->path), 0) &&
           (!translator->address ||
            (object_offset_of(object, translator->address, &offset) && !offset));
}

const char *translator_of(const struct object *object)
{
    for (size_t i = 0; i < ARRAY_SIZE(translators); i++) {
        if (is_file_of(&translators[i], object))
            return translators[i].name;
    }
    return NULL;
}
