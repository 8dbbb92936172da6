/* The CFI reader and compiler against libdw, an independent reader, and against damage. */
#include <gnu/lib-names.h>
#include <inttypes.h>

#include "object/cfi.h"
#include "object/cfi_errata.h"
#include "object/code.h"
#include "object/unwind_table.h"
#include "tests/unit/code_image.h"
#include "tests/unit/random.h"
#include "tests/unit/system_files.h"
#include "unwind/expression.h"

#if defined(__aarch64__)
#include "tests/unit/unwind/cfi_aarch64.h"
#else
#include "tests/unit/unwind/cfi_x86_64.h"
#endif

struct comparison {
    struct object *object;
    struct cfi *cfi;
    struct unwind_table *table;
    Dwarf_CFI *oracle;
    size_t rows;
    size_t complex_rows;
    size_t corrections;
};

static bool is_one(const struct operations *list, uint8_t atom, int64_t number)
{
    return list->count == 1 && list->items[0].atom == atom &&
           list->items[0].number == (uint64_t)number;
}

static bool same_expression(const struct unwind_location *location, const Dwarf_Op *items,
                            size_t count)
{
    size_t position = 0;
    struct unwind_operation operation;
    for (size_t i = 0; i < count; i++) {
        if (!unwind_expression_next(location, &position, &operation) ||
            operation.code != items[i].atom || operation.operand != items[i].number)
            return false;
    }
    return position == location->expression_size;
}

static bool same_cfa(const struct unwind_location *cfa, const struct operations *list)
{
    if (cfa->kind == UNWIND_IS_EXPRESSION)
        return same_expression(cfa, list->items, list->count);
    return cfa->kind == UNWIND_IS_REGISTER && is_one(list, DW_OP_bregx, cfa->number) &&
           list->items[0].number2 == (uint64_t)cfa->offset;
}

static bool same_register(const struct unwind_location *location, const struct answer *answer,
                          int number)
{
    struct operations list = answer->registers[number];
    /* Our rows keep the return register's column as the pc's. */
    if (number == answer->return_register && number != UNWIND_REGISTER_PC)
        return location->kind == UNWIND_SAME;
    if (location->kind == UNWIND_IS_REGISTER && !list.count)
        return number == UNWIND_REGISTER_PC && location->number == answer->return_register;
    if (location->kind == UNWIND_IS_REGISTER)
        return is_one(&list, DW_OP_regx, location->number);
    /* Where the CFI is silent, libdw applies its own idea of which registers a call keeps. */
    if (!list.count)
        return location->kind == UNWIND_UNDEFINED ||
               (location->kind == UNWIND_SAME && number != UNWIND_REGISTER_PC);

    bool is_value = list.items[list.count - 1].atom == DW_OP_stack_value;
    size_t count = list.count - 1 - is_value;
    switch (location->kind) {
    case UNWIND_SAME:
        return number == UNWIND_REGISTER_SP && is_value && !count;
    case UNWIND_AT_OFFSET:
    case UNWIND_IS_OFFSET:
        list.count -= is_value;
        return is_value == (location->kind == UNWIND_IS_OFFSET) &&
               (count ? saved_offset(&list) && saved_offset(&list) == location->offset
                      : !location->offset);
    case UNWIND_AT_EXPRESSION:
    case UNWIND_IS_EXPRESSION:
        return is_value == (location->kind == UNWIND_IS_EXPRESSION) &&
               same_expression(location, list.items + 1, count);
    default:
        return false;
    }
}

static void read_answer(Dwarf_Frame *frame, struct answer *answer)
{
    answer->return_register = dwarf_frame_info(frame, NULL, NULL, &answer->is_signal_frame);
    assert_int_equal(dwarf_frame_cfa(frame, &answer->cfa.items, &answer->cfa.count), 0);
    for (int number = 0; number < UNWIND_REGISTER_COUNT; number++) {
        struct operations *list = &answer->registers[number];
        int column = number == UNWIND_REGISTER_PC ? answer->return_register : number;
        assert_int_equal(
            dwarf_frame_register(frame, column, list->storage, &list->items, &list->count), 0);
    }
}

#define EXPECT(condition)                                                                      \
    do {                                                                                       \
        if (!(condition))                                                                      \
            fail_msg("%s at %#" PRIx64 ": %s", comparison->object->path, address, #condition); \
    } while (0)

static union unwind_rule compare_at(struct comparison *comparison, uint64_t address,
                                    const struct unwind_row *row)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    struct unwind_row looked_up;
    bool known = !dwarf_cfi_addrframe(comparison->oracle, address, &frame);
    EXPECT(known == (row != NULL));
    EXPECT(known == cfi_row_at(comparison->cfi, address, &looked_up));

    union unwind_rule expected = {0};
    if (known && row) {
        struct answer answer;
        read_answer(frame, &answer);
        EXPECT(row->is_signal_frame == answer.is_signal_frame);
        EXPECT(same_cfa(&row->cfa, &answer.cfa) && same_cfa(&looked_up.cfa, &answer.cfa));
        for (int i = 0; i < UNWIND_REGISTER_COUNT; i++) {
            EXPECT(same_register(&row->registers[i], &answer, i));
            EXPECT(same_register(&looked_up.registers[i], &answer, i));
        }
        expected = expected_rule(&answer);

        struct unwind_row corrected;
        if (cfi_errata_correct(comparison->object, address & ~3, row, &corrected) != row) {
            comparison->corrections++;
            expected = unwind_row_to_rule(&corrected);
        }
    }

    uint64_t offset;
    assert_true(object_offset_of(comparison->object, address, &offset));
    union unwind_rule rule =
        unwind_page_find(unwind_table_page(comparison->table, offset >> UNWIND_PAGE_BITS), offset);
    if (rule.kind == UNWIND_FIBER_ROOT)
        EXPECT(code_is_fiber_start(comparison->object, address + 1));
    else
        EXPECT(rule.bits == expected.bits);
    return rule;
}

