#include "symbol/namer.h"

#include "base/clock.h"
#include "object/debug/search.h"
#include "object/object_content.h"
#include "symbol/answer.h"
#include "symbol/native_source.h"

#define DEFAULT_KALLSYMS_PATH "/proc/kallsyms"

/* The frames of one source. While its job runs, `source` and `batch` are the worker's. */
struct lane {
    struct job job;
    struct namer *namer;
    enum frame_kind kind;
    uint32_t object;
    struct name_source *source;    /* NULL while the file is not known */
    const struct object *unhashed; /* the source's file, until the profile has its hash */
    struct name_batch waiting;
    struct name_batch batch;
    uint64_t started_ns;
    uint32_t idle_rests; /* calls of namer_rest() since its last batch */
    uint32_t warm_rests; /* and since its source was last told that it is cold */
    bool is_running;
    bool is_outdated; /* the running batch is for the profile before its compaction */
    bool is_dropped;
};

struct namer {
    struct namer_options options;
    struct table lanes; /* by frame kind and object */
    size_t frames_seen;
    size_t jobs_running;
    struct debug_search *search;
};

static void run_batch(struct job *job)
{
    struct lane *lane = (struct lane *)job;
    if (lane->unhashed)
        object_content_hash(lane->unhashed);
    lane->source->answer(lane->source, &lane->batch);
}

/* Starts the lane's next batch, or lets go of a dropped file that has none. */
static void advance(struct lane *lane)
{
    if (lane->is_running || !lane->source)
        return;

    if (lane->waiting.queries.count) {
        lane->batch = lane->waiting;
        lane->waiting = (struct name_batch){0};
        lane->is_running = true;
        lane->is_outdated = false;
        lane->idle_rests = 0;
        lane->started_ns = clock_now_ns();
        lane->namer->jobs_running++;
        pool_submit(lane->namer->options.pool, &lane->job);
    } else if (lane->is_dropped) {
        lane->source->free(lane->source);
        lane->source = NULL;
    }
}

static void finish_batch(struct job *job)
{
    struct lane *lane = (struct lane *)job;
    struct profile *profile = lane->namer->options.profile;
    if (lane->is_outdated)
        lane->batch.queries.count = 0;
    vector_for_each (query, &lane->batch.queries)
        answer_store(profile, &lane->batch, query);
    vector_deinit(&lane->batch.queries);
    vector_deinit(&lane->batch.names);

    if (lane->unhashed)
        profile_set_content_hash(
            profile, lane->object,
            profile_string(profile, object_content_hash(TAKE(lane->unhashed))));
    if (lane->kind == FRAME_NATIVE && lane->source->has_symbols &&
        !lane->namer->options.no_symbols && !profile->objects.items[lane->object].has_symbols)
        profile_mark_has_symbols(profile, lane->object);

    lane->is_running = false;
    lane->namer->jobs_running--;
    advance(lane);
}

static struct lane *lane_for(struct namer *namer, enum frame_kind kind, uint32_t object)
{
    struct lane *lane = table_get_pointer(&namer->lanes, table_key(kind, object));
    if (lane)
        return lane;

    lane = xmalloc(sizeof(*lane));
    *lane = (struct lane){
        .job = {.run = run_batch, .finish = finish_batch},
        .namer = namer,
        .kind = kind,
        .object = object,
    };
    table_set_pointer(&namer->lanes, table_key(kind, object), lane);
    return lane;
}

struct namer *namer_new(const struct namer_options *options)
{
    struct namer *namer = xcalloc(1, sizeof(*namer));
    namer->options = *options;
    namer->search = debug_search_new();

    const char *path = options->kallsyms_path ? options->kallsyms_path : DEFAULT_KALLSYMS_PATH;
    lane_for(namer, FRAME_KERNEL, 0)->source = options->kernel_names.find
                                                   ? kernel_source_from(options->kernel_names)
                                                   : kernel_source_new(path, options->warnings);
    return namer;
}

