#include "profile/import/import.h"

#include <fnmatch.h>

#include "base/bytes.h"
#include "base/text_reader.h"
#include "profile/import/folded.h"
#include "profile/import/pprof.h"
#include "profile/reader.h"

#define RECORDING_START "\x89HWK"

enum {
    HEAD_BYTES = 4096, /* enough to tell the format */
    MAX_PPROF_BYTES = 256 << 20,
};

static const struct {
    const char *start;
    const char *complaint;
} foreign_formats[] = {
    {RECORDING_START, "it is a recording inside gzip; unpack it with gunzip"},
    {"PERFILE2", "it is perf's file; " FOLDED_PERF_ADVICE},
    {"FLR", "it is a Java flight recording; convert it to folded text with jfrconv"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it through zstdcat"},
    {"\xfd\x37\x7a\x58\x5a", "it is compressed with xz; pipe it through xzcat"},
    {"PK\x03\x04", "it is a zip archive; unpack it first"},
};

/* What Go serves for `?debug=1`, and what gperftools writes. */
static bool is_legacy_pprof(struct bytes head)
{
    static const char *const first_lines[] = {
        "heap profile: *@ *", "heap_v2/[0-9]*", "[a-z]*[a-z] profile: total [0-9]*",
        "--- contention*:",   "--- mutex:",     "--- *z [0-9]* ---",
        "--- symbol",
    };
    static const uint64_t binary_start[] = {0, 3, 0};
    if (head.size >= sizeof(binary_start) && !memcmp(head.data, binary_start, sizeof(binary_start)))
        return true;

    AUTO_FREE char *line = xstrndup((const char *)head.data, head.size);
    line[strcspn(line, "\r\n")] = 0;
    for (size_t i = 0; i < ARRAY_SIZE(first_lines); i++) {
        if (!strchr(line, ';') && !fnmatch(first_lines[i], line, 0))
            return true;
    }
    return false;
}

static struct error *read_pprof(struct profile *profile, struct input *input)
{
    TRY(input_read_all(input, MAX_PPROF_BYTES));
    struct bytes file = input_bytes(input);
    struct error *error = pprof_read(profile, file);
    /* A '2' or a '"' in UTF-16 is also an empty field of pprof. */
    if (file.size > 3 && !file.data[1] && !file.data[3])
        return error_advise(error, TEXT_READER_NUL_ADVICE);
    return error;
}

static struct error *read_contents(struct profile *profile, struct input *input)
{
    TRY(input_fill(input, HEAD_BYTES));
    struct bytes head = input_bytes(input);
    head.size = MIN(head.size, HEAD_BYTES);
    if (!head.size)
        return error_new("it is empty");

    if (is_legacy_pprof(head))
        return error_new("it is in pprof's old text or binary format; fetch it without '?debug=1', "
                         "or convert it with 'go tool pprof -proto PROGRAM FILE'");

    if (text_reader_is_utf16(head))
        return folded_read(profile, input);
    if (pprof_is_likely(head))
        return read_pprof(profile, input);
    if (!memchr(head.data, 0, head.size))
        return folded_read(profile, input);

    for (size_t i = 0; i < ARRAY_SIZE(foreign_formats); i++) {
        if (bytes_start_with(head, foreign_formats[i].start))
            return error_new("%s", foreign_formats[i].complaint);
    }
    return error_new(
        "it is not a hotwick recording, folded text or pprof; " TEXT_READER_NUL_ADVICE);
}

struct error *import_read(struct profile *profile, int fd, const char *name,
                          struct warnings *warnings)
{
    CLEANUP(input_deinit) struct input input;
    TRY(error_wrap(input_init(&input, fd), "cannot read %s", name));
    struct bytes start = input_bytes(&input);
    if (start.size && !memcmp(start.data, RECORDING_START, start.size))
        return profile_read_rest(profile, start, fd, name, warnings);

    TRY(error_wrap(read_contents(profile, &input), "cannot read %s", name));
    profile->finished = true;
    profile_set_property(profile, PROFILE_COMMAND, name);
    vector_deinit(&profile->renamed_frames);
    vector_for_each (warning, &profile->warnings)
        warnings_add(warnings, "%s: %s", name, profile_text(profile, *warning));
    return NULL;
}
