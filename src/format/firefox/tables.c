#include "format/firefox/tables.h"

#include "base/file.h"
#include "format/firefox/categories.h"
#include "format/firefox/rows.h"

/* Linkers put a program that is not position-independent at a multiple of this. */
#define IMAGE_ALIGNMENT (UINT64_C(2) << 20)

#define ADD_ROW(table, type, ...) intern_add(table, &(type){__VA_ARGS__}, sizeof(type))

void firefox_tables_init(struct firefox_tables *tables, const struct selection *selection)
{
    *tables = (struct firefox_tables){
        .profile = selection->profile,
        .spelling = {.profile = selection->profile, .by_line = selection->lines},
    };
    for (size_t i = 0; i < ARRAY_SIZE(tables->stack_rows); i++)
        tables->stack_rows[i] = xcalloc(selection->profile->stacks.count + 1, sizeof(uint32_t));
}

void firefox_tables_deinit(struct firefox_tables *tables)
{
    labels_deinit(&tables->spelling);
    intern_deinit(&tables->strings);
    intern_deinit(&tables->resources);
    intern_deinit(&tables->sources);
    intern_deinit(&tables->symbols);
    intern_deinit(&tables->functions);
    intern_deinit(&tables->frames);
    intern_deinit(&tables->stacks);
    table_deinit(&tables->frame_spans);
    vector_deinit(&tables->frame_rows);
    for (size_t i = 0; i < ARRAY_SIZE(tables->stack_rows); i++)
        free(tables->stack_rows[i]);
    vector_deinit(&tables->path);
}

uint32_t firefox_tables_string(struct firefox_tables *tables, const char *text)
{
    return intern_add_string(&tables->strings, text);
}

static int64_t resource_of(struct firefox_tables *tables, const struct profile_frame *frame)
{
    if (frame->kind != FRAME_NATIVE)
        return FIREFOX_NONE;
    const struct profile *profile = tables->profile;
    const char *path = profile_text(profile, profile->objects.items[frame->object].path);
    return ADD_ROW(&tables->resources, struct firefox_resource,
                   firefox_tables_string(tables, file_base_name(path)), frame->object);
}

/* The format counts 32 bits from the image's start. */
static int64_t address_of(const struct profile *profile, const struct profile_frame *frame)
{
    if (frame->kind != FRAME_NATIVE)
        return FIREFOX_NONE;
    uint64_t address = frame->address;
    vector_for_each (segment, &profile->objects.items[frame->object].segments) {
        if (frame->address - segment->offset < segment->size)
            address = frame->address + (segment->address - segment->offset) % IMAGE_ALIGNMENT;
    }
    return address <= INT32_MAX ? (int64_t)address : FIREFOX_NONE;
}

static uint32_t function_of(struct firefox_tables *tables, const struct profile_frame *frame,
                            const struct profile_name *name)
{
    AUTO_BUFFER struct buffer text = {0};
    labels_spell(&text, &tables->spelling, frame, name);
    struct firefox_function row = {
        .name = firefox_tables_string(tables, buffer_string(&text)),
        .is_script = frame->kind == FRAME_RUNTIME,
        .resource = resource_of(tables, frame),
        .source = FIREFOX_NULL,
        .frame_kind = frame->kind,
    };
    if (name->file)
        row.source =
            ADD_ROW(&tables->sources, struct firefox_source,
                    firefox_tables_string(tables, profile_text(tables->profile, name->file)));
    return intern_add(&tables->functions, &row, sizeof(row));
}

/* The viewer marks a call as inlined only if it knows the symbol that holds it. */
static int64_t symbol_of(struct firefox_tables *tables, const struct profile_frame *frame,
                         int64_t address, uint32_t function)
{
    if (address < frame->function_offset || frame->is_inlined)
        return FIREFOX_NULL;
    const struct firefox_function *row =
        (const void *)intern_bytes(&tables->functions, function).data;
    return ADD_ROW(&tables->symbols, struct firefox_symbol, row->resource,
                   address - frame->function_offset, row->name);
}

/* Appends a row for the frame's function and for each one inlined into it. */
static void add_frame_rows(struct firefox_tables *tables, const struct profile_frame *frame)
{
    static const struct profile_name no_name;
    const struct profile_name *names =
        frame->name_count ? &tables->profile->names.items[frame->first_name] : &no_name;
    tables->has_runtime_frames |= frame->kind == FRAME_RUNTIME;

    struct firefox_frame row = {.address = address_of(tables->profile, frame)};
    for (size_t i = 0; i < MAX(frame->name_count, 1); i++) {
        bool is_inlined = i || frame->is_inlined;
        if (is_inlined && !names[i].function)
            continue;
        row.category = is_inlined ? FIREFOX_CATEGORY_INLINED : firefox_category_of(frame);
        row.function = function_of(tables, frame, &names[i]);
        row.line = names[i].line ? (int64_t)names[i].line : FIREFOX_NULL;
        if (!row.inline_depth)
            row.symbol = symbol_of(tables, frame, row.address, row.function);
        vector_push(&tables->frame_rows, intern_add(&tables->frames, &row, sizeof(row)));
        row.inline_depth++;
    }
}

static int64_t push_frame(struct firefox_tables *tables, int64_t prefix, uint32_t frame)
{
    /* The start is stored one higher, since a table takes no 0. */
    uint64_t span = table_get(&tables->frame_spans, frame);
    if (!span) {
        uint32_t start = tables->frame_rows.count;
        add_frame_rows(tables, &tables->profile->frames.items[frame]);
        span = table_key(start + 1, tables->frame_rows.count);
        table_set(&tables->frame_spans, frame, span);
    }

    for (uint32_t i = (span >> 32) - 1; i < (uint32_t)span; i++)
        prefix =
            ADD_ROW(&tables->stacks, struct firefox_stack, tables->frame_rows.items[i], prefix);
    return prefix;
}

static int64_t stack_of_mark(struct firefox_tables *tables, const char *mark)
{
    uint32_t function = ADD_ROW(
        &tables->functions, struct firefox_function, .name = firefox_tables_string(tables, mark),
        .resource = FIREFOX_NONE, .source = FIREFOX_NULL, .frame_kind = FRAME_UNKNOWN);
    uint32_t frame = ADD_ROW(&tables->frames, struct firefox_frame, .address = FIREFOX_NONE,
                             .category = FIREFOX_CATEGORY_OTHER, .function = function,
                             .symbol = FIREFOX_NULL, .line = FIREFOX_NULL);
    return ADD_ROW(&tables->stacks, struct firefox_stack, frame, FIREFOX_NULL);
}

uint32_t firefox_tables_stack(struct firefox_tables *tables, const struct profile_sample *sample)
{
    const struct profile_stack *stacks = tables->profile->stacks.items;
    uint32_t *rows = tables->stack_rows[sample->is_truncated];
    uint32_t stack = sample->stack;
    for (; stack && !rows[stack]; stack = stacks[stack].parent)
        vector_push(&tables->path, stack);

    int64_t row = FIREFOX_NULL;
    if (stack)
        row = rows[stack] - 1;
    else if (sample->is_truncated)
        row = stack_of_mark(tables, LABEL_TRUNCATED);

    while (tables->path.count) {
        stack = tables->path.items[--tables->path.count];
        row = push_frame(tables, row, stacks[stack].frame);
        rows[stack] = row == FIREFOX_NULL ? 0 : row + 1;
    }
    return row == FIREFOX_NULL ? stack_of_mark(tables, LABEL_NO_FRAMES) : row;
}
