/* Rules read from machine code. */
#include <gnu/lib-names.h>
#include <inttypes.h>

#include "object/cfi.h"
#include "object/code.h"
#include "object/unwind_table.h"
#include "tests/unit/code_image.h"
#include "tests/unit/system_files.h"

/* An instruction. */
struct place {
    size_t size;
    bool is_call;
    bool is_padding;
};

#ifdef __aarch64__
#include "tests/unit/unwind/return_path_aarch64.h"
#else
#include "tests/unit/unwind/return_path_x86_64.h"
#endif

struct agreement {
    struct object *object;
    size_t instructions;
    size_t tried;
    size_t right;
    size_t wrong;
    size_t incomparable;
};

static void judge(struct agreement *agreement, uint64_t address, bool after_call,
                  union unwind_rule truth)
{
    union unwind_rule rule = code_infer_rule(agreement->object, address, after_call);
    agreement->tried++;
    if (rule.kind == UNWIND_FRAME_POINTER || rule.kind == UNWIND_DEAD_END)
        return;
    /* With a frame pointer, both registers lead to the CFA, and the CFI names only one way. */
    if (rule.kind == UNWIND_SP && truth.kind == UNWIND_FP) {
        agreement->incomparable++;
        return;
    }

    if (is_same_rule(rule, truth, after_call)) {
        agreement->right++;
        return;
    }
    agreement->wrong++;
    print_message("%#" PRIx64 " %d: inferred %#" PRIx64 ", CFI %#" PRIx64 "\n", address, after_call,
                  rule.bits, truth.bits);
}

static void judge_row(void *context, uint64_t start, uint64_t end, const struct unwind_row *row)
{
    enum {
        STRIDE = 13
    };
    struct agreement *agreement = context;
    union unwind_rule truth = row ? unwind_row_to_rule(row) : (union unwind_rule){0};
    if (truth.kind != UNWIND_SP && truth.kind != UNWIND_FP)
        return;

    struct place place;
    for (uint64_t at = start; at < end && read_place(agreement->object, at, &place);
         at += place.size) {
        /* Padding never runs, and its CFI is arbitrary. */
        if (place.is_padding || agreement->instructions++ % STRIDE)
            continue;
        judge(agreement, at, false, truth);
        if (place.is_call)
            judge(agreement, at + place.size, true, truth);
    }
}

TEST(test_inferred_rules_agree_with_the_cfi_of_libc)
{
    AUTO_OBJECT struct object *object = open_file(library_path(LIBC_SO));
    const struct section *text = object_section(object, ".text");
    struct agreement agreement = {.object = object};
    struct cfi *cfi = cfi_open(object);
    cfi_visit(cfi, text->address, text->address + text->size, judge_row, &agreement);
    cfi_close(cfi);

    print_message("%zu places: %zu right, %zu wrong, %zu not comparable\n", agreement.tried,
                  agreement.right, agreement.wrong, agreement.incomparable);
    assert_in_range(agreement.tried, 10000, SIZE_MAX);
    assert_in_range(agreement.right, agreement.tried * 3 / 4, SIZE_MAX);
    /* The CFI of some hand-written functions leaves out their pushes. */
    assert_in_range(agreement.wrong, 0, agreement.tried / 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARCHITECTURE_TESTS,
        cmocka_unit_test(test_inferred_rules_agree_with_the_cfi_of_libc),
#ifndef __aarch64__
        cmocka_unit_test(test_callers_among_framed_functions_need_no_decoding),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
