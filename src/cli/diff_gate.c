#include "cli/diff_gate.h"

#include "analysis/diff/functions.h"
#include "cli/messages.h"

/* So that growth by exactly the limit passes, however it was rounded. */
#define ROUNDING 1e-9

enum {
    MAX_CULPRITS = 10
};

struct gate {
    const struct diff *diff;
    double limit; /* in the unit of a change */
    size_t culprits;
    size_t doubts; /* growth above the limit that may be noise */
};

static bool is_above(const struct gate *gate, struct diff_change change)
{
    return change.amount > gate->limit * (1 + ROUNDING);
}

/* Returns whether it is a regression. */
static bool judge(struct gate *gate, const char *name, const char *part,
                  const uint64_t amounts[DIFF_SIDES])
{
    const struct diff *diff = gate->diff;
    struct diff_change change = diff_change_of(diff, amounts);
    if (!is_above(gate, change))
        return false;
    gate->doubts += change.is_noise;
    if (change.is_noise)
        return false;

    if (++gate->culprits <= MAX_CULPRITS)
        message_note("regression: %s: %s %s → %s (%s%s)", name, part,
                     diff_measure_text(diff, DIFF_BEFORE, amounts[DIFF_BEFORE]).text,
                     diff_measure_text(diff, DIFF_AFTER, amounts[DIFF_AFTER]).text,
                     diff_change_text(diff, change).text, diff->absolute ? "" : " points");
    return true;
}

static void judge_all(struct gate *gate)
{
    judge(gate, "the whole profile", "total", gate->diff->amounts.items[0].total);
    AUTO_DIFF_FUNCTIONS struct diff_functions functions;
    diff_functions_init(&functions, gate->diff);
    vector_for_each (function, &functions.list) {
        if (!judge(gate, function->label.text, "self", function->amounts.self))
            judge(gate, function->label.text, "total", function->amounts.total);
    }
}

struct error *diff_gate(const struct diff *diff, double limit_percent, int *status)
{
    for (int side = 0; side < DIFF_SIDES; side++) {
        /* A heap in which everything was freed is a result; the lack of samples is none. */
        const struct selection *selection = diff->selections[side];
        if (!selection->total && !(selection->is_heap && selection->samples))
            return error_new("--fail-above cannot judge: %s is empty", diff->names[side]);
    }

    double whole = diff->absolute ? diff->sides[DIFF_BEFORE].total : 1;
    struct gate gate = {.diff = diff, .limit = whole * limit_percent / 100};
    judge_all(&gate);

    const char *unit = diff->absolute ? "% of the earlier total" : " percentage points";
    if (gate.culprits > MAX_CULPRITS)
        message_note("and %zu more", gate.culprits - MAX_CULPRITS);
    if (gate.culprits) {
        message_note("failed: growth of more than %g%s", limit_percent, unit);
        *status = STATUS_REGRESSION;
    } else if (gate.doubts) {
        message_warning("passed, but growth of more than %g%s was put down to sampling noise; "
                        "record for longer to be sure",
                        limit_percent, unit);
    } else {
        message_note("passed: nothing grew by more than %g%s", limit_percent, unit);
    }
    return NULL;
}
