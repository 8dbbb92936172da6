/* Whatever the memory, the rules and the CFI hold, a walk stays in bounds and says why it ended. */
#include <dwarf.h>
#include <sys/mman.h>

#include "base/buffer.h"
#include "object/unwind_table.h"
#include "tests/unit/code_image.h"
#include "tests/unit/property.h"
#include "unwind/walk.h"

enum {
    ROUNDS = 400,
    WALKS_PER_ROUND = 25,
    STACK = 0x7000,
    WORD_BYTES = 8,
    STACK_WORDS = 128,
    FUNCTIONS = 8,
    FUNCTION_BYTES = 16,
    TEXT = CODE_AT - FUNCTIONS * FUNCTION_BYTES - 0x40,
    MAX_INSTRUCTIONS = 6,
    MAX_OPERATIONS = 4,
    GUARDED_BYTES = 1 << 16, /* a multiple of any page size */
    MIN_DEPTH_REACHED = 5,
};

/* The code comes from `table` if there is one, and otherwise from `rules`. */
struct world {
    uint64_t seed;
    uint8_t *readable; /* GUARDED_BYTES, between pages that are not */
    struct unwind_table *table;
    union unwind_rule rules[FUNCTIONS];
    enum unwind_stop doubts[FUNCTIONS];

    struct unwind_stack stack;
    size_t stop_counts[UNWIND_STOP_COUNT];
    size_t deepest;
};

static uint64_t below(struct world *world, uint64_t limit)
{
    return random_below(&world->seed, limit);
}

static uint64_t code_address(struct world *world)
{
    return TEXT + below(world, (uint64_t)FUNCTIONS * FUNCTION_BYTES);
}

static uint64_t stack_address(struct world *world)
{
    return STACK + below(world, STACK_WORDS + 1) * WORD_BYTES;
}

/* Mostly something that a walk can follow. */
static uint64_t any_word(struct world *world)
{
    uint64_t kind = below(world, 8);
    if (!kind)
        return random_bits(&world->seed, 64) - 1;
    return kind < 3 ? stack_address(world) : code_address(world);
}

static enum unwind_stop find_rule(void *context, const struct unwind_state *state,
                                  union unwind_rule *rule)
{
    struct world *world = context;
    uint64_t address = unwind_lookup_address(state);
    uint64_t function = (address - TEXT) / FUNCTION_BYTES;
    if (function >= FUNCTIONS)
        return UNWIND_UNKNOWN_MAPPING;

    *rule = world->table ? unwind_table_rule(world->table, address, state->after_call, &(bool){0})
                         : world->rules[function];
    return world->doubts[function];
}

static bool find_row(void *context, uint64_t address, struct unwind_row *row)
{
    struct world *world = context;
    return world->table && unwind_table_row(world->table, address, row);
}

static void walk(struct world *world)
{
    /* A read just before the copy of the stack, or else just after it, is a fault. */
    uint64_t words[STACK_WORDS];
    size_t size = below(world, 4) ? sizeof(words) : below(world, sizeof(words));
    uint8_t *copy = world->readable + (below(world, 2) ? GUARDED_BYTES - size : 0);
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = any_word(world);
    memcpy(copy, words, size);

    struct unwind_registers registers = unwind_registers_of(&(struct unwind_state){0});
    registers.known |= random_next(&world->seed);
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers.values[i] = any_word(world);
    registers.values[UNWIND_REGISTER_SP] = below(world, 4) ? STACK : any_word(world);

    world->stack.count = 0;
    struct unwind_memory memory = {.regions = &(struct unwind_region){STACK, copy, size},
                                   .region_count = 1};
    struct unwind_code code = {.context = world, .find_rule = find_rule, .find_row = find_row};
    enum unwind_stop stop = unwind_walk(&registers, &memory, &code, &world->stack);

    assert_in_range(stop, UNWIND_COMPLETE, UNWIND_NEEDS_USER_SPACE - 1);
    assert_string_not_equal(unwind_stop_name(stop), "unknown");
    assert_in_range(world->stack.count, 1, UNWIND_MAX_FRAMES);
    for (size_t i = 1; i < world->stack.count; i++)
        assert_in_range(world->stack.addresses[i], TEXT, TEXT + FUNCTIONS * FUNCTION_BYTES);
    world->stop_counts[stop]++;
    world->deepest = MAX(world->deepest, world->stack.count);
}

static void invent_rules(struct world *world)
{
    for (size_t i = 0; i < FUNCTIONS; i++) {
        union unwind_rule *rule = &world->rules[i];
        rule->bits = random_next(&world->seed);
        if (below(world, 4)) {
            rule->cfa_offset = ((int32_t)below(world, 8) - 1) * WORD_BYTES;
            rule->slot = (int16_t)-below(world, 3);
            rule->extra = below(world, 2);
            rule->kind = below(world, 2) ? UNWIND_SP : below(world, UNWIND_DEAD_END + 1);
        }
        world->doubts[i] = below(world, 16) ? UNWIND_CONTINUE : UNWIND_UNREADABLE_FILE;
    }
}

