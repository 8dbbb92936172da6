#include "profile/import/pprof_tables.h"

#include <inttypes.h>

#include "base/protobuf.h"
#include "base/text.h"

enum {
    ENTRY_ID = 1, /* the field is the same in all three tables */
    /* An entry is decoded each time that it is referred to. Real ones have under 100 bytes. */
    MAX_SHARED_ENTRY_BYTES = 1024,
};

struct error *pprof_check(const struct cursor *cursor)
{
    return cursor->failed ? error_new("it begins like pprof, but is cut off or damaged") : NULL;
}

struct error *pprof_numbers(struct bytes message, struct pprof_numbers *numbers)
{
    *numbers = (struct pprof_numbers){0};
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number < ARRAY_SIZE(numbers->of))
            numbers->of[field.number] = field.value;
    }
    return pprof_check(&cursor);
}

static struct error *too_many(const char *noun)
{
    return error_new("it has more %ss than the limit of %s", noun,
                     text_count(PPROF_MAX_ENTRIES).text);
}

static struct error *add_entry(struct pprof_table *table, const char *noun, struct bytes message,
                               size_t max_bytes)
{
    struct pprof_numbers numbers;
    TRY(pprof_numbers(message, &numbers));
    uint64_t id = numbers.of[ENTRY_ID];
    if (message.size > max_bytes)
        return error_new("%s %" PRIu64 " is larger than the limit of %zu bytes", noun, id,
                         max_bytes);
    if (table_get(&table->indexes, id))
        return error_new("two %ss have the id %" PRIu64, noun, id);
    if (table->messages.count == PPROF_MAX_ENTRIES)
        return too_many(noun);

    vector_push(&table->messages, message);
    table_set(&table->indexes, id, table->messages.count);
    return NULL;
}

static struct error *add_string(struct pprof_tables *tables, struct bytes bytes)
{
    if (bytes.size > PROFILE_MAX_STRING_BYTES)
        return error_new("it has a name longer than the limit of %s bytes",
                         text_count(PROFILE_MAX_STRING_BYTES).text);
    if (tables->strings.count == PPROF_MAX_ENTRIES)
        return too_many("string");

    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i])
            buffer_u8(&text, bytes.data[i]);
        else
            buffer_text(&text, "\\x00");
    }
    vector_push(&tables->strings, profile_string(tables->profile, buffer_string(&text)));
    return NULL;
}

struct error *pprof_tables_load(struct pprof_tables *tables, struct bytes message)
{
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number == PROFILE_STRING_TABLE)
            TRY(add_string(tables, field.bytes));
        else if (field.number == PROFILE_MAPPING)
            TRY(add_entry(&tables->mappings, "mapping", field.bytes, MAX_SHARED_ENTRY_BYTES));
        else if (field.number == PROFILE_FUNCTION)
            TRY(add_entry(&tables->functions, "function", field.bytes, MAX_SHARED_ENTRY_BYTES));
        else if (field.number == PROFILE_LOCATION)
            TRY(add_entry(&tables->locations, "location", field.bytes, SIZE_MAX));
    }
    TRY(pprof_check(&cursor));
    if (!tables->strings.count || tables->strings.items[0])
        return error_new("it is a protobuf message, but has no string table as pprof does: "
                         "it is cut off, or in another format such as OTLP");
    return NULL;
}

static void pprof_table_deinit(struct pprof_table *table)
{
    table_deinit(&table->indexes);
    vector_deinit(&table->messages);
}

void pprof_tables_deinit(struct pprof_tables *tables)
{
    vector_deinit(&tables->strings);
    pprof_table_deinit(&tables->mappings);
    pprof_table_deinit(&tables->functions);
    pprof_table_deinit(&tables->locations);
}

struct error *pprof_string(const struct pprof_tables *tables, uint64_t index, uint32_t *string)
{
    if (index >= tables->strings.count)
        return error_new("string %" PRIu64 " is missing", index);
    *string = tables->strings.items[index];
    return NULL;
}

struct error *pprof_find(const struct pprof_table *table, const char *noun, uint64_t id,
                         struct bytes *message)
{
    uint64_t found = table_get(&table->indexes, id);
    if (!found)
        return error_new("%s %" PRIu64 " is missing", noun, id);
    *message = table->messages.items[found - 1];
    return NULL;
}
