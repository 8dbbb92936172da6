#include "object/probe/site.h"
#include "tests/unit/code_image.h"

enum {
    RETURN_BYTES = UNWIND_HAS_LINK_REGISTER ? 4 : 1
};

static const struct probe_needs like_malloc = {.arguments = 1};
static const struct probe_needs like_free = {.arguments = 1, .may_move_sp = true};

static struct probe_site slide(struct bytes code, struct probe_needs needs)
{
    AUTO_OBJECT struct object *object = code_image(code, false);
    AUTO_PROBE_FILE struct probe_file file = {.object = object};
    return probe_site_slide(&file, (struct probe_function){CODE_AT, code.size}, needs);
}

#define assert_slides(code, needs, distance, name)           \
    do {                                                     \
        struct probe_site site_ = slide(code, needs);        \
        assert_int_equal(site_.address - CODE_AT, distance); \
        assert_string_equal(site_.instruction ?: "", name);  \
    } while (0)

#define assert_stays(code, needs, why)                  \
    do {                                                \
        struct probe_site site_ = slide(code, needs);   \
        assert_int_equal(site_.address, CODE_AT);       \
        assert_string_equal(site_.obstacle ?: "", why); \
    } while (0)

static bool is_last_return(void *code, struct probe_callee callee)
{
    return callee.address == CODE_AT + ((struct bytes *)code)->size - RETURN_BYTES;
}

static bool forwards_to_last_return(struct bytes code, bool ignores_null)
{
    AUTO_OBJECT struct object *object = code_image(code, false);
    AUTO_PROBE_FILE struct probe_file file = {.object = object};
    return probe_site_forwards(&file, (struct probe_function){CODE_AT, code.size - RETURN_BYTES},
                               &(struct probe_forwarding){is_last_return, &code, ignores_null});
}

static struct error *resolve(struct bytes code, uint64_t address, probe_function_list *functions)
{
    AUTO_OBJECT struct object *object = code_image(code, false);
    AUTO_PROBE_FILE struct probe_file file = {.object = object};
    struct probe_symbol symbol = {.address = address, .is_ifunc = true};
    return probe_site_functions(&file, &symbol, functions);
}

#ifdef __aarch64__
#include "tests/unit/capture/probe_site_aarch64.h"
#else
#include "tests/unit/capture/probe_site_x86_64.h"
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_probe_slides_to_the_first_emulated_instruction),
        cmocka_unit_test(test_only_a_free_slides_past_a_move_of_sp),
        cmocka_unit_test(test_probe_stays_before_side_effects),
        cmocka_unit_test(test_argument_is_read_from_a_whole_copy_or_not_at_all),
        cmocka_unit_test(test_probe_stays_out_of_loops),
        cmocka_unit_test(test_exits_follow_tail_jumps_short_of_other_probed_functions),
        cmocka_unit_test(test_wrapper_forwards_on_every_path),
        cmocka_unit_test(test_ifunc_gives_every_implementation),
        cmocka_unit_test(test_symbol_that_cannot_be_placed_says_why),
#ifndef __aarch64__
        cmocka_unit_test(test_exit_moves_to_the_jumps_that_lead_there),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
