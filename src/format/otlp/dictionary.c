#include "format/otlp/dictionary.h"

#include "base/protobuf.h"
#include "base/sha256.h"
#include "base/text.h"
#include "format/otlp/frame_type.h"

/* Field numbers of profiles.proto and common.proto, in OTLP 1.11. */
enum {
    DICTIONARY_MAPPING_TABLE = 1,
    DICTIONARY_LOCATION_TABLE = 2,
    DICTIONARY_FUNCTION_TABLE = 3,
    DICTIONARY_LINK_TABLE = 4,
    DICTIONARY_STRING_TABLE = 5,
    DICTIONARY_ATTRIBUTE_TABLE = 6,
    DICTIONARY_STACK_TABLE = 7,

    MAPPING_MEMORY_START = 1,
    MAPPING_MEMORY_LIMIT = 2,
    MAPPING_FILE_OFFSET = 3,
    MAPPING_FILENAME = 4,
    MAPPING_ATTRIBUTES = 5,

    LOCATION_MAPPING = 1,
    LOCATION_ADDRESS = 2,
    LOCATION_LINES = 3,
    LOCATION_ATTRIBUTES = 4,

    LINE_FUNCTION = 1,
    LINE_LINE = 2,

    FUNCTION_NAME = 1,
    FUNCTION_FILENAME = 3,
    FUNCTION_START_LINE = 4,

    LINK_TRACE_ID = 1,
    LINK_SPAN_ID = 2,

    ATTRIBUTE_KEY = 1,
    ATTRIBUTE_VALUE = 2,

    STACK_LOCATIONS = 1,

    ANY_VALUE_STRING = 1,
    ANY_VALUE_INT = 3,
};

enum {
    TRACE_ID_BYTES = 16,
    SPAN_ID_BYTES = 8,
};

#define FRAME_TYPE_KEY "profile.frame.type"

void otlp_dictionary_init(struct otlp_dictionary *dictionary, const struct profile *profile,
                          size_t max_depth)
{
    *dictionary = (struct otlp_dictionary){.max_depth = max_depth};
    locations_init(&dictionary->locations, profile);
    intern_add_string(&dictionary->attributes, "");
    intern_add_string(&dictionary->stacks, "");
}

void otlp_dictionary_deinit(struct otlp_dictionary *dictionary)
{
    locations_deinit(&dictionary->locations);
    intern_deinit(&dictionary->attributes);
    intern_deinit(&dictionary->stacks);
    table_deinit(&dictionary->known_stacks);
    table_deinit(&dictionary->frame_types);
    buffer_deinit(&dictionary->scratch);
}

void otlp_put_value(struct buffer *out, uint32_t field, struct otlp_value value)
{
    size_t message = protobuf_begin(out, field);
    if (value.text) {
        size_t text = protobuf_begin(out, ANY_VALUE_STRING);
        text_printable(out, value.text);
        protobuf_end(out, text);
    } else {
        protobuf_present_number(out, ANY_VALUE_INT, value.number);
    }
    protobuf_end(out, message);
}

uint32_t otlp_dictionary_attribute(struct otlp_dictionary *dictionary, const char *key,
                                   struct otlp_value value)
{
    struct buffer *entry = &dictionary->scratch;
    entry->size = 0;
    protobuf_number(entry, ATTRIBUTE_KEY, locations_string(&dictionary->locations, key));
    otlp_put_value(entry, ATTRIBUTE_VALUE, value);
    return intern_add(&dictionary->attributes, entry->data, entry->size);
}

static uint32_t add_text(struct otlp_dictionary *dictionary, const char *key, const char *text)
{
    return otlp_dictionary_attribute(dictionary, key, (struct otlp_value){.text = text});
}

/* A JIT frame's type depends on its stack, so types are chosen where stacks are added. */
static void add_frame_types(struct otlp_dictionary *dictionary, uint32_t whole_stack)
{
    const struct profile *profile = dictionary->locations.profile;
    const char *jit_type = NULL;
    uint32_t stack = whole_stack;
    for (size_t depth = 0; stack && depth < dictionary->max_depth; depth++) {
        uint32_t id = profile->stacks.items[stack].frame;
        stack = profile->stacks.items[stack].parent;
        uint32_t location = locations_of_frame(&dictionary->locations, id);
        if (table_get(&dictionary->frame_types, location))
            continue;

        const struct profile_frame *frame = &profile->frames.items[id];
        if (frame->kind == FRAME_JIT && !jit_type)
            jit_type = otlp_jit_frame_type(profile, whole_stack);
        const char *type = frame->kind == FRAME_JIT ? jit_type : otlp_frame_type(profile, frame);
        table_set(&dictionary->frame_types, location, add_text(dictionary, FRAME_TYPE_KEY, type));
    }
}

uint32_t otlp_dictionary_stack(struct otlp_dictionary *dictionary,
                               const struct profile_sample *sample)
{
    uint64_t key = table_key(sample->stack, sample->is_truncated);
    uint32_t index = table_get(&dictionary->known_stacks, key);
    if (index)
        return index;

    add_frame_types(dictionary, sample->stack);
    struct buffer *entry = &dictionary->scratch;
    entry->size = 0;
    size_t list = protobuf_begin(entry, STACK_LOCATIONS);
    locations_pack_stack(&dictionary->locations, sample, dictionary->max_depth, entry);
    protobuf_end(entry, list);
    index = intern_add(&dictionary->stacks, entry->data, entry->size);
    table_set(&dictionary->known_stacks, key, index);
    return index;
}

