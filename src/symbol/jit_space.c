#include "symbol/jit_space.h"

#include "base/clock.h"

/* Code described this long after it ran may be a successor of what ran. */
#define LATE_NS NS_PER_SECOND

enum {
    MIN_PRUNED_BYTES = 256 << 10,
    OWN_REFERENCES = 2, /* to the files: the process's and the space's */
};

/* What tells one occupant of an address from the next. */
struct occupant {
    const char *name;
    const char *rival_name;
    uint64_t start;
};

/* One frame, and the span in which it was sampled. */
struct jit_sighting {
    uint32_t frame;
    uint32_t generation;
    uint64_t first_ns;
    uint64_t last_ns;
    struct occupant occupant;
    size_t checked_version; /* `occupant` holds until more code is known than this; or SIZE_MAX */
};

struct jit_space *jit_space_new(struct jit_files *files, struct jit_space *parent)
{
    struct jit_space *space = xcalloc(1, sizeof(*space));
    space->files = jit_files_retain(files);
    space->parent = parent;
    jit_feed_start(&space->map, files, xformat("/tmp/perf-%d.map", files->inner_pid), false);
    return space;
}

static void forget_sightings(struct jit_space *space)
{
    vector_deinit(&space->sightings);
    vector_deinit(&space->objects);
    table_deinit(&space->latest);
    space->named_count = 0;
}

static size_t bytes_of(const struct jit_space *space)
{
    return jit_index_bytes(&space->map.index) + jit_index_bytes(&space->dump.index);
}

bool jit_space_is_bloated(const struct jit_space *space)
{
    return bytes_of(space) > MAX(MIN_PRUNED_BYTES, 2 * space->pruned_bytes);
}

void jit_space_forget_frames(struct jit_space *space)
{
    forget_sightings(space);
    if (!jit_space_is_bloated(space))
        return;

    /* A child runs the code of the moment of its fork, however long ago that was. */
    uint64_t time_ns = space->alone_ns - MIN(space->alone_ns, LATE_NS);
    jit_index_prune(&space->map.index, time_ns);
    jit_index_prune(&space->dump.index, time_ns);
    space->pruned_bytes = bytes_of(space);
}

void jit_space_free(struct jit_space *space)
{
    jit_feed_deinit(&space->map);
    jit_feed_deinit(&space->dump);
    jit_files_release(&space->files);
    forget_sightings(space);
    free(space);
}

bool jit_space_read(struct jit_space *space)
{
    bool is_behind = false;
    for (; space; space = space->parent) {
        if (space->files->dump_path && !space->dump.path)
            jit_feed_start(&space->dump, space->files, xstrdup(space->files->dump_path), true);
        jit_feed_read(&space->map);
        jit_feed_read(&space->dump);
        space->read_ns = clock_now_ns();
        is_behind |= space->map.is_behind || space->dump.is_behind;
    }
    return is_behind;
}

static size_t version_of(const struct jit_space *space)
{
    size_t version = 0;
    for (; space; space = space->parent)
        version += space->map.index.codes.count + space->dump.index.codes.count;
    return version;
}

/* The dump comes before the map, for its times and lines, and a process before its ancestors. */
static struct jit_match find(const struct jit_space *space, uint64_t address, uint64_t time_ns)
{
    struct jit_match later = {0};
    for (; space; space = space->parent) {
        const struct jit_index *indexes[] = {&space->dump.index, &space->map.index};
        for (size_t i = 0; i < ARRAY_SIZE(indexes); i++) {
            struct jit_match match = jit_index_find(indexes[i], address, time_ns);
            if (match.code && !match.is_later)
                return match;
            if (!later.code)
                later = match;
        }
        time_ns = MIN(time_ns, space->files->fork_ns);
    }
    return later;
}

static struct occupant occupant_at(const struct jit_space *space, uint64_t address,
                                   uint64_t time_ns)
{
    struct jit_match match = find(space, address, time_ns);
    if (!match.code)
        return (struct occupant){0};
    return (struct occupant){match.code->name, match.rival ? match.rival->name : NULL,
                             match.code->start};
}

