#include "object/dwarf/names.h"

#include "base/bytes.h"
#include "object/dwarf/scopes.h"
#include "object/symbols_name.h"

enum {
    MAX_HOPS = 16, /* from an instance to its declaration */
    MAX_QUALIFIERS = 32,
    LANGUAGE_C17 = 0x2c, /* older <dwarf.h> lacks it */
};

/* What an entry and its origins say, and where the last of them is. */
struct declaration {
    struct dwarf_unit *unit;
    uint64_t offset;
    uint32_t tag;
    struct bytes name;
    struct bytes mangled;
};

static struct declaration declaration_of(struct dwarf_unit *unit, uint64_t offset)
{
    struct declaration found = {.unit = unit, .offset = offset};
    struct dwarf_entry entry;
    for (unsigned hop = 0; unit && dwarf_unit_read_at(unit, offset, &entry); hop++) {
        found.unit = unit;
        found.offset = offset;
        found.tag = entry.tag;
        if (!found.name.size)
            found.name = dwarf_entry_string(unit, &entry, DWARF_NAME);

        /* In C, a linkage name is an assembler label such as "__GI_memcpy". */
        struct bytes linkage = dwarf_entry_string(unit, &entry, DWARF_LINKAGE_NAME);
        if (!found.mangled.size &&
            (bytes_start_with(linkage, "_Z") || bytes_start_with(linkage, "_R")))
            found.mangled = symbol_name_uncloned(linkage);

        if (hop == MAX_HOPS) {
            dwarf_file_damaged(unit->file, DWARF_INFO);
            break;
        }
        unit = dwarf_unit_follow(unit, entry.values[DWARF_ORIGIN], &offset);
    }
    return found;
}

static bool is_c(const struct dwarf_unit *unit)
{
    uint64_t language = unit->root.values[DWARF_LANGUAGE].number;
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

static void append_name(struct buffer *text, const struct declaration *declaration)
{
    if (declaration->name.size)
        buffer_append(text, declaration->name.data, declaration->name.size);
    else if (declaration->tag == DW_TAG_namespace)
        buffer_text(text, "(anonymous namespace)");
    else
        buffer_text(text, "{unnamed type}");
}

/* gcc gives no mangled name to lambdas, or to anything else that is local to its unit. */
static struct bytes qualify(struct dwarf_names *names, const struct declaration *function)
{
    struct declaration path[MAX_QUALIFIERS] = {*function};
    size_t count = 1;
    for (; count < ARRAY_SIZE(path); count++) {
        const struct declaration *inner = &path[count - 1];
        const struct dwarf_span *container =
            dwarf_spans_highest(&dwarf_scopes_of(inner->unit)->containers, inner->offset);
        if (!container)
            break;
        path[count] = declaration_of(inner->unit, container->value);
    }
    if (count == 1)
        return function->name;

    AUTO_BUFFER struct buffer text = {0};
    while (count-- && text.size < DWARF_MAX_STRING_BYTES) {
        append_name(&text, &path[count]);
        buffer_text(&text, count ? "::" : "");
    }
    if (!dwarf_file_spend_memory(function->unit->file, DWARF_STR, text.size))
        return function->name;
    return intern_bytes(&names->qualified, intern_add(&names->qualified, text.data, text.size));
}

struct bytes dwarf_names_get(struct dwarf_names *names, struct dwarf_unit *unit, uint64_t offset)
{
    uint64_t key = (uintptr_t)unit->entries.data + offset;
    uint64_t known = table_get(&names->by_entry, key);
    if (known)
        return names->found.items[known - 1];

    struct declaration function = declaration_of(unit, offset);
    struct bytes name = function.mangled.size ? function.mangled : function.name;
    if (name.size && !function.mangled.size && !is_c(function.unit))
        name = qualify(names, &function);

    vector_push(&names->found, name);
    table_set(&names->by_entry, key, names->found.count);
    return name;
}

void dwarf_names_deinit(struct dwarf_names *names)
{
    table_deinit(&names->by_entry);
    vector_deinit(&names->found);
    intern_deinit(&names->qualified);
}
