/* fuzz-replay CORPUS: gives each target the files in its folder, without libFuzzer. */
#include <glob.h>

#include "base/file.h"
#include "fuzz.h"

enum {
    MAX_INPUT_BYTES = 1 << 20
};

static void replay(fuzz_function *run, const char *path)
{
    AUTO_BUFFER struct buffer contents = {0};
    fprintf(stderr, "%s\n", path);
    REQUIRE(!file_read(path, MAX_INPUT_BYTES, &contents));

    /* With no room to spare, so that a sanitizer sees a read past the end. */
    AUTO_FREE uint8_t *input = xmemdup(contents.data, contents.size);
    run((struct bytes){input, contents.size});
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2 && freopen("/dev/null", "w", stdout));
    for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
        AUTO_FREE char *pattern = xformat("%s/%s/*", argv[1], target->name);
        CLEANUP(globfree) glob_t found = {0};
        REQUIRE(!glob(pattern, 0, NULL, &found));
        for (size_t i = 0; i < found.gl_pathc; i++)
            replay(fuzz_start(target->name), found.gl_pathv[i]);
    }
    return 0;
}
