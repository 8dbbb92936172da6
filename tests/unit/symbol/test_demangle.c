#include "symbol/demangle.h"

#include "analysis/short_name.h"
#include "tests/unit/unit.h"

static void assert_demangles(const char *name, const char *expected)
{
    struct demangler *demangler = demangler_new();
    AUTO_BUFFER struct buffer out = {0};
    demangle(demangler, (struct bytes){(const uint8_t *)name, strlen(name)}, &out);
    assert_string_equal(buffer_string(&out), expected);

    /* Whatever that name did, the demangler still works. */
    out.size = 0;
    demangle(demangler, (struct bytes){(const uint8_t *)"_Z1fi and more", 5}, &out);
    assert_string_equal(buffer_string(&out), "f(int)");
    demangler_free(demangler);
}

static void assert_stays(struct buffer *name)
{
    assert_demangles(buffer_string(name), buffer_string(name));
}

static void repeat(struct buffer *buffer, const char *text, size_t count)
{
    while (count--)
        buffer_text(buffer, text);
}

TEST(test_cpp_names_keep_their_parameters)
{
    assert_demangles("_ZNK3geo5Shape4areaEd", "geo::Shape::area(double) const");
    assert_demangles("_Z3maxIiET_S0_S0_", "int max<int>(int, int)");
    assert_demangles("_Z4showRSo", "show(std::basic_ostream<char, std::char_traits<char> >&)");
}

TEST(test_cpp20_constraints_are_read)
{
    assert_demangles("_ZN4shop4workITkSt8integrallEET_RSt6vectorIS1_SaIS1_EE",
                     "long shop::work<long>(std::vector<long, std::allocator<long>>&)");
    assert_demangles("_ZN4shop4mapsIiQgtstT_Li2EEElS1_", "long shop::maps<int>(T)");
    assert_demangles("_Z1fIiEvvQ1CIT_E", "void f<int>() requires C<T>");
}

TEST(test_short_names_drop_constraints_and_keep_every_folded_function)
{
    static const char *const names[][2] = {
        {"void f<int>() requires std::integral<T>", "f"},
        {"void f<int>() requires a::C<T>::'lambda'()::operator()() const",
         "f::'lambda'::operator()"},
        {"a::f(int) const [or] int b::g<int>() [or] h", "a::f [or] b::g [or] h"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        AUTO_BUFFER struct buffer out = {0};
        short_name(&out, names[i][0]);
        assert_string_equal(buffer_string(&out), names[i][1]);
    }
}

TEST(test_rust_names_lose_their_hashes)
{
    assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangles("_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
                     "app::main::{{closure}}");
    assert_demangles("_RNvNtCs1234_3app5shape4area", "app::shape::area");
    assert_demangles("_RINvCs1234_3app3maxmEB2_", "app::max::<u32>");
}

TEST(test_other_names_stay)
{
    const char *const names[] = {"", "main", "i", "_Z", "_ZN3geo", "_Run", "_R", "caf\xc3\xa9"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_demangles(names[i], names[i]);
}

TEST(test_a_name_of_two_kilobytes_is_demangled)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer expected = {0};
    buffer_text(&name, "_ZN");
    repeat(&name, "9namespace", 200);
    buffer_text(&name, "1fEv");
    repeat(&expected, "namespace::", 200);
    buffer_text(&expected, "f()");
    assert_demangles(buffer_string(&name), buffer_string(&expected));
}

TEST(test_deep_nesting_does_not_overflow_the_stack)
{
    const char *const shapes[][2] = {{"_Z1f", "P"},     {"_Z1f", "F"},      {"_Z1f", "1aI"},
                                     {"_Z", "Z"},       {"_Z1fIX", "ng"},   {"_RINvC1a1f", "R"},
                                     {"_Z1fIiQ", "nt"}, {"_Z1fI", "Tk1aI"}, {"_Z1fI", "Tt"},
                                     {"_Z1fI", "J"}};
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
        for (size_t depth = 2000; depth < 100000; depth += depth / 4) {
            AUTO_BUFFER struct buffer name = {0};
            buffer_text(&name, shapes[i][0]);
            repeat(&name, shapes[i][1], depth);
            assert_stays(&name);
        }
    }
}

/* A type whose text doubles with each level: every template has the one inside it twice. */
static void doubling_type(struct buffer *name, size_t levels)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    repeat(name, "1aI", levels);
    buffer_text(name, "iE");
    for (size_t id = levels - 1; id < 2 * levels - 2; id++)
        buffer_format(name, "S%c%c_E", digits[id / 36], digits[id % 36]);
}

TEST(test_a_name_that_stands_for_terabytes_stays)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_text(&name, "_Z1f");
    doubling_type(&name, 3);
    assert_demangles(buffer_string(&name), "f(a<a<a<int>, a<int> >, a<a<int>, a<int> > >)");

    name.size = strlen("_Z1f");
    doubling_type(&name, 50);
    assert_stays(&name);
}

TEST(test_a_constrained_name_that_stands_for_terabytes_stays)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_text(&name, "_Z1f");
    doubling_type(&name, 2);
    buffer_text(&name, "QLb1E");
    assert_demangles(buffer_string(&name), "f(a<a<int>, a<int>>) requires true");

    name.size = strlen("_Z1f");
    doubling_type(&name, 50);
    buffer_text(&name, "QLb1E");
    assert_stays(&name);
}

TEST(test_endless_work_without_output_is_broken_off)
{
    /* The search for the pack in a pack expansion walks the whole type first. */
    AUTO_BUFFER struct buffer name = {0};
    buffer_text(&name, "_Z1fDp");
    doubling_type(&name, 60);
    assert_stays(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cpp_names_keep_their_parameters),
        cmocka_unit_test(test_cpp20_constraints_are_read),
        cmocka_unit_test(test_short_names_drop_constraints_and_keep_every_folded_function),
        cmocka_unit_test(test_a_constrained_name_that_stands_for_terabytes_stays),
        cmocka_unit_test(test_rust_names_lose_their_hashes),
        cmocka_unit_test(test_other_names_stay),
        cmocka_unit_test(test_a_name_of_two_kilobytes_is_demangled),
        cmocka_unit_test(test_deep_nesting_does_not_overflow_the_stack),
        cmocka_unit_test(test_a_name_that_stands_for_terabytes_stays),
        cmocka_unit_test(test_endless_work_without_output_is_broken_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