/*
 * devfiler refuses a mapping that has attributes but no htlhash. Where the file was not at hand to
 * be hashed, a hash of its build id stands in, which tells files apart just as well.
 */
static void put_file_ids(struct otlp_dictionary *dictionary, const struct location_mapping *mapping,
                         struct buffer *out)
{
    const struct profile *profile = dictionary->locations.profile;
    const char *build_id = profile_text(profile, mapping->build_id);
    const char *hash = profile_text(profile, mapping->htl_hash);
    if (!*build_id && !*hash)
        return;

    struct sha256_prefix stand_in;
    if (!*hash) {
        stand_in = sha256_prefix(intern_bytes(&profile->strings, mapping->build_id));
        hash = stand_in.text;
    }
    size_t list = protobuf_begin(out, MAPPING_ATTRIBUTES);
    if (*build_id)
        buffer_uleb(out, add_text(dictionary, "process.executable.build_id.gnu", build_id));
    buffer_uleb(out, add_text(dictionary, "process.executable.build_id.htlhash", hash));
    protobuf_end(out, list);
}

static void put_mapping(struct otlp_dictionary *dictionary, uint32_t index, struct buffer *out)
{
    const struct location_mapping *mapping = locations_mapping(&dictionary->locations, index);
    size_t message = protobuf_begin(out, DICTIONARY_MAPPING_TABLE);
    protobuf_number(out, MAPPING_MEMORY_START, mapping->start);
    protobuf_number(out, MAPPING_MEMORY_LIMIT, mapping->limit);
    protobuf_number(out, MAPPING_FILE_OFFSET, mapping->offset);
    protobuf_number(out, MAPPING_FILENAME, mapping->path);
    put_file_ids(dictionary, mapping, out);
    protobuf_end(out, message);
}

static void put_location(struct otlp_dictionary *dictionary, uint32_t index, struct buffer *out)
{
    const struct location *location = locations_entry(&dictionary->locations, index);
    size_t message = protobuf_begin(out, DICTIONARY_LOCATION_TABLE);
    protobuf_number(out, LOCATION_MAPPING, location->mapping);
    protobuf_number(out, LOCATION_ADDRESS, location->address);
    for (size_t i = 0; i < location->line_count; i++) {
        size_t line = protobuf_begin(out, LOCATION_LINES);
        protobuf_number(out, LINE_FUNCTION, location->lines[i].function);
        protobuf_number(out, LINE_LINE, location->lines[i].line);
        protobuf_end(out, line);
    }
    if (index) {
        /* A location that no frame has given a type is a mark, such as [truncated]. */
        size_t list = protobuf_begin(out, LOCATION_ATTRIBUTES);
        buffer_uleb(out, table_get(&dictionary->frame_types, index)
                             ?: add_text(dictionary, FRAME_TYPE_KEY, OTLP_MARK_FRAME_TYPE));
        protobuf_end(out, list);
    }
    protobuf_end(out, message);
}

static void put_function(const struct locations *locations, uint32_t index, struct buffer *out)
{
    const struct location_function *function = locations_function(locations, index);
    size_t message = protobuf_begin(out, DICTIONARY_FUNCTION_TABLE);
    protobuf_number(out, FUNCTION_NAME, function->name);
    protobuf_number(out, FUNCTION_FILENAME, function->file);
    protobuf_number(out, FUNCTION_START_LINE, function->start_line);
    protobuf_end(out, message);
}

/* Strict readers want ids of full length even here. */
static void put_zero_link(struct buffer *out)
{
    static const uint8_t zeros[TRACE_ID_BYTES];
    size_t message = protobuf_begin(out, DICTIONARY_LINK_TABLE);
    protobuf_bytes(out, LINK_TRACE_ID, (struct bytes){zeros, TRACE_ID_BYTES});
    protobuf_bytes(out, LINK_SPAN_ID, (struct bytes){zeros, SPAN_ID_BYTES});
    protobuf_end(out, message);
}

static void put_table(struct buffer *out, uint32_t field, const struct intern *table)
{
    for (uint32_t index = 0; index < intern_count(table); index++)
        protobuf_bytes(out, field, intern_bytes(table, index));
}

void otlp_dictionary_encode(struct otlp_dictionary *dictionary, struct buffer *out)
{
    /* Mappings and locations still add attributes and strings. */
    const struct locations *locations = &dictionary->locations;
    for (uint32_t index = 0; index < intern_count(&locations->mappings); index++)
        put_mapping(dictionary, index, out);
    for (uint32_t index = 0; index < intern_count(&locations->entries); index++)
        put_location(dictionary, index, out);
    for (uint32_t index = 0; index < intern_count(&locations->functions); index++)
        put_function(locations, index, out);
    put_zero_link(out);
    put_table(out, DICTIONARY_STRING_TABLE, &locations->strings);
    put_table(out, DICTIONARY_ATTRIBUTE_TABLE, &dictionary->attributes);
    put_table(out, DICTIONARY_STACK_TABLE, &dictionary->stacks);
}
