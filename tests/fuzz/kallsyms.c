#include "symbol/kallsyms.h"

#include "base/file.h"
#include "fuzz.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

enum {
    ADDRESS_BITS = 64
};

static void look_up(const struct kallsyms *whole, const struct kallsyms *streamed, uint64_t address)
{
    uint64_t start;
    const char *name = kallsyms_find(whole, address, &start);
    const char *again = kallsyms_find(streamed, address, &(uint64_t){0});
    REQUIRE(name ? start <= address && again && !strcmp(name, again) : !again);
}

/* The text in memory and the same in a file give the same table. */
void fuzz_kallsyms(struct bytes input)
{
    CLEANUP(kallsyms_deinit) struct kallsyms whole = {0};
    CLEANUP(kallsyms_deinit) struct kallsyms streamed = {0};
    AUTO_CLOSE int fd = fuzz_file(input);
    error_free(kallsyms_parse(&whole, input));
    error_free(kallsyms_read_fd(&streamed, fd));

    for (unsigned bit = 0; bit < ADDRESS_BITS; bit++) {
        look_up(&whole, &streamed, KERNEL_TEXT + (UINT64_C(1) << bit));
        look_up(&whole, &streamed, UINT64_MAX >> bit);
    }
}