static uint8_t any_register(struct world *world)
{
    static const uint8_t special[] = {UNWIND_REGISTER_SP, UNWIND_REGISTER_FP, UNWIND_REGISTER_PC};
    return below(world, 2) ? special[below(world, ARRAY_SIZE(special))]
                           : below(world, UNWIND_REGISTER_COUNT + 2);
}

static void put_expression(struct world *world, struct buffer *out)
{
    size_t size_at = out->size;
    buffer_append(out, (uint8_t[]){0, DW_OP_bregx, any_register(world), WORD_BYTES}, 4);
    for (uint64_t left = below(world, MAX_OPERATIONS); left; left--)
        buffer_u8(out, below(world, 4) ? below(world, DW_OP_lit8) : random_next(&world->seed));
    out->data[size_at] = out->size - size_at - 1;
}

static void put_instruction(struct world *world, struct buffer *out)
{
    uint8_t opcode = below(world, DW_CFA_val_expression + 1);
    if (!below(world, 3))
        opcode = below(world, 4) ? DW_CFA_advance_loc | below(world, 4) : random_next(&world->seed);
    buffer_u8(out, opcode);
    if (opcode >= DW_CFA_advance_loc)
        return;

    /* An operand that the instruction does not take is read as another instruction. */
    if (opcode != DW_CFA_def_cfa_expression)
        buffer_u8(out, any_register(world));
    if (opcode == DW_CFA_def_cfa_expression || opcode == DW_CFA_expression ||
        opcode == DW_CFA_val_expression)
        put_expression(world, out);
    else
        buffer_uleb(out, below(world, 8) ? below(world, 4) : random_bits(&world->seed, 64));
}

static void put_entry(struct world *world, struct buffer *out, struct bytes start,
                      uint64_t instruction_count)
{
    size_t length_at = out->size;
    buffer_append(out, &(uint32_t){0}, sizeof(uint32_t));
    buffer_append(out, start.data, start.size);
    while (instruction_count--)
        put_instruction(world, out);
    uint32_t length = out->size - length_at - sizeof(length);
    memcpy(out->data + length_at, &length, sizeof(length));
}

/* An .eh_frame_hdr without a table, a CIE for frames of two words, and an FDE for each function. */
static void invent_cfi(struct world *world)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_append(&out, (uint8_t[]){1, DW_EH_PE_udata4, DW_EH_PE_omit, DW_EH_PE_omit}, 4);
    buffer_append(&out, &(uint32_t){CODE_AT + 2 * sizeof(uint32_t)}, sizeof(uint32_t));

    size_t cie_at = out.size;
    uint8_t returns_by = UNWIND_REGISTER_PC - (UNWIND_HAS_LINK_REGISTER ? 2 : 0);
    put_entry(world, &out,
              BYTES(0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, returns_by, 1, DW_EH_PE_udata4,
                    DW_CFA_def_cfa, UNWIND_REGISTER_SP, 2 * WORD_BYTES, DW_CFA_offset | returns_by,
                    1),
              0);
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        uint32_t start[] = {out.size + sizeof(uint32_t) - cie_at, TEXT + i * FUNCTION_BYTES,
                            FUNCTION_BYTES, 0};
        put_entry(world, &out, (struct bytes){(const uint8_t *)start, sizeof(start)},
                  below(world, MAX_INSTRUCTIONS));
    }

    AUTO_OBJECT struct object *object = code_image(buffer_bytes(&out), true);
    if (world->table)
        unwind_table_free(world->table);
    world->table = unwind_table_new(object);
}

static void assert_walks_end(void (*invent)(struct world *))
{
    uint8_t *pages =
        mmap(NULL, (size_t)3 * GUARDED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    AUTO_FREE struct world *world = xcalloc(1, sizeof(*world));
    world->seed = property_seed();
    world->readable = pages + GUARDED_BYTES;
    assert_int_equal(mprotect(world->readable, GUARDED_BYTES, PROT_READ | PROT_WRITE), 0);

    for (int round = 0; round < ROUNDS; round++) {
        invent(world);
        for (int i = 0; i < WALKS_PER_ROUND; i++)
            walk(world);
    }

    /* Otherwise the walks would all end at their first step, and prove little. */
    assert_in_range(world->deepest, MIN_DEPTH_REACHED, UNWIND_MAX_FRAMES);
    assert_true(world->stop_counts[UNWIND_COMPLETE] && world->stop_counts[UNWIND_BAD_UNWIND_INFO] &&
                world->stop_counts[UNWIND_STACK_COPY_ENDED]);
    if (world->table)
        unwind_table_free(world->table);
    munmap(pages, (size_t)3 * GUARDED_BYTES);
}

TEST(test_random_rules)
{
    assert_walks_end(invent_rules);
}

TEST(test_random_call_frame_information)
{
    assert_walks_end(invent_cfi);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_rules),
        cmocka_unit_test(test_random_call_frame_information),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
