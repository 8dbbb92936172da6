#include "profile/import/pprof_frames.h"

#include <inttypes.h>

#include "base/protobuf.h"
#include "profile/import/builder.h"

struct location {
    enum language language;
    uint64_t address;
    struct profile_object object;
    struct profile_segment segment;
    struct profile_name names[PROFILE_MAX_NAMES]; /* outermost first */
    size_t name_count;
};

static struct error *read_line(const struct pprof_tables *tables, struct bytes message,
                               struct profile_name *name)
{
    struct pprof_numbers line;
    TRY(pprof_numbers(message, &line));
    *name =
        (struct profile_name){.line = line.of[LINE_LINE] <= UINT32_MAX ? line.of[LINE_LINE] : 0};
    if (!line.of[LINE_FUNCTION_ID])
        return NULL;

    struct pprof_numbers function;
    TRY(pprof_find(&tables->functions, "function", line.of[LINE_FUNCTION_ID], &message));
    TRY(pprof_numbers(message, &function));
    if (function.of[FUNCTION_START_LINE] <= UINT32_MAX)
        name->start_line = function.of[FUNCTION_START_LINE];
    TRY(pprof_string(tables, function.of[FUNCTION_NAME], &name->function));
    if (!name->function)
        TRY(pprof_string(tables, function.of[FUNCTION_SYSTEM_NAME], &name->function));
    return pprof_string(tables, function.of[FUNCTION_FILENAME], &name->file);
}

/* pprof lists the innermost function first. */
static struct error *read_lines(const struct pprof_tables *tables, struct bytes message,
                                struct location *location)
{
    struct profile_name *end = location->names + PROFILE_MAX_NAMES;
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        if (location->name_count == PROFILE_MAX_NAMES)
            return error_new("a location has more functions than the limit of %d",
                             PROFILE_MAX_NAMES);
        TRY(read_line(tables, field.bytes, end - ++location->name_count));
    }
    memmove(location->names, end - location->name_count, location->name_count * sizeof(*end));
    return NULL;
}

static struct error *read_mapping(const struct pprof_tables *tables, uint64_t id,
                                  struct location *location)
{
    /* `go tool pprof` takes a mapping that is missing for none. */
    struct bytes message = {0};
    if (id)
        error_free(pprof_find(&tables->mappings, "mapping", id, &message));

    struct pprof_numbers mapping;
    TRY(pprof_numbers(message, &mapping));
    location->segment = (struct profile_segment){.offset = mapping.of[MAPPING_FILE_OFFSET],
                                                 .address = mapping.of[MAPPING_MEMORY_START],
                                                 .size = mapping.of[MAPPING_MEMORY_LIMIT] -
                                                         mapping.of[MAPPING_MEMORY_START]};
    TRY(pprof_string(tables, mapping.of[MAPPING_FILENAME], &location->object.path));
    return pprof_string(tables, mapping.of[MAPPING_BUILD_ID], &location->object.build_id);
}

/* hotwick's own pprof files end the name of a runtime frame in " (FILE)". This takes that off. */
static bool cut_file(struct profile *profile, struct profile_name *name)
{
    const char *function = profile_text(profile, name->function);
    size_t length = strlen(function);
    if (!length || function[length - 1] != ')')
        return false;

    AUTO_FREE char *suffix = xformat(" (%s)", profile_text(profile, name->file));
    if (length <= strlen(suffix) || strcmp(function + length - strlen(suffix), suffix) != 0)
        return false;
    name->function = intern_add(&profile->strings, function, length - strlen(suffix));
    return true;
}

static enum language language_of(struct profile *profile, struct location *location)
{
    const char *file = profile_text(profile, location->names->file);
    if (location->name_count != 1 || !*file)
        return LANGUAGE_NONE;
    enum language language = *file == '<' ? LANGUAGE_NONE : language_of_source(file, strlen(file));
    return cut_file(profile, location->names) ? language ?: LANGUAGE_UNMARKED : language;
}

/* Also sets the location's language. */
static enum frame_kind kind_of(struct profile *profile, struct location *location)
{
    const char *path = profile_text(profile, location->object.path);
    struct profile_name *name = location->names;
    if (!strncmp(path, "[kernel", strlen("[kernel")))
        return FRAME_KERNEL;
    if (!strcmp(path, PPROF_JIT_MAPPING))
        return FRAME_JIT;
    if (!name->function)
        return *path ? FRAME_NATIVE : FRAME_UNKNOWN;

    location->language = language_of(profile, location);
    if (location->language)
        return FRAME_RUNTIME;
    return !*path && *profile_text(profile, name->function) == '[' ? FRAME_UNKNOWN : FRAME_NATIVE;
}

static uint32_t add_native_frame(struct profile *profile, const struct location *location)
{
    uint32_t object;
    if (!profile_find_object(profile, &location->object, &object))
        object = profile_add_object(profile, &location->object);
    if (location->names->function)
        profile->objects.items[object].has_symbols = true;

    size_t known = profile->frames.count;
    uint64_t offset = location->address - location->segment.address + location->segment.offset;
    uint32_t frame = profile_frame(profile, FRAME_NATIVE, object, offset);
    if (frame == known) {
        profile_name_frame(profile, frame, 0, location->names, location->name_count);
        return frame;
    }

    /* Locations with one address may differ in their names. */
    if (!location->names->function)
        return frame;
    return import_frame(profile, FRAME_NATIVE, location->object.path, location->names,
                        location->name_count);
}

struct error *pprof_frame(const struct pprof_tables *tables, uint64_t id, uint32_t *frame)
{
    struct profile *profile = tables->profile;
    struct location location = {0};
    struct bytes message;
    struct pprof_numbers numbers;
    TRY(pprof_find(&tables->locations, "location", id, &message));
    TRY(pprof_numbers(message, &numbers));
    TRY(read_lines(tables, message, &location));
    TRY(read_mapping(tables, numbers.of[LOCATION_MAPPING_ID], &location));
    location.address = numbers.of[LOCATION_ADDRESS];

    enum frame_kind kind = kind_of(profile, &location);
    bool is_named = location.names->function;
    if (kind == FRAME_NATIVE && location.object.path && (location.address || !is_named)) {
        *frame = add_native_frame(profile, &location);
        return NULL;
    }

    if (!is_named && location.address) {
        AUTO_FREE char *address = xformat("0x%" PRIx64, location.address);
        location.names->function = profile_string(profile, address);
    }
    *frame = import_frame(profile, kind, location.object.path, location.names,
                          MAX(location.name_count, 1));
    profile->frames.items[*frame].language = location.language;
    return NULL;
}