static void compare_row(void *context, uint64_t start, uint64_t end, const struct unwind_row *row)
{
    struct comparison *comparison = context;
    comparison->rows += row != NULL;
    comparison->complex_rows += compare_at(comparison, start, row).kind == UNWIND_COMPLEX;
    /* A whole function could hide inside a gap. */
    for (uint64_t address = row ? end - 1 : start; address < end; address++)
        compare_at(comparison, address, row);
}

static void compare_file(const char *path, size_t least_rows)
{
    AUTO_OBJECT struct object *object = open_file(path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    struct comparison comparison = {.object = object,
                                    .cfi = cfi_open(object),
                                    .table = unwind_table_new(object),
                                    .oracle = dwarf_getcfi_elf(elf)};
    assert_non_null(comparison.oracle);

    struct cfi *cfi = cfi_open(object);
    vector_for_each (segment, &object->segments) {
        if (segment->type == PT_LOAD && (segment->flags & PF_X))
            cfi_visit(cfi, segment->address, segment->address + segment->file_size, compare_row,
                      &comparison);
    }
    print_message("%s: %zu rows, %zu complex\n", path, comparison.rows, comparison.complex_rows);
    assert_in_range(comparison.rows, least_rows, SIZE_MAX);
    assert_in_range(comparison.complex_rows, 0, 20 + comparison.rows / 1000);
    assert_in_range(comparison.corrections, 0, 40);

    cfi_close(cfi);
    cfi_close(comparison.cfi);
    unwind_table_free(comparison.table);
    dwarf_cfi_end(comparison.oracle);
    elf_end(elf);
    close(fd);
}

TEST(test_libc_agrees_with_libdw)
{
    compare_file(library_path(LIBC_SO), 10000);
}

TEST(test_libstdcxx_agrees_with_libdw)
{
    compare_file(library_path("libstdc++.so.6"), 10000);
}

TEST(test_dynamic_linker_agrees_with_libdw)
{
    compare_file(library_path(LD_SO), 1000);
}

TEST(test_python_agrees_with_libdw)
{
    compare_file("/usr/bin/python3", 10000);
}

static void check_order(void *context, uint64_t start, uint64_t end, const struct unwind_row *row)
{
    uint64_t *covered = context;
    assert_int_equal(start, *covered);
    assert_true(start < end);
    *covered = end;

    if (row) {
        struct unwind_registers registers = {.known = UINT64_MAX};
        assert_in_range(unwind_row_step(row, &registers, &(struct unwind_memory){0}), 0,
                        UNWIND_NEEDS_USER_SPACE - 1);
    }
}

/* A header without a table, a CIE, and an FDE for [0x100, 0x180) that ends in random bytes. */
static const uint8_t intact[96] = "\x01\x1b\xff\xff\x04\0\0\0"
                                  "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78" CIE_TAIL
                                  "\x3c\0\0\0\x1c\0\0\0\0\x01\0\0\x80\0\0\0\0\x41\x0e\x10";
enum {
    FDE_AT = 32,
    RANDOM_AT = 52
};

static bool has_row_when_padded(uint32_t padding)
{
    size_t size = sizeof(intact) + padding;
    AUTO_FREE uint8_t *bytes = xcalloc(1, size);
    memcpy(bytes, intact, sizeof(intact));
    memcpy(bytes + FDE_AT, &(uint32_t){intact[FDE_AT] + padding}, sizeof(uint32_t));

    AUTO_OBJECT struct object *object = code_image((struct bytes){bytes, size}, true);
    struct cfi *cfi = cfi_open(object);
    bool found = cfi_row_at(cfi, 0x101, &(struct unwind_row){0});
    cfi_close(cfi);
    return found;
}

TEST(test_overlong_fde_is_refused)
{
    assert_true(has_row_when_padded(1 << 19));
    assert_false(has_row_when_padded(1 << 20));
}

TEST(test_damaged_cfi_still_covers_each_address_once)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < 10000; round++) {
        uint8_t bytes[sizeof(intact)];
        memcpy(bytes, intact, sizeof(bytes));
        for (unsigned i = 0; i < round % 16; i++) {
            size_t from = round % 3 ? RANDOM_AT : 0;
            size_t at = from + random_next(&seed) % (sizeof(bytes) - from);
            bytes[at] = random_next(&seed) % (i % 2 ? 256 : DW_CFA_val_expression + 1);
        }

        AUTO_OBJECT struct object *object = code_image((struct bytes){bytes, sizeof(bytes)}, true);
        struct cfi *cfi = cfi_open(object);
        uint64_t covered = 0;
        cfi_visit(cfi, 0, UINT64_MAX, check_order, &covered);
        assert_int_equal(covered, UINT64_MAX);
        cfi_close(cfi);

        struct unwind_table *table = unwind_table_new(object);
        union unwind_rule rule = unwind_page_find(unwind_table_page(table, 0), 0x101);
        if (round % 16 == 0)
            assert_int_equal(rule.bits,
                             ((union unwind_rule){.kind = UNWIND_SP, .cfa_offset = 16}).bits);
        unwind_table_free(table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_libc_agrees_with_libdw),
        cmocka_unit_test(test_libstdcxx_agrees_with_libdw),
        cmocka_unit_test(test_dynamic_linker_agrees_with_libdw),
        cmocka_unit_test(test_python_agrees_with_libdw),
        cmocka_unit_test(test_overlong_fde_is_refused),
        cmocka_unit_test(test_damaged_cfi_still_covers_each_address_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
