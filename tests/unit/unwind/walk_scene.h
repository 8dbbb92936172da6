/* Hand-made stacks and rules, and the walk over them. */
#pragma once

#include "tests/unit/unit.h"
#include "unwind/walk.h"

enum {
    STACK = 0x7000,
    WORDS = 96,
    FUNCTIONS = 8,
    ROOT = 0x710
};

#define WORD(index) (STACK + 8 * (index))
#define SIGNAL_WORD(first, name) ((first) + UNWIND_SIGNAL_##name##_AT / 8)
#define RULE(name, ...)                    \
    {                                      \
        .kind = UNWIND_##name, __VA_ARGS__ \
    }

/* Function n has the addresses from n * 0x100 on. The last one is the root. */
struct scene {
    union unwind_rule rules[FUNCTIONS];
    enum unwind_stop doubts[FUNCTIONS];
    const struct unwind_row *rows[FUNCTIONS];
    uint64_t words[WORDS];
    uint64_t pc;
    uint64_t fp;
    uint64_t lr;
    uint16_t vector_granules;
    struct unwind_stack stack;
};

static enum unwind_stop scene_rule(void *context, const struct unwind_state *state,
                                   union unwind_rule *rule)
{
    const struct scene *scene = context;
    uint64_t index = unwind_lookup_address(state) >> 8;
    if (index >= FUNCTIONS)
        return UNWIND_UNKNOWN_MAPPING;
    *rule = index == ROOT >> 8 ? (union unwind_rule)RULE(ROOT) : scene->rules[index];
    return scene->doubts[index];
}

static bool scene_row(void *context, uint64_t address, struct unwind_row *row)
{
    const struct unwind_row *found = ((struct scene *)context)->rows[address >> 8];
    if (found)
        *row = *found;
    return found;
}

static enum unwind_stop replay(struct scene *scene)
{
    struct unwind_region region = {STACK, (const uint8_t *)scene->words, sizeof(scene->words)};
    struct unwind_state state = {.pc = scene->pc, .sp = STACK, .fp = scene->fp};
#if UNWIND_HAS_LINK_REGISTER
    state.lr = scene->lr;
#endif
    struct unwind_registers registers = unwind_registers_of(&state);
    registers.vector_granules = scene->vector_granules;
    return unwind_walk(&registers, &(struct unwind_memory){.regions = &region, .region_count = 1},
                       &(struct unwind_code){scene, scene_rule, scene_row, NULL}, &scene->stack);
}

#define assert_walk(scene, stop, ...)                                         \
    do {                                                                      \
        const uint64_t frames[] = {__VA_ARGS__};                              \
        (scene).stack.count = 0;                                              \
        assert_int_equal(replay(&(scene)), UNWIND_##stop);                    \
        assert_int_equal((scene).stack.count, ARRAY_SIZE(frames));            \
        assert_memory_equal((scene).stack.addresses, frames, sizeof(frames)); \
    } while (0)
