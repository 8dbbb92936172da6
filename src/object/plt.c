#include "object/plt.h"

#include <elf.h>

#include "base/bytes.h"
#include "base/table.h"
#include "object/object_parse.h"
#include "object/plt_stub.h"
#include "object/symbols_name.h"

enum {
    MAX_RELOCATIONS = 1 << 24
};

static const struct plt_architecture *const architectures[] = {&plt_x86_64, &plt_i386,
                                                               &plt_aarch64};
static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};

struct relocations {
    struct cursor entries;
    bool have_addends;
};

struct relocation {
    uint64_t slot;
    uint64_t addend;
    uint32_t type;
    uint32_t symbol;
};

struct plt {
    const struct object *object;
    const struct symbols *symbols;
    const struct plt_architecture *architecture;
    const struct section *sections[ARRAY_SIZE(section_names)];

    struct relocations lazy; /* DT_JMPREL */
    bool has_read_lazy;
    bool has_read_rest;
    size_t relocations_read;
    VECTOR(struct relocation) relocations;
    struct table by_slot; /* 1 + the position in `relocations` */
};

static struct relocations dynamic_relocations(const struct object *object, int64_t address_tag,
                                              int64_t size_tag, bool have_addends)
{
    uint64_t address;
    uint64_t size;
    if (!object_dynamic_value(object, address_tag, &address) ||
        !object_dynamic_value(object, size_tag, &size))
        return (struct relocations){0};

    struct bytes entries = bytes_slice(object_bytes_at(object, address), 0, size);
    return (struct relocations){cursor_over(entries), have_addends};
}

const struct plt_architecture *plt_architecture_of(const struct object *object)
{
    for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
        if (architectures[i]->machine == object->machine)
            return architectures[i];
    }
    return NULL;
}

struct plt *plt_new(const struct object *object, const struct symbols *symbols)
{
    struct plt *plt = xcalloc(1, sizeof(*plt));
    plt->object = object;
    plt->symbols = symbols;
    plt->architecture = plt_architecture_of(object);
    for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
        plt->sections[i] = object_section(object, section_names[i]);

    uint64_t format;
    if (object_dynamic_value(object, DT_PLTREL, &format))
        plt->lazy = dynamic_relocations(object, DT_JMPREL, DT_PLTRELSZ, format == DT_RELA);
    return plt;
}

void plt_free(struct plt *plt)
{
    if (!plt)
        return;
    vector_deinit(&plt->relocations);
    table_deinit(&plt->by_slot);
    free(plt);
}

bool plt_holds(const struct plt *plt, uint64_t address)
{
    for (size_t i = 0; i < ARRAY_SIZE(plt->sections); i++) {
        if (plt->sections[i] && address - plt->sections[i]->address < plt->sections[i]->size)
            return true;
    }
    return false;
}

static bool read_relocation(const struct plt *plt, struct relocations *from, struct relocation *out)
{
    const struct object *object = plt->object;
    out->slot = object_read_word(object, &from->entries);
    uint64_t info = object_read_word(object, &from->entries);
    out->type = object->is_64_bit ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
    out->symbol = object->is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    out->addend = from->have_addends ? object_read_word(object, &from->entries) : 0;

    if (!from->have_addends && out->type == plt->architecture->indirect) {
        struct cursor slot = cursor_over(object_bytes_at(object, out->slot));
        out->addend = object_read_word(object, &slot);
    }
    return !from->entries.failed;
}

static void index_relocations(struct plt *plt, struct relocations from)
{
    const struct plt_architecture *types = plt->architecture;
    struct relocation relocation;
    while (plt->relocations_read++ < MAX_RELOCATIONS && read_relocation(plt, &from, &relocation)) {
        if (relocation.type == types->jump_slot || relocation.type == types->global_data ||
            relocation.type == types->indirect) {
            vector_push(&plt->relocations, relocation);
            table_set(&plt->by_slot, relocation.slot, plt->relocations.count);
        }
    }
}

