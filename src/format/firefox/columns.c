/* Writes the tables of firefox_tables.h as the format has them: an array for each column. */
#include <ctype.h>

#include "base/file.h"
#include "format/firefox/rows.h"
#include "format/firefox/tables.h"
#include "format/json_text.h"

#define RESOURCE_TYPE_LIBRARY "1"

enum column_kind {
    COLUMN_NUMBER,
    COLUMN_BOOLEAN,
    COLUMN_CONSTANT,
    COLUMN_INDEX,
};

struct column {
    const char *name; /* NULL ends a list */
    enum column_kind kind;
    size_t offset;
    const char *constant;
};

#define NUMBER(row, member) COLUMN_NUMBER, .offset = offsetof(struct firefox_##row, member)
#define CONSTANT(text) COLUMN_CONSTANT, .constant = (text)

static const struct column resource_columns[] = {
    {"lib", .kind = COLUMN_INDEX},
    {"name", NUMBER(resource, name)},
    {"host", CONSTANT("null")},
    {"type", CONSTANT(RESOURCE_TYPE_LIBRARY)},
    {0},
};

static const struct column source_columns[] = {
    {"filename", NUMBER(source, file)},
    {"uuid", CONSTANT("null")},
    {0},
};

static const struct column symbol_columns[] = {
    {"libIndex", NUMBER(symbol, library)},
    {"address", NUMBER(symbol, address)},
    {"name", NUMBER(symbol, name)},
    {"functionSize", CONSTANT("null")},
    {0},
};

static const struct column function_columns[] = {
    {"name", NUMBER(function, name)},
    {"isJS", COLUMN_BOOLEAN, .offset = offsetof(struct firefox_function, is_script)},
    {"relevantForJS", CONSTANT("false")},
    {"resource", NUMBER(function, resource)},
    {"source", NUMBER(function, source)},
    {"lineNumber", CONSTANT("null")},
    {"columnNumber", CONSTANT("null")},
    {0},
};

static const struct column frame_columns[] = {
    {"address", NUMBER(frame, address)},   {"inlineDepth", NUMBER(frame, inline_depth)},
    {"category", NUMBER(frame, category)}, {"subcategory", CONSTANT("0")},
    {"func", NUMBER(frame, function)},     {"nativeSymbol", NUMBER(frame, symbol)},
    {"innerWindowID", CONSTANT("0")},      {"line", NUMBER(frame, line)},
    {"column", CONSTANT("null")},          {0},
};

static const struct column stack_columns[] = {
    {"frame", NUMBER(stack, frame)},
    {"prefix", NUMBER(stack, prefix)},
    {0},
};

static void put_cell(struct buffer *out, const struct column *column, const struct intern *rows,
                     uint32_t index)
{
    int64_t cell;
    memcpy(&cell, intern_bytes(rows, index).data + column->offset, sizeof(cell));
    if (column->kind == COLUMN_CONSTANT)
        buffer_text(out, column->constant);
    else if (column->kind == COLUMN_INDEX)
        json_text_number(out, index);
    else if (column->kind == COLUMN_BOOLEAN)
        buffer_text(out, cell ? "true" : "false");
    else if (cell < 0)
        buffer_text(out, cell == FIREFOX_NULL ? "null" : "-1");
    else
        json_text_number(out, cell);
}

static void put_table(struct sink *sink, const char *name, const struct intern *rows,
                      const struct column *columns)
{
    struct buffer *out = &sink->text;
    buffer_format(out, ",\n\"%s\":{\"length\":%zu", name, intern_count(rows));
    for (const struct column *column = columns; column->name; column++) {
        buffer_format(out, ",\"%s\":[", column->name);
        for (size_t i = 0; i < intern_count(rows); i++) {
            json_text_comma(out, i);
            put_cell(out, column, rows, i);
            sink_drain(sink);
        }
        buffer_u8(out, ']');
    }
    buffer_u8(out, '}');
}

/* Symbol servers read a build id's first 16 bytes as a little-endian GUID, and add an age of 0. */
static void put_breakpad_id(struct buffer *out, const char *build_id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char id[2 * sizeof(order) + sizeof("0")] = "";
    size_t length = strlen(build_id);
    for (size_t i = 0; length && i < sizeof(id) - 1; i++) {
        size_t digit = i / 2 < sizeof(order) ? (size_t)order[i / 2] * 2 + i % 2 : length;
        id[i] = (char)(digit < length ? toupper((unsigned char)build_id[digit]) : '0');
    }
    json_text_member(out, "breakpadId", id);
}

static void put_library(struct buffer *out, const struct profile *profile,
                        const struct profile_object *object)
{
    const char *path = profile_text(profile, object->path);
    buffer_text(out, "\n{\"name\":");
    json_text_string(out, file_base_name(path));
    json_text_member(out, "path", path);
    json_text_member(out, "debugName", file_base_name(path));
    json_text_member(out, "debugPath", path);
    json_text_member(out, "arch", profile_property(profile, PROFILE_ARCHITECTURE));
    json_text_member(out, "codeId", profile_text(profile, object->build_id));
    put_breakpad_id(out, profile_text(profile, object->build_id));
    buffer_u8(out, '}');
}

void firefox_tables_write(const struct firefox_tables *tables, struct sink *sink)
{
    struct buffer *out = &sink->text;
    buffer_text(out, ",\n\"libs\":[");
    for (size_t i = 0; i < intern_count(&tables->resources); i++) {
        const struct firefox_resource *row = (const void *)intern_bytes(&tables->resources, i).data;
        json_text_comma(out, i);
        put_library(out, tables->profile, &tables->profile->objects.items[row->object]);
        sink_drain(sink);
    }

    buffer_text(out, "],\n\"shared\":{\"stringArray\":[");
    for (size_t i = 0; i < intern_count(&tables->strings); i++) {
        json_text_comma(out, i);
        json_text_string(out, intern_string(&tables->strings, i));
        sink_drain(sink);
    }
    buffer_u8(out, ']');

    put_table(sink, "resourceTable", &tables->resources, resource_columns);
    put_table(sink, "sources", &tables->sources, source_columns);
    put_table(sink, "nativeSymbols", &tables->symbols, symbol_columns);
    put_table(sink, "funcTable", &tables->functions, function_columns);
    put_table(sink, "frameTable", &tables->frames, frame_columns);
    put_table(sink, "stackTable", &tables->stacks, stack_columns);
    buffer_u8(out, '}');
}
