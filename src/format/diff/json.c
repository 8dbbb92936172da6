/* The table, whole and unrounded, for scripts. */
#include <jansson.h>
#include <math.h>

#include "analysis/diff/functions.h"
#include "format/diff/formats.h"
#include "format/json_value.h"

enum {
    JSON_FORMAT_VERSION = 1,
    DIGITS = 15,
};

static json_t *checked(json_t *value)
{
    if (!value)
        memory_exhausted();
    return value;
}

static json_t *side_of(const struct diff *diff, enum diff_moment side)
{
    const struct selection *selection = diff->selections[side];
    double effective = diff->sides[side].effective_samples;
    return json_pack(
        "{so so so so so so}", "file", json_value_exact(diff->names[side]), "event",
        json_value_exact(selection->event), "metric", json_value_exact(selection->metric), "total",
        json_value_number(selection->total), "samples", json_value_number(selection->samples),
        "effective_samples", isinf(effective) ? json_null() : json_real(effective));
}

static json_t *figures_of(const struct diff *diff, const uint64_t amounts[DIFF_SIDES],
                          struct diff_change change)
{
    return json_pack("{so so sf sb}", "before", json_value_number(amounts[DIFF_BEFORE]), "after",
                     json_value_number(amounts[DIFF_AFTER]), "change",
                     change.amount * (diff->absolute ? 1 : 100), "noise", change.is_noise);
}

static json_t *function_of(const struct diff *diff, const struct diff_function *function)
{
    const char *presence = diff_presence(&function->amounts);
    return json_pack("{so ss ss so so}", "name", json_value_exact(function->label.text), "kind",
                     label_kind_name(function->label.kind), "presence",
                     *presence ? presence : "both", "self",
                     figures_of(diff, function->amounts.self, function->self), "total",
                     figures_of(diff, function->amounts.total, function->total));
}

static int put_text(const char *text, size_t size, void *context)
{
    struct sink *sink = context;
    buffer_append(&sink->text, text, size);
    sink_drain(sink);
    return 0;
}

void diff_write_json(struct sink *sink, const struct diff *diff,
                     const struct format_options *options)
{
    (void)options;
    AUTO_DIFF_FUNCTIONS struct diff_functions functions;
    diff_functions_init(&functions, diff);
    json_t *list = checked(json_array());
    vector_for_each (function, &functions.list) {
        if (json_array_append_new(list, function_of(diff, function)))
            memory_exhausted();
    }

    json_t *root =
        checked(json_pack("{si sb so so so}", "format_version", JSON_FORMAT_VERSION, "absolute",
                          diff->absolute, "before", side_of(diff, DIFF_BEFORE), "after",
                          side_of(diff, DIFF_AFTER), "functions", list));
    if (json_dump_callback(root, put_text, sink, JSON_INDENT(2) | JSON_REAL_PRECISION(DIGITS)))
        memory_exhausted();
    buffer_u8(&sink->text, '\n');
    json_decref(root);
}