static void index_the_rest(struct plt *plt)
{
    const struct object *object = plt->object;
    struct relocations rela = dynamic_relocations(object, DT_RELA, DT_RELASZ, true);
    struct relocations rel = dynamic_relocations(object, DT_REL, DT_RELSZ, false);
    if (rela.entries.size || rel.entries.size) {
        /* Relative relocations come first, and fill megabytes in a large library. */
        uint64_t relative;
        if (object->is_64_bit && object_dynamic_value(object, DT_RELACOUNT, &relative))
            cursor_skip(&rela.entries, relative * sizeof(Elf64_Rela));
        index_relocations(plt, rela);
        index_relocations(plt, rel);
        return;
    }

    /* A static program has no dynamic segment to list its IRELATIVE relocations. */
    vector_for_each (section, &object->sections) {
        bool have_addends = section->type == SHT_RELA;
        if ((have_addends || section->type == SHT_REL) && (section->flags & SHF_ALLOC))
            index_relocations(plt, (struct relocations){cursor_over(section->bytes), have_addends});
    }
}

static bool find_relocation(struct plt *plt, const struct plt_stub *stub, struct relocation *found)
{
    if (!stub->slot) {
        struct relocations lazy = plt->lazy;
        cursor_seek(&lazy.entries, stub->relocation_at);
        return read_relocation(plt, &lazy, found);
    }

    if (!plt->has_read_lazy) {
        plt->has_read_lazy = true;
        index_relocations(plt, plt->lazy);
    }
    /* Without sections, only a slot in DT_JMPREL tells a stub from a tail call through the GOT. */
    if (!table_get(&plt->by_slot, stub->slot) && !plt->has_read_rest &&
        plt->object->sections.count) {
        plt->has_read_rest = true;
        index_the_rest(plt);
    }

    uint64_t position = table_get(&plt->by_slot, stub->slot);
    if (position)
        *found = plt->relocations.items[position - 1];
    return position;
}

static struct bytes ifunc_name(const struct plt *plt, uint64_t stub_at, uint64_t resolver_at)
{
    /* lld moves the symbol of an IFUNC whose address is taken to its stub; mold labels stubs. */
    struct symbol_match match;
    if (symbols_find(plt->symbols, stub_at, &match) && match.start == stub_at) {
        struct bytes name = match.name;
        if (bytes_end_with(name, "$plt") || bytes_end_with(name, "$pltgot"))
            name.size = (const uint8_t *)memrchr(name.data, '$', name.size) - name.data;
        return name;
    }

    bool found = symbols_find(plt->symbols, resolver_at, &match);
    return found && match.start == resolver_at && match.is_resolver ? match.name
                                                                    : (struct bytes){0};
}

static struct bytes target_name(struct plt *plt, uint64_t stub_at, const struct plt_stub *stub)
{
    struct relocation relocation;
    if (!find_relocation(plt, stub, &relocation))
        return (struct bytes){0};
    if (relocation.type == plt->architecture->indirect)
        return ifunc_name(plt, stub_at, relocation.addend);

    const struct symbol_table *table = &plt->symbols->tables[SYMBOL_TABLE_DYNAMIC];
    struct symbol symbol;
    if (!symbol_table_read(table, relocation.symbol, &symbol))
        return (struct bytes){0};
    return symbol_name_unversioned(symbol_table_name(table, &symbol));
}

bool plt_find(struct plt *plt, uint64_t address, struct symbol_match *match)
{
    const struct plt_architecture *architecture = plt->architecture;
    if (!architecture || (plt->object->sections.count && !plt_holds(plt, address)))
        return false;

    for (uint64_t into = address % architecture->stub_alignment;
         into < architecture->max_stub_size && into <= address;
         into += architecture->stub_alignment) {
        struct plt_stub stub;
        uint64_t start = address - into;
        if (!architecture->decode(plt->object, start, &stub) || into >= stub.size)
            continue;

        *match = (struct symbol_match){.name = target_name(plt, start, &stub), .start = start};
        if (match->name.size)
            return true;
    }
    return false;
}
