#include "preload/next.h"

#include <string.h>

struct definition next_definitions[WRAPPED_COUNT];

const char *const next_names[WRAPPED_COUNT] = {
#define NAME(name) #name,
    WRAPPED_FUNCTIONS(NAME)
#undef NAME
};

struct search {
    bool is_past_self;
    bool has_own_malloc; /* a file before this library defines it */
    struct loaded program;
};

struct unused_wrappers {
    size_t count;
    uintptr_t addresses[WRAPPED_COUNT];
};

/* `new` calls the program's new-handler, whose blocks are not part of its work. */
static void define(enum wrapped which, const struct loaded *file, const Elf64_Sym *symbol,
                   bool only_forwards)
{
    struct definition *definition = &next_definitions[which];
    void *function = loaded_function(file, symbol);
    bool is_new = which >= WRAPPED__Znwm && which < WRAPPED__ZdlPv;
    definition->code_start = is_new ? (uintptr_t)function : file->start;
    definition->code_size = is_new ? symbol->st_size : file->end - file->start;
    definition->only_forwards = only_forwards;
    definition->function = function;
}

const Elf64_Sym *next_symbol(const struct loaded *file, enum wrapped which)
{
    /* glibc's library for debugging malloc has only versions that are not the default. */
    return which < WRAPPED_C_ALLOCATOR_COUNT ? loaded_symbol_of_any_version(file, next_names[which])
                                             : loaded_symbol(file, next_names[which]);
}

/* A malloc of a library's own version serves only the files that were linked to it. */
static bool serves_program(const struct search *search, const struct loaded *file,
                           enum wrapped which, const Elf64_Sym *symbol)
{
    const char *version = which < WRAPPED_C_ALLOCATOR_COUNT ? loaded_version(file, symbol) : NULL;
    return !version || !strncmp(version, "GLIBC_", strlen("GLIBC_")) ||
           loaded_needs_version(&search->program, version);
}

/*
 * Files come in the order in which the loader searches them. dlsym would do, but it allocates,
 * changes what dlerror returns, and is not in the C library before glibc 2.34.
 */
static void find_in(const struct loaded *file, void *context)
{
    struct search *search = context;
    bool has_malloc = loaded_symbol(file, "malloc");
    if (!search->program.dynamic) {
        search->program = *file;
        search->program.info = NULL; /* which lasts only for this call */
    }
    if (!search->is_past_self) {
        search->is_past_self = loaded_is_self(file);
        search->has_own_malloc |= has_malloc && !search->is_past_self && !loaded_is_hotwicks(file);
        return;
    }
    for (enum wrapped i = 0; i < WRAPPED_COUNT; i++) {
        const Elf64_Sym *symbol = next_definitions[i].function ? NULL : next_symbol(file, i);
        if (symbol && serves_program(search, file, i, symbol))
            define(i, file, symbol,
                   search->has_own_malloc && (!has_malloc || i == WRAPPED_reallocarray));
    }
}

void next_find(void)
{
    loaded_for_each(find_in, &(struct search){0});
}

/* Loaders pass over a symbol whose value is 0. */
static void hide_symbols(const struct loaded *file, void *context)
{
    struct unused_wrappers *unused = context;
    if (!loaded_is_self(file))
        return;
    for (size_t i = 0; i < WRAPPED_COUNT; i++) {
        const Elf64_Sym *symbol =
            next_definitions[i].function ? NULL : loaded_symbol(file, next_names[i]);
        if (!symbol)
            continue;
        unused->addresses[unused->count++] = file->base + symbol->st_value;
        loaded_write_word(file, (uintptr_t)&symbol->st_value, 0);
    }
}

static void clear_weak_references(const struct loaded *file, void *context)
{
    const struct unused_wrappers *unused = context;
    for (size_t i = file->relative_count; i < file->relocation_count; i++) {
        const Elf64_Rela *relocation = &file->relocations[i];
        const Elf64_Sym *symbol = &file->symbols[ELF64_R_SYM(relocation->r_info)];
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF)
            continue;

        uintptr_t place = file->base + relocation->r_offset;
        for (size_t k = 0; k < unused->count; k++) {
            if (*(const uintptr_t *)place == unused->addresses[k])
                loaded_write_word(file, place, 0);
        }
    }
}

void next_withdraw_unused(void)
{
    struct unused_wrappers unused = {0};
    next_find();
    loaded_for_each(hide_symbols, &unused);
    loaded_for_each(clear_weak_references, &unused);
}
