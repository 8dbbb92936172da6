#include "format/locations.h"

#include "analysis/labels.h"
#include "base/text.h"
#include "profile/pprof_fields.h"

enum {
    /* Pyroscope cuts strings at 65,535 bytes, and refuses them if that splits a character. */
    MAX_STRING_BYTES = 60000
};

#define KERNEL_MAPPING "[kernel]"

void locations_init(struct locations *locations, const struct profile *profile)
{
    *locations = (struct locations){.profile = profile};
    intern_add_string(&locations->strings, "");
    intern_add(&locations->mappings, &(struct location_mapping){0},
               sizeof(struct location_mapping));
    intern_add(&locations->functions, &(struct location_function){0},
               sizeof(struct location_function));
    intern_add(&locations->entries, &(struct location){0}, sizeof(struct location));
}

void locations_deinit(struct locations *locations)
{
    intern_deinit(&locations->strings);
    intern_deinit(&locations->mappings);
    intern_deinit(&locations->functions);
    intern_deinit(&locations->entries);
    table_deinit(&locations->of_frame);
    buffer_deinit(&locations->scratch);
}

uint32_t locations_string(struct locations *locations, const char *text)
{
    struct buffer *printable = &locations->scratch;
    printable->size = 0;
    text_printable(printable, text);
    if (printable->size > MAX_STRING_BYTES) {
        printable->size = text_boundary(buffer_string(printable), MAX_STRING_BYTES);
        buffer_text(printable, "…");
    }
    return intern_add_string(&locations->strings, buffer_string(printable));
}

static uint32_t add_function(struct locations *locations, const char *name, const char *file,
                             uint32_t start_line)
{
    struct location_function function = {.name = locations_string(locations, name),
                                         .start_line = start_line};
    function.file = locations_string(locations, file);
    return intern_add(&locations->functions, &function, sizeof(function));
}

/* Other addresses mean nothing outside their process, or give away where the kernel lies. */
static void place(struct locations *locations, const struct profile_frame *frame,
                  struct location *location)
{
    const struct profile *profile = locations->profile;
    struct location_mapping mapping = {.limit = INT64_MAX};
    if (frame->kind == FRAME_KERNEL) {
        mapping.path = locations_string(locations, KERNEL_MAPPING);
    } else if (frame->kind == FRAME_JIT) {
        mapping.path = locations_string(locations, PPROF_JIT_MAPPING);
    } else if (frame->kind == FRAME_NATIVE) {
        const struct profile_object *object = &profile->objects.items[frame->object];
        mapping.path = locations_string(locations, profile_text(profile, object->path));
        mapping.build_id = object->build_id;
        mapping.htl_hash = object->htl_hash;
        vector_for_each (segment, &object->segments) {
            if (frame->address - segment->offset >= segment->size)
                continue;
            mapping.start = segment->address;
            mapping.limit = segment->address + segment->size;
            mapping.offset = segment->offset;
        }
        location->address = frame->address - mapping.offset + mapping.start;
    } else {
        return;
    }
    location->mapping = intern_add(&locations->mappings, &mapping, sizeof(mapping));
}

static uint32_t add_location(struct locations *locations, const struct location *head,
                             const struct location_line *lines)
{
    struct buffer *entry = &locations->scratch;
    entry->size = 0;
    buffer_append(entry, head, sizeof(*head));
    buffer_append(entry, lines, head->line_count * sizeof(*lines));
    return intern_add(&locations->entries, entry->data, entry->size);
}

static uint32_t add_frame(struct locations *locations, const struct profile_frame *frame)
{
    static const struct profile_name no_name;
    const struct profile *profile = locations->profile;
    const struct profile_name *names =
        frame->name_count ? &profile->names.items[frame->first_name] : &no_name;
    struct location location = {.kind = frame->kind};
    place(locations, frame, &location);

    AUTO_BUFFER struct buffer text = {0};
    struct location_line lines[PROFILE_MAX_NAMES];
    for (size_t i = MAX(frame->name_count, 1); i--;) {
        if (i && !names[i].function)
            continue;
        text.size = 0;
        labels_spell(&text, &(struct labels){.profile = profile}, frame, &names[i]);
        lines[location.line_count++] = (struct location_line){
            add_function(locations, buffer_string(&text), profile_text(profile, names[i].file),
                         names[i].start_line),
            names[i].line};
    }
    return add_location(locations, &location, lines);
}

uint32_t locations_of_frame(struct locations *locations, uint32_t frame)
{
    uint32_t id = table_get(&locations->of_frame, frame);
    if (!id) {
        id = add_frame(locations, &locations->profile->frames.items[frame]);
        table_set(&locations->of_frame, frame, id);
    }
    return id;
}

static uint32_t add_mark(struct locations *locations, const char *text)
{
    struct location_line line = {.function = add_function(locations, text, "", 0)};
    return add_location(locations, &(struct location){.kind = FRAME_UNKNOWN, .line_count = 1},
                        &line);
}

void locations_pack_stack(struct locations *locations, const struct profile_sample *sample,
                          size_t max_depth, struct buffer *out)
{
    const struct profile_stack *stacks = locations->profile->stacks.items;
    uint32_t stack = sample->stack;
    for (size_t depth = 0; stack && depth < max_depth; depth++, stack = stacks[stack].parent)
        buffer_uleb(out, locations_of_frame(locations, stacks[stack].frame));

    /* Readers drop a sample that has no location. */
    if (stack || sample->is_truncated)
        buffer_uleb(out, add_mark(locations, LABEL_TRUNCATED));
    else if (!sample->stack)
        buffer_uleb(out, add_mark(locations, LABEL_NO_FRAMES));
}
