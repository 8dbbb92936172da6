#include "analysis/extent.h"

enum {
    CALLS_FOR_ANY_FILE = 16000000,
    CALLS_PER_STACK = 32,
    USUAL_TEXT_BYTES = 512, /* of one name or thread; only the rest counts */
    TEXT_BYTES_FOR_ANY_FILE = 128 << 20,
    TEXT_REPEATS = 32,
};

/* The samples that weigh something, chained by their thread's name. Links are an index + 1. */
struct chains {
    size_t *firsts; /* for each string */
    size_t *nexts;  /* for each sample */
};

static void chains_init(struct chains *chains, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    chains->firsts = xcalloc(intern_count(&profile->strings), sizeof(*chains->firsts));
    chains->nexts = xcalloc(profile->samples.count, sizeof(*chains->nexts));
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        if (!selection_weight(selection, sample))
            continue;
        size_t *first = &chains->firsts[profile->threads.items[sample->thread].name];
        chains->nexts[i] = *first;
        *first = i + 1;
    }
}

static void chains_deinit(struct chains *chains)
{
    free(chains->firsts);
    free(chains->nexts);
}

/* Counts the calls of the stack that do not have `mark` yet, and gives it to them. */
static uint64_t count_new_calls(const struct profile *profile, uint32_t stack, uint32_t *marks,
                                uint32_t mark)
{
    uint64_t calls = 0;
    for (; stack && marks[stack] != mark; stack = profile->stacks.items[stack].parent) {
        marks[stack] = mark;
        calls += MAX(profile->frames.items[profile->stacks.items[stack].frame].name_count, 1);
    }
    return calls;
}

struct error *extent_check(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    CLEANUP(chains_deinit) struct chains chains;
    chains_init(&chains, selection);
    AUTO_FREE uint32_t *marks = xcalloc(profile->stacks.count, sizeof(*marks));

    uint64_t limit = MAX(CALLS_FOR_ANY_FILE, profile->stacks.count * CALLS_PER_STACK);
    uint64_t calls = 0;
    for (uint32_t name = 0; name < intern_count(&profile->strings) && calls <= limit; name++) {
        for (size_t link = chains.firsts[name]; link; link = chains.nexts[link - 1])
            calls +=
                count_new_calls(profile, profile->samples.items[link - 1].stack, marks, name + 1);
    }
    if (calls <= limit)
        return NULL;
    return error_new("the call tree grows past the limit of %s frames; "
                     "choose a part with --thread, --pid or --grep",
                     text_count(limit).text);
}

static uint64_t text_bytes(const struct profile *profile, uint32_t string)
{
    return intern_bytes(&profile->strings, string).size;
}

static uint64_t excess(uint64_t bytes)
{
    return bytes - MIN(bytes, USUAL_TEXT_BYTES);
}

static uint64_t frame_excess(const struct profile *profile, const struct profile_frame *frame)
{
    uint64_t path_bytes = frame->kind == FRAME_NATIVE
                              ? text_bytes(profile, profile->objects.items[frame->object].path)
                              : 0;
    uint64_t bytes = frame->name_count ? 0 : excess(path_bytes);
    for (uint32_t i = 0; i < frame->name_count; i++) {
        const struct profile_name *name = &profile->names.items[frame->first_name + i];
        bytes += excess(text_bytes(profile, name->function) + text_bytes(profile, name->file) +
                        path_bytes);
    }
    return bytes;
}

struct error *extent_check_text(const struct profile *profile)
{
    uint64_t limit = TEXT_BYTES_FOR_ANY_FILE;
    for (uint32_t string = 0; string < intern_count(&profile->strings); string++)
        limit += TEXT_REPEATS * text_bytes(profile, string);

    uint64_t bytes = 0;
    vector_for_each (frame, &profile->frames)
        bytes += frame_excess(profile, frame);
    vector_for_each (thread, &profile->threads)
        bytes +=
            excess(text_bytes(profile, thread->name) + text_bytes(profile, thread->process_name) +
                   text_bytes(profile, thread->cgroup) + text_bytes(profile, thread->container));
    if (bytes <= limit)
        return NULL;
    return error_new("its frames and threads repeat long names past the limit of %s",
                     text_size(limit).text);
}