static void wait_for_jobs(struct namer *namer)
{
    if (namer->jobs_running)
        pool_wait(namer->options.pool);
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    wait_for_jobs(namer);

    table_for_each (entry, &namer->lanes) {
        struct lane *lane = entry->pointer;
        if (lane->source)
            lane->source->free(lane->source);
        vector_deinit(&lane->waiting.queries);
        free(lane);
    }
    table_deinit(&namer->lanes);
    debug_search_free(namer->search);
    free(namer);
}

void namer_add_object(struct namer *namer, uint32_t id, struct object *object)
{
    struct lane *lane = lane_for(namer, FRAME_NATIVE, id);
    lane->is_dropped = false;
    if (!lane->source) {
        lane->unhashed = *object->stamp ? object : NULL;
        lane->source = native_source_new(&(struct native_source_options){
            .object = object,
            .warnings = namer->options.warnings,
            .search = namer->search,
            .is_frugal = namer->options.is_frugal,
            .skips_packed_dwarf = namer->options.skips_packed_dwarf,
            .no_symbols = namer->options.no_symbols,
        });
    }
    advance(lane);
}

void namer_drop_object(struct namer *namer, uint32_t id)
{
    namer_update(namer);
    struct lane *lane = lane_for(namer, FRAME_NATIVE, id);
    lane->is_dropped = true;
    advance(lane);
}

void namer_update(struct namer *namer)
{
    const struct profile *profile = namer->options.profile;
    AUTO_VECTOR VECTOR(struct lane *) woken = {0};
    for (; namer->frames_seen < profile->frames.count; namer->frames_seen++) {
        const struct profile_frame *frame = &profile->frames.items[namer->frames_seen];
        bool has_object = frame->kind == FRAME_NATIVE;
        /* A named native frame was copied in, maybe without lines and inlined functions. */
        if (!has_object && (frame->name_count || frame->kind != FRAME_KERNEL))
            continue;

        struct lane *lane = lane_for(namer, frame->kind, has_object ? frame->object : 0);
        if (!lane->waiting.queries.count)
            vector_push(&woken, lane);
        vector_push(&lane->waiting.queries,
                    (struct name_query){.address = frame->address, .frame = namer->frames_seen});
    }

    vector_for_each (lane, &woken)
        advance(*lane);
}

void namer_hurry(struct namer *namer)
{
    pool_hurry(namer->options.pool, &lane_for(namer, FRAME_KERNEL, 0)->job);
}

bool namer_is_busy_with_kernel(const struct namer *namer)
{
    const struct lane *lane = table_get_pointer(&namer->lanes, table_key(FRAME_KERNEL, 0));
    return lane->is_running;
}

bool namer_is_busy(const struct namer *namer, uint64_t since_ns)
{
    table_for_each (entry, &namer->lanes) {
        const struct lane *lane = entry->pointer;
        if (lane->is_running && lane->started_ns > since_ns)
            return true;
    }
    return false;
}

void namer_rest(struct namer *namer, uint32_t patience)
{
    table_for_each (entry, &namer->lanes) {
        struct lane *lane = entry->pointer;
        if (!lane->source || !lane->source->rest || lane->is_running || lane->idle_rests > patience)
            continue;

        bool is_stale = ++lane->warm_rests >= patience * NAMER_PATIENCES_UNTIL_STALE;
        bool is_cold = lane->idle_rests++ == patience || is_stale;
        if (is_cold)
            lane->warm_rests = 0;
        lane->source->rest(lane->source, is_cold);
    }
}

void namer_compact(struct namer *namer, struct transfer *transfer)
{
    AUTO_TABLE struct table old = namer->lanes;
    namer->lanes = (struct table){0};
    namer->frames_seen = 0;
    table_for_each (entry, &old) {
        struct lane *lane = entry->pointer;
        vector_deinit(&lane->waiting.queries);
        if (!lane->source) {
            free(lane);
            continue;
        }
        lane->is_outdated = true;
        if (lane->kind == FRAME_NATIVE)
            lane->object = transfer_object(transfer, lane->object);
        table_set_pointer(&namer->lanes, table_key(lane->kind, lane->object), lane);
    }
    namer_update(namer);
}

void namer_finish(struct namer *namer)
{
    namer_update(namer);
    wait_for_jobs(namer);
}