static struct jit_sighting *add_sighting(struct jit_space *space, struct profile *profile,
                                         uint32_t *object_count, uint64_t address,
                                         struct jit_sighting sighting)
{
    if (sighting.generation == space->objects.count)
        vector_push(&space->objects, ++*object_count);
    sighting.frame =
        profile_frame(profile, FRAME_JIT, space->objects.items[sighting.generation], address);
    vector_push(&space->sightings, sighting);
    table_set(&space->latest, address, space->sightings.count);
    return &space->sightings.items[space->sightings.count - 1];
}

uint32_t jit_space_frame(struct jit_space *space, struct profile *profile, uint32_t *object_count,
                         uint64_t address, uint64_t time_ns)
{
    /* Samples come in batches, so this is one look at the files for each batch. */
    if (time_ns > space->read_ns)
        jit_space_read(space);
    if (space->files->references == OWN_REFERENCES)
        space->alone_ns = time_ns;

    size_t known = table_get(&space->latest, address);
    struct jit_sighting *sighting = known ? &space->sightings.items[known - 1] : NULL;
    size_t version = version_of(space);
    if (!sighting || sighting->checked_version != version) {
        struct occupant occupant = occupant_at(space, address, time_ns);
        if (!sighting || memcmp(&occupant, &sighting->occupant, sizeof(occupant)) != 0)
            sighting = add_sighting(space, profile, object_count, address,
                                    (struct jit_sighting){
                                        .generation = sighting ? sighting->generation + 1 : 0,
                                        .first_ns = time_ns,
                                        .occupant = occupant,
                                    });
        bool is_past_all = time_ns >= MAX(space->map.index.latest_ns, space->dump.index.latest_ns);
        sighting->checked_version = is_past_all ? version : SIZE_MAX;
    }

    sighting->first_ns = MIN(sighting->first_ns, time_ns);
    sighting->last_ns = MAX(sighting->last_ns, time_ns);
    return sighting->frame;
}

/* Every renaming is written to the recording, so an equal name is left alone. */
static void set_name(struct profile *profile, uint32_t id, uint32_t function_offset,
                     struct profile_name name)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    if (!frame->name_count ||
        memcmp(&profile->names.items[frame->first_name], &name, sizeof(name)) != 0)
        profile_name_frame(profile, id, function_offset, &name, 1);
}

static void name_sighting(const struct jit_space *space, struct profile *profile,
                          const struct jit_sighting *sighting, struct jit_outcome *outcome)
{
    uint64_t address = profile->frames.items[sighting->frame].address;
    struct jit_match match = find(space, address, sighting->last_ns);
    if (!match.code)
        return;
    struct jit_match first = find(space, address, sighting->first_ns);
    if (first.is_later && first.code &&
        first.code->arrival.earliest_ns > sighting->first_ns + LATE_NS)
        outcome->has_late_names = true;

    const struct jit_code *rival = first.rival ? first.rival : first.code;
    if (!rival || !strcmp(rival->name, match.code->name))
        rival = match.rival;
    if (rival) {
        AUTO_FREE char *both = xformat("%s [or] %s", rival->name, match.code->name);
        set_name(profile, sighting->frame, 0,
                 (struct profile_name){.function = profile_string(profile, both)});
        outcome->has_doubts = true;
        return;
    }

    const struct jit_line *line = jit_match_line(&match, address);
    set_name(profile, sighting->frame, address - match.code->start,
             (struct profile_name){
                 .function = profile_string(profile, match.code->name),
                 .file = line && line->file ? profile_string(profile, line->file) : 0,
                 .line = line ? line->line : 0,
             });
}

void jit_space_name(struct jit_space *space, struct profile *profile, bool revise)
{
    if (revise && space->named_version != version_of(space)) {
        space->named_version = version_of(space);
        space->named_count = 0;
    }
    struct jit_outcome unused = {0};
    for (; space->named_count < space->sightings.count; space->named_count++)
        name_sighting(space, profile, &space->sightings.items[space->named_count], &unused);
}

struct jit_outcome jit_space_finish(struct jit_space *space, struct profile *profile)
{
    struct jit_outcome outcome = {
        .lacks_files = space->sightings.count && !version_of(space) && !space->map.problem &&
                       !space->dump.problem,
    };
    vector_for_each (sighting, &space->sightings)
        name_sighting(space, profile, sighting, &outcome);
    return outcome;
}
