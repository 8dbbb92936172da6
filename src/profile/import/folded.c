#include "profile/import/folded.h"

#include "base/text.h"
#include "base/text_reader.h"
#include "profile/import/builder.h"
#include "profile/import/folded_line.h"
#include "profile/import/folded_roots.h"
#include "profile/import/folded_units.h"

/* A frame of the line before. */
struct step {
    uint32_t end; /* the offset of its separator */
    uint32_t stack;
};

struct reader {
    struct text_reader lines;
    struct import_builder builder;
    struct intern spellings; /* a spelling's id is its frame's */
    struct buffer previous;  /* the last line's stack, and a separator */
    VECTOR(struct step) steps;
    VECTOR(long double) counts; /* for each sample */
    size_t lines_with_two_counts;
};

static void reader_deinit(struct reader *reader)
{
    text_reader_deinit(&reader->lines);
    import_builder_deinit(&reader->builder);
    intern_deinit(&reader->spellings);
    buffer_deinit(&reader->previous);
    vector_deinit(&reader->steps);
    vector_deinit(&reader->counts);
}

static size_t common_prefix(struct bytes a, struct bytes b)
{
    size_t limit = MIN(a.size, b.size);
    size_t size = 0;
    while (size + sizeof(uint64_t) <= limit &&
           !memcmp(a.data + size, b.data + size, sizeof(uint64_t)))
        size += sizeof(uint64_t);
    while (size < limit && a.data[size] == b.data[size])
        size++;
    return size;
}

static struct error *find_frame(struct reader *reader, struct bytes name, uint32_t *frame)
{
    if (name.size > PROFILE_MAX_STRING_BYTES)
        return error_new("has a name longer than the limit of %s bytes",
                         text_count(PROFILE_MAX_STRING_BYTES).text);

    struct profile *profile = reader->builder.profile;
    *frame = intern_add(&reader->spellings, name.data, name.size);
    if (*frame == profile->frames.count)
        folded_line_frame(profile, intern_string(&reader->spellings, *frame));
    return NULL;
}

/* The lines are usually sorted, so most frames are those of the line before. */
static struct error *find_stack(struct reader *reader, struct bytes text, uint32_t *stack)
{
    size_t shared = common_prefix(text, buffer_bytes(&reader->previous));
    while (reader->steps.count && reader->steps.items[reader->steps.count - 1].end >= shared)
        reader->steps.count--;
    reader->previous.size = shared;
    buffer_append(&reader->previous, text.data + shared, text.size - shared);
    buffer_u8(&reader->previous, ';');

    const struct step *last =
        reader->steps.count ? &reader->steps.items[reader->steps.count - 1] : NULL;
    *stack = last ? last->stack : 0;
    for (size_t start = last ? last->end + 1 : 0; start < text.size;) {
        if (reader->steps.count == PROFILE_MAX_DEPTH)
            return error_new("has more frames than the limit of %s",
                             text_count(PROFILE_MAX_DEPTH).text);
        const uint8_t *separator = memchr(text.data + start, ';', text.size - start);
        size_t end = separator ? (size_t)(separator - text.data) : text.size;

        uint32_t frame = 0;
        TRY(find_frame(reader, (struct bytes){text.data + start, end - start}, &frame));
        *stack = import_stack(&reader->builder, 0, *stack, frame);
        vector_push(&reader->steps, (struct step){end, *stack});
        start = end + 1;
    }
    return NULL;
}

static struct error *name_line(const struct reader *reader, struct error *cause)
{
    AUTO_ERROR struct error *owned = cause;
    return owned ? error_new("line %zu %s", reader->lines.line_number, owned->message) : NULL;
}

static struct error *add_line(void *context, struct bytes text)
{
    struct reader *reader = context;
    if (reader->lines.line_number > IMPORT_MAX_SAMPLES)
        return error_new("it has more lines than the limit of %s",
                         text_count(IMPORT_MAX_SAMPLES).text);

    struct folded_line line;
    AUTO_ERROR struct error *fault = folded_line_parse(text, &line);
    if (fault && !reader->counts.count)
        TRY(folded_line_recognize(text));
    if (fault || line.is_blank)
        return name_line(reader, TAKE(fault));

    struct profile_sample sample = {0};
    TRY(name_line(reader, find_stack(reader, line.stack, &sample.stack)));
    vector_push(&reader->counts, line.count);
    reader->lines_with_two_counts += line.has_two_counts;
    return import_sample(&reader->builder, &sample);
}

static struct error *add_lines(struct reader *reader, struct input *input)
{
    for (;;) {
        TRY(text_reader_feed(&reader->lines, input_bytes(input), input->has_ended, add_line,
                             reader));
        if (input->has_ended)
            return NULL;
        input->window.size = 0;
        TRY(input_fill(input, 1));
    }
}

struct error *folded_read(struct profile *profile, struct input *input)
{
    CLEANUP(reader_deinit)
    struct reader reader = {
        .lines = {.max_line_bytes = IMPORT_MAX_STACK_BYTES},
        .builder = {.profile = profile},
    };
    AUTO_ERROR struct error *error = add_lines(&reader, input);
    /* A file of JSON may be one line that is over the limit. */
    if (error && !reader.lines.line_number && reader.lines.text.size)
        TRY(folded_line_recognize(buffer_bytes(&reader.lines.text)));
    if (error)
        return TAKE(error);

    if (!reader.counts.count)
        return error_new("it is empty but for blank lines and comments");
    if (reader.lines_with_two_counts == reader.counts.count)
        return error_new("every line ends in two counts, as a comparison of two profiles does; "
                         "give the profiles themselves to 'hotwick diff'");

    profile->origin = ORIGIN_FOLDED;
    profile_thread(profile,
                   &(struct profile_thread){.name = profile_string(profile, PROFILE_NO_THREAD)});
    folded_roots_interpret(profile);
    return folded_units_choose(profile, reader.counts.items);
}
