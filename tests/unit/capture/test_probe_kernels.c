/* What depends on the kernel's version. */
#include "capture/kernel/uprobe_links.h"
#include "unit.h"

TEST(test_return_probes_are_avoided_where_seccomp_sees_their_system_call)
{
    static const char *const unsafe[] = {"6.11.0-29-generic", "6.11.11", "6.12", "6.12.13-amd64",
                                         "6.13.0-rc1"};
    static const char *const safe[] = {
        "5.11.0", "6.1.0-50-amd64", "6.10.14", "6.12.14", "6.12.122+deb12-cloud-amd64",
        "6.14.0", "7.12.0",         ""};
    for (size_t i = 0; i < ARRAY_SIZE(unsafe); i++)
        assert_true(uprobe_returns_may_kill_on(unsafe[i]));
    for (size_t i = 0; i < ARRAY_SIZE(safe); i++)
        assert_false(uprobe_returns_may_kill_on(safe[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_return_probes_are_avoided_where_seccomp_sees_their_system_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
