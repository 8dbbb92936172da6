#include "profile/import/pprof_types.h"

#include "base/protobuf.h"
#include "base/text.h"
#include "profile/heap.h"

#define TIME_METRIC "nanoseconds"

static const struct {
    const char *name;
    const char *metric;
} heap_types[] = {
    {"alloc_objects", HEAP_ALLOC_COUNT}, {"alloc_space", HEAP_ALLOC_BYTES},
    {"inuse_objects", HEAP_LIVE_COUNT},  {"inuse_space", HEAP_LIVE_BYTES},
    {"peak_space", HEAP_PEAK_BYTES},
};

static const struct {
    const char *unit;
    const char *short_unit;
    uint64_t ns;
} time_units[] = {
    {"nanoseconds", "ns", 1},
    {"microseconds", "us", 1000},
    {"milliseconds", "ms", 1000000},
    {"seconds", "s", 1000000000},
};

static struct error *read_type(const struct pprof_tables *tables, struct bytes message,
                               struct pprof_type *type)
{
    struct pprof_numbers numbers;
    uint32_t name;
    uint32_t unit;
    TRY(pprof_numbers(message, &numbers));
    TRY(pprof_string(tables, numbers.of[VALUE_TYPE_TYPE], &name));
    TRY(pprof_string(tables, numbers.of[VALUE_TYPE_UNIT], &unit));
    *type = (struct pprof_type){.name = name ? profile_text(tables->profile, name) : "samples",
                                .unit = unit ? profile_text(tables->profile, unit) : "count",
                                .factor = 1};
    type->is_count = !strcmp(type->unit, "count");

    for (size_t i = 0; i < ARRAY_SIZE(time_units); i++) {
        if (!strcasecmp(type->unit, time_units[i].unit) ||
            !strcmp(type->unit, time_units[i].short_unit)) {
            type->unit = TIME_METRIC;
            type->factor = time_units[i].ns;
        }
    }
    return NULL;
}

static const char *heap_metric(const struct pprof_type *type)
{
    for (size_t i = 0; i < ARRAY_SIZE(heap_types); i++) {
        if (!strcmp(type->name, heap_types[i].name) &&
            (type->is_count || !strcmp(type->unit, "bytes")))
            return heap_types[i].metric;
    }
    return NULL;
}

static const char *event_of(const struct pprof_types *types, const char *period)
{
    for (const struct pprof_type *type = types->items; type < types->items + types->count; type++) {
        if (!strcmp(type->unit, TIME_METRIC))
            return strcmp(type->name, "off_cpu") ? type->name : "offcpu";
        if (heap_metric(type))
            return HEAP_EVENT;
    }
    return period ?: "pprof";
}

static bool is_taken(const struct pprof_types *types, uint32_t metric)
{
    for (size_t i = 0; i < types->count; i++) {
        if (types->items[i].metric == metric)
            return true;
    }
    return false;
}

static uint32_t metric_of(struct profile *profile, const struct pprof_types *types,
                          const struct pprof_type *type)
{
    AUTO_BUFFER struct buffer metric = {0};
    if (heap_metric(type))
        buffer_text(&metric, heap_metric(type));
    else if (!strcmp(type->unit, TIME_METRIC) &&
             !is_taken(types, profile_string(profile, TIME_METRIC)))
        buffer_text(&metric, TIME_METRIC);
    else if (!strcmp(type->unit, "count"))
        buffer_text(&metric, type->name);
    else
        buffer_format(&metric, "%s_%s", type->name, type->unit);

    if (is_taken(types, profile_string(profile, buffer_string(&metric))))
        buffer_format(&metric, "_%td", type - types->items + 1);
    return profile_string(profile, buffer_string(&metric));
}

/* A count shares its series with the value that follows it, as samples do with their time. */
static void add_series(struct profile *profile, struct pprof_types *types, const char *event,
                       const struct pprof_type *preferred)
{
    for (struct pprof_type *type = types->items; type < types->items + types->count; type++) {
        bool follows_count = type > types->items && type[-1].is_count;
        if (follows_count && type->is_count && !strcmp(type[-1].name, "samples") &&
            !strcmp(type->name, event)) {
            type->is_count = false;
            type->name = "events";
        }
        if (type->is_count || !follows_count)
            vector_push(&profile->series,
                        (struct profile_series){.event = profile_string(profile, event)});

        type->metric = metric_of(profile, types, type);
        type->series = profile->series.count - 1;
        struct profile_series *series = &profile->series.items[type->series];
        *(type->is_count ? &series->count_metric : &series->value_metric) = type->metric;
        if (type == preferred)
            series->default_metric = type->metric;
    }
}

/*
 * Go's heap profile of an interval has what was allocated in it, and the change in live memory,
 * which may be negative. Any other type with such values marks a comparison, and is refused later.
 */
static void drop_negative_levels(struct profile *profile, struct pprof_types *types,
                                 uint64_t negative_columns)
{
    struct pprof_types kept = {.column_count = types->count};
    AUTO_BUFFER struct buffer dropped = {0};
    for (size_t i = 0; i < types->count; i++) {
        struct pprof_type *type = &types->items[i];
        type->column = i;
        if ((negative_columns >> i & 1) && text_has_prefix(type->name, "inuse_") &&
            heap_metric(type))
            buffer_format(&dropped, "%s%s", dropped.size ? " and " : "", heap_metric(type));
        else
            kept.items[kept.count++] = *type;
    }
    types->column_count = types->count;
    if (!dropped.size || !kept.count)
        return;

    *types = kept;
    AUTO_FREE char *warning = xformat("left out %s: the values are changes, and some are negative",
                                      buffer_string(&dropped));
    vector_push(&profile->warnings, profile_string(profile, warning));
}

struct error *pprof_types_load(struct pprof_types *types, const struct pprof_tables *tables,
                               struct bytes message, uint64_t negative_columns)
{
    struct pprof_type period = {0};
    uint32_t preferred_name = 0;
    struct cursor cursor = cursor_over(message);
    for (struct protobuf_field field; protobuf_next(&cursor, &field);) {
        if (field.number == PROFILE_SAMPLE_TYPE && types->count == PPROF_MAX_TYPES)
            return error_new("it has more sample types than the limit of %d", PPROF_MAX_TYPES);
        if (field.number == PROFILE_SAMPLE_TYPE)
            TRY(read_type(tables, field.bytes, &types->items[types->count++]));
        else if (field.number == PROFILE_PERIOD_TYPE && field.bytes.size)
            TRY(read_type(tables, field.bytes, &period));
        else if (field.number == PROFILE_DEFAULT_SAMPLE_TYPE)
            TRY(pprof_string(tables, field.value, &preferred_name));
    }
    if (!types->count)
        return error_new("it is pprof, but has no sample type");
    drop_negative_levels(tables->profile, types, negative_columns);

    const struct pprof_type *preferred = &types->items[types->count - 1];
    for (size_t i = types->count; i--;) {
        if (!strcmp(types->items[i].name, profile_text(tables->profile, preferred_name)))
            preferred = &types->items[i];
    }
    add_series(tables->profile, types, event_of(types, period.name), preferred);
    return NULL;
}
