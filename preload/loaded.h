/* The ELF files of this process, as the dynamic linker has loaded them. Nothing here allocates. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct loaded {
    const struct dl_phdr_info *info;
    uintptr_t base;
    uintptr_t start; /* of its first segment */
    uintptr_t end;   /* of its last */
    const Elf64_Dyn *dynamic;
    const Elf64_Sym *symbols;
    const char *strings;
    const uint16_t *versions;
    const uint32_t *gnu_hash;
    const uint32_t *sysv_hash;
    const Elf64_Rela *relocations; /* without the PLT's */
    size_t relocation_count;
    size_t relative_count; /* this many at the start name no symbol */
};

void loaded_for_each(void (*visit)(const struct loaded *file, void *context), void *context);
bool loaded_is_self(const struct loaded *file);
/* Whether it is the library of any hotwick: one may run inside another. */
bool loaded_is_hotwicks(const struct loaded *file);
/* The default version of a symbol that the file defines, or NULL. */
const Elf64_Sym *loaded_symbol(const struct loaded *file, const char *name);
/* The same, or else an older version. */
const Elf64_Sym *loaded_symbol_of_any_version(const struct loaded *file, const char *name);
/* The name of a defined symbol's version, or NULL if it has none. */
const char *loaded_version(const struct loaded *file, const Elf64_Sym *symbol);
bool loaded_needs_version(const struct loaded *file, const char *name);
/* The address that a call of the symbol runs. */
void *loaded_function(const struct loaded *file, const Elf64_Sym *symbol);
/* Writes `word` at `place`, even in a read-only page. Only for start-up, with one thread. */
bool loaded_write_word(const struct loaded *file, uintptr_t place, uintptr_t word);
/* How many files have been loaded so far, unloaded ones included. */
uint64_t loaded_count(void);
