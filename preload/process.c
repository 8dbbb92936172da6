#include "preload/process.h"

#include <stdatomic.h>
#include <stddef.h>

#include "preload/board.h"
#include "preload/markers.h"

static atomic_uint known_facts;
static atomic_bool has_probes;
static bool is_left_out; /* a child, where children are not followed */
static uint64_t wrapped[PRELOAD_MAX_WRAPPED_FILES];

void process_want_probes(void)
{
    known_facts |= PRELOAD_NEEDS_PROBES;
}

bool process_wants_probes(void)
{
    return known_facts & PRELOAD_NEEDS_PROBES;
}

void process_add_wrapped(uintptr_t address)
{
    for (size_t i = 0; i < PRELOAD_MAX_WRAPPED_FILES; i++) {
        if (!wrapped[i]) {
            wrapped[i] = address;
            return;
        }
    }
    process_want_probes();
}

uint32_t process_ask(struct preload_slot *question)
{
    question->facts |= known_facts;
    for (size_t i = 0; i < PRELOAD_MAX_WRAPPED_FILES; i++)
        question->wrapped[i] = wrapped[i];
    return is_left_out ? 0 : board_ask(question);
}

void process_settle(enum preload_question question, uint32_t facts)
{
    uint32_t answer = process_ask(&(struct preload_slot){.question = question, .facts = facts});
    if (!answer) {
        known_facts |= PRELOAD_HAS_RUN_ON;
        return;
    }

    known_facts &= ~PRELOAD_HAS_RUN_ON;
    has_probes = answer & PRELOAD_HAS_PROBES;
    if (answer & PRELOAD_COUNT_NOTHING) {
        process_want_probes();
        settings.counting = PRELOAD_COUNTS_NOTHING;
    } else if (answer & PRELOAD_COUNT_ALL && settings.counting == PRELOAD_COUNTS_SAMPLES) {
        settings.counting = PRELOAD_COUNTS_ALL;
    }
}

void process_settle_child(enum preload_question question)
{
    if (question == PRELOAD_VFORKED) {
        if (has_probes && settings.follows_children)
            process_ask(&(struct preload_slot){.question = question});
    } else if (!settings.follows_children) {
        is_left_out = true;
        settings.counting = PRELOAD_COUNTS_NOTHING;
    } else if (has_probes) {
        known_facts &= ~PRELOAD_HAS_RUN_ON;
        process_settle(question, 0);
    }
}
