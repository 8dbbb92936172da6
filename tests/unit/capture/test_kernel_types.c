#include <bpf/btf.h>

#include "capture/kernel/types.h"
#include "tests/unit/unit.h"

/* struct task { struct other *next; const inner_t parts[4]; }, among unrelated types. */
static struct btf *sample_types(void)
{
    struct btf *btf = btf__new_empty();
    int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
    int other = btf__add_struct(btf, "other", 4);
    btf__add_field(btf, "unwanted", number, 0, 0);
    int prototype = btf__add_func_proto(btf, number);
    btf__add_func_param(btf, "argument", other);
    btf__add_func(btf, "task", BTF_FUNC_GLOBAL, prototype);

    int inner = btf__add_union(btf, NULL, 4);
    btf__add_field(btf, "bits", number, 0, 3);
    int part = btf__add_const(btf, btf__add_typedef(btf, "inner_t", inner));
    int parts = btf__add_array(btf, number, part, 4);
    int pointer = btf__add_ptr(btf, other);
    btf__add_struct(btf, "task", 24);
    btf__add_field(btf, "next", pointer, 0, 0);
    btf__add_field(btf, "parts", parts, 64, 0);
    return btf;
}

static bool extract_task(const struct btf *btf, uint32_t missing_bytes, struct buffer *extract)
{
    AUTO_INTERN struct intern names = {0};
    intern_add_string(&names, "task");

    AUTO_BUFFER struct buffer whole = {0};
    uint32_t size;
    const void *data = btf__raw_data(btf, &size);
    buffer_append(&whole, data, size);
    ((struct btf_header *)whole.data)->type_len -= missing_bytes;
    return kernel_types_extract(buffer_bytes(&whole), &names, extract);
}

TEST(test_extract_has_what_a_root_holds_by_value)
{
    struct btf *whole = sample_types();
    AUTO_BUFFER struct buffer extract = {0};
    assert_true(extract_task(whole, 0, &extract));

    struct btf *btf = btf__new(extract.data, extract.size);
    assert_non_null(btf);
    assert_true(btf__find_by_name(btf, "other") < 0);
    assert_true(btf__find_by_name_kind(btf, "task", BTF_KIND_FUNC) < 0);

    const struct btf_member *parts =
        btf_members(btf__type_by_id(btf, btf__find_by_name(btf, "task"))) + 1;
    assert_string_equal(btf__name_by_offset(btf, parts->name_off), "parts");
    assert_int_equal(parts->offset, 64);
    assert_int_equal(btf__resolve_size(btf, parts->type), 16);

    uint32_t part = btf_array(btf__type_by_id(btf, parts->type))->type;
    const struct btf_type *inner = btf__type_by_id(btf, btf__resolve_type(btf, part));
    assert_string_equal(btf__name_by_offset(btf, btf_members(inner)->name_off), "bits");
    assert_int_equal(btf_member_bitfield_size(inner, 0), 3);
    btf__free(btf);
    btf__free(whole);
}

TEST(test_type_that_is_cut_short_is_refused)
{
    struct btf *whole = sample_types();
    AUTO_BUFFER struct buffer extract = {0};
    for (uint32_t missing = 1; missing <= 36; missing++)
        assert_false(extract_task(whole, missing, &extract));
    btf__free(whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_extract_has_what_a_root_holds_by_value),
        cmocka_unit_test(test_type_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
