#include "object/go/inlines.h"
#include "object/go/module.h"

static const uint32_t format_magics[] = {
    [PCLNTAB_GO_1_16] = 0xfffffffa,
    [PCLNTAB_GO_1_18] = 0xfffffff0,
    [PCLNTAB_GO_1_20] = 0xfffffff1,
};

/* A release can move a field of runtime.moduledata and keep the magic, as Go 1.27 did. */
static const struct {
    enum pclntab_format format;
    uint8_t word;
} funcdata_words[] = {
    {PCLNTAB_GO_1_18, GO_MODULE_FUNCDATA_1_18},
    {PCLNTAB_GO_1_20, GO_MODULE_FUNCDATA_1_20},
    {PCLNTAB_GO_1_20, GO_MODULE_FUNCDATA_1_27},
};

/* The header gives only where a part starts. */
static struct bytes read_part(struct cursor *header)
{
    uint64_t offset = cursor_u64(header);
    return bytes_slice((struct bytes){header->data, header->size}, offset, header->size - offset);
}

static bool read_header(struct bytes bytes, struct pclntab *table)
{
    struct cursor header = cursor_over(bytes);
    uint32_t magic = cursor_u32(&header);
    size_t format = 0;
    while (format < ARRAY_SIZE(format_magics) && format_magics[format] != magic)
        format++;
    if (format == ARRAY_SIZE(format_magics) || cursor_u16(&header))
        return false;

    table->format = format;
    table->instruction_unit = cursor_u8(&header);
    uint8_t pointer_size = cursor_u8(&header);
    uint64_t function_count = cursor_u64(&header);
    cursor_u64(&header); /* file count */
    if (format >= PCLNTAB_GO_1_18)
        cursor_u64(&header); /* the text's start, which Go 1.26 leaves out */
    table->names = read_part(&header);
    table->units = read_part(&header);
    table->files = read_part(&header);
    table->values = read_part(&header);
    table->functions = read_part(&header);
    table->function_count = function_count;

    return !header.failed && pointer_size == sizeof(uint64_t) && table->instruction_unit &&
           function_count && function_count < MIN(table->functions.size / 8, UINT32_MAX);
}

static bool is_pclntab(struct bytes bytes)
{
    return read_header(bytes, &(struct pclntab){0});
}

/* The check that the runtime makes at its start: both know the same range of code. */
static bool agrees_with_module(const struct pclntab *table, const struct go_module *module)
{
    struct go_function first;
    struct go_function last;
    return go_function_read(table, 0, &first) &&
           go_function_read(table, table->function_count - 1, &last) &&
           first.start == module->words[GO_MODULE_LOWEST_PC] &&
           last.end == module->words[GO_MODULE_HIGHEST_PC];
}

static bool find_inline_trees(struct pclntab *table, const struct go_module *module)
{
    if (table->format == PCLNTAB_GO_1_16)
        return go_inline_trees_fit(table);

    for (size_t i = 0; i < ARRAY_SIZE(funcdata_words); i++) {
        table->funcdata_start = module->words[funcdata_words[i].word];
        if (funcdata_words[i].format == table->format && go_inline_trees_fit(table))
            return true;
    }
    return false;
}

struct pclntab *pclntab_open(const struct object *object)
{
    struct go_module module;
    struct pclntab table = {.object = object};
    if (!go_module_find(object, is_pclntab, &module) ||
        !read_header(object_bytes_at(object, module.words[GO_MODULE_PCLNTAB]), &table))
        return NULL;

    if (table.format >= PCLNTAB_GO_1_18)
        table.text_start = module.words[GO_MODULE_TEXT];
    if (!agrees_with_module(&table, &module))
        return NULL;

    table.has_inline_trees = find_inline_trees(&table, &module);
    return xmemdup(&table, sizeof(table));
}

void pclntab_close(struct pclntab *table)
{
    free(table);
}

bool pclntab_has_inlined_calls(const struct pclntab *table)
{
    return table->has_inline_trees;
}

bool pclntab_is_expected(const struct object *object)
{
    /* A debug file has these sections too, but not their bytes. */
    const struct section *table = object_section(object, ".gopclntab");
    const struct section *build = object_section(object, ".go.buildinfo");
    return (table && table->bytes.size) || (build && build->bytes.size);
}
