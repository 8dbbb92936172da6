#include "preload/loaded.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/system_call.h"

enum {
    HIDDEN_VERSION = 0x8000,
    GNU_HASH_SEED = 5381,
    GNU_HASH_FACTOR = 33,
};

/* The tables of versions are linked by offsets. */
#define AFTER(entry, offset) ((const void *)((const char *)(entry) + (entry)->offset))

struct gnu_hash_header {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t bloom_count;
    uint32_t bloom_shift;
    uint64_t bloom[];
};

struct visitor {
    void (*visit)(const struct loaded *file, void *context);
    void *context;
};

typedef int iterator(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);

/* musl has none. */
#pragma weak _r_debug

static const Elf64_Phdr *find_segment(const struct loaded *file, uint32_t type, uintptr_t place)
{
    for (size_t i = 0; i < file->info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &file->info->dlpi_phdr[i];
        if (segment->p_type == type && place - file->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static uintptr_t dynamic_value(const struct loaded *file, int64_t tag)
{
    for (const Elf64_Dyn *entry = file->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* glibc adds the base to most files' entries in place; musl never does. */
static const void *dynamic_pointer(const struct loaded *file, int64_t tag)
{
    uintptr_t value = dynamic_value(file, tag);
    bool is_address = file->info ? find_segment(file, PT_LOAD, value) != NULL : value >= file->base;
    return (const void *)(!value || is_address ? value : file->base + value);
}

static bool read_symbol_tables(struct loaded *file)
{
    file->symbols = dynamic_pointer(file, DT_SYMTAB);
    file->strings = dynamic_pointer(file, DT_STRTAB);
    file->versions = dynamic_pointer(file, DT_VERSYM);
    file->gnu_hash = dynamic_pointer(file, DT_GNU_HASH);
    file->sysv_hash = dynamic_pointer(file, DT_HASH);
    return file->symbols && file->strings;
}

/* The C library's own dl_iterate_phdr: a sanitizer's crashes if it is called before start-up. */
static iterator *find_iterator(void)
{
    static iterator *_Atomic found;
    for (const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map && !found;
         map = map->l_next) {
        struct loaded file = {.base = map->l_addr, .dynamic = map->l_ld};
        const Elf64_Sym *symbol =
            file.dynamic && read_symbol_tables(&file) && loaded_symbol(&file, "__libc_start_main")
                ? loaded_symbol(&file, "dl_iterate_phdr")
                : NULL;
        if (symbol)
            found = loaded_function(&file, symbol);
    }
    return found ? found : dl_iterate_phdr;
}

static int visit_file(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *context)
{
    struct loaded file = {.info = info, .base = info->dlpi_addr};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_DYNAMIC)
            file.dynamic = (const Elf64_Dyn *)(file.base + segment->p_vaddr);
        if (segment->p_type == PT_LOAD) {
            file.start = file.start ?: file.base + segment->p_vaddr;
            file.end = file.base + segment->p_vaddr + segment->p_memsz;
        }
    }
    if (!file.dynamic)
        return 0;

    file.relocations = dynamic_pointer(&file, DT_RELA);
    file.relocation_count = dynamic_value(&file, DT_RELASZ) / sizeof(Elf64_Rela);
    file.relative_count = dynamic_value(&file, DT_RELACOUNT);

    const struct visitor *visitor = context;
    if (read_symbol_tables(&file))
        visitor->visit(&file, visitor->context);
    return 0;
}

void loaded_for_each(void (*visit)(const struct loaded *file, void *context), void *context)
{
    find_iterator()(visit_file, &(struct visitor){visit, context});
}

bool loaded_is_self(const struct loaded *file)
{
    return find_segment(file, PT_LOAD, (uintptr_t)loaded_is_self);
}

/* Its entry point has a name of its own for this purpose. */
bool loaded_is_hotwicks(const struct loaded *file)
{
    return loaded_symbol(file, "hotwick_entry");
}

static int take_count(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *count)
{
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

uint64_t loaded_count(void)
{
    uint64_t count = 0;
    find_iterator()(take_count, &count);
    return count;
}

static const char *version_name(const struct loaded *file, size_t index)
{
    unsigned number = file->versions ? file->versions[index] & ~HIDDEN_VERSION : 0;
    const Elf64_Verdef *version = number > VER_NDX_GLOBAL ? dynamic_pointer(file, DT_VERDEF) : NULL;
    while (version && version->vd_ndx != number)
        version = version->vd_next ? AFTER(version, vd_next) : NULL;
    return version ? file->strings + ((const Elf64_Verdaux *)AFTER(version, vd_aux))->vda_name
                   : NULL;
}

const char *loaded_version(const struct loaded *file, const Elf64_Sym *symbol)
{
    return version_name(file, symbol - file->symbols);
}

bool loaded_needs_version(const struct loaded *file, const char *name)
{
    for (const Elf64_Verneed *library = dynamic_pointer(file, DT_VERNEED); library;
         library = library->vn_next ? AFTER(library, vn_next) : NULL) {
        const Elf64_Vernaux *version = AFTER(library, vn_aux);
        for (size_t i = 0; i < library->vn_cnt; i++, version = AFTER(version, vna_next)) {
            if (!strcmp(file->strings + version->vna_name, name))
                return true;
        }
    }
    return false;
}

static bool defines(const struct loaded *file, uint32_t index, const char *name, bool may_be_hidden)
{
    const Elf64_Sym *symbol = &file->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
           (may_be_hidden || !(file->versions && file->versions[index] & HIDDEN_VERSION)) &&
           !strcmp(file->strings + symbol->st_name, name);
}

static const Elf64_Sym *find_by_gnu_hash(const struct loaded *file, const char *name,
                                         bool may_be_hidden)
{
    const struct gnu_hash_header *header = (const void *)file->gnu_hash;
    const uint32_t *buckets = (const uint32_t *)(header->bloom + header->bloom_count);
    const uint32_t *hashes = buckets + header->bucket_count;

    uint32_t hash = GNU_HASH_SEED;
    for (const char *at = name; *at; at++)
        hash = hash * GNU_HASH_FACTOR + (unsigned char)*at;

    /* A hash's lowest bit marks the end of its chain. */
    for (uint32_t i = header->bucket_count ? buckets[hash % header->bucket_count] : 0; i; i++) {
        uint32_t stored = hashes[i - header->first_symbol];
        if ((stored | 1) == (hash | 1) && defines(file, i, name, may_be_hidden))
            return &file->symbols[i];
        if (stored & 1)
            break;
    }
    return NULL;
}

static const Elf64_Sym *find(const struct loaded *file, const char *name, bool may_be_hidden)
{
    if (file->gnu_hash)
        return find_by_gnu_hash(file, name, may_be_hidden);

    /* Files with only the older table are rare, so it serves just to count the symbols. */
    uint32_t count = file->sysv_hash ? file->sysv_hash[1] : 0;
    for (uint32_t i = 0; i < count; i++) {
        if (defines(file, i, name, may_be_hidden))
            return &file->symbols[i];
    }
    return NULL;
}

const Elf64_Sym *loaded_symbol(const struct loaded *file, const char *name)
{
    return find(file, name, false);
}

const Elf64_Sym *loaded_symbol_of_any_version(const struct loaded *file, const char *name)
{
    return find(file, name, false) ?: find(file, name, true);
}

void *loaded_function(const struct loaded *file, const Elf64_Sym *symbol)
{
    void *address = (void *)(file->base + symbol->st_value);
    bool is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    return is_resolver ? ((void *(*)(void))address)() : address;
}

bool loaded_write_word(const struct loaded *file, uintptr_t place, uintptr_t word)
{
    const Elf64_Phdr *segment = find_segment(file, PT_LOAD, place);
    if (!segment)
        return false;

    /* The loader leaves RELRO's last page writable if other data shares it. */
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = place & -page_size;
    bool is_read_only =
        !(segment->p_flags & PF_W) || find_segment(file, PT_GNU_RELRO, page + page_size - 1);
    /* On arm64, a symbol table shares its segment with code. */
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (is_read_only && system_call(mprotect, page, page_size, protection | PROT_WRITE))
        return false;
    *(uintptr_t *)place = word;
    if (is_read_only)
        system_call(mprotect, page, page_size, protection);
    return true;
}
