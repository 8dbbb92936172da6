#include "runtime/cpython/build.h"

#include <stdio.h>

enum {
    MAX_SEARCHED_BYTES = 64 << 20,
    MAX_VERSION_BYTES = 16,
};

/* From 3.10, _PyRuntime has a section of its own, whose name survives stripping. */
#define STATE_SECTION ".PyRuntime"

/* Py_Version came in 3.11. Each release before it is told by a function that it added. */
static const struct {
    const char *symbol;
    uint8_t major;
    uint8_t minor;
} landmarks[] = {
    {"PyFrame_GetLasti", 3, 11}, {"PyIter_Send", 3, 10},
    {"PyCMethod_New", 3, 9},     {"PyCode_NewWithPosOnlyArgs", 3, 8},
    {"PyContext_New", 3, 7},     {"PyOS_FSPath", 3, 6},
    {"PyCoro_New", 3, 5},        {"PyMem_RawMalloc", 3, 4},
    {"PyUnicode_New", 3, 3},     {"PyCode_NewEmpty", 2, 7},
};

static const char *const level_names[CPYTHON_FINAL + 1] = {
    [CPYTHON_ALPHA] = "a",
    [CPYTHON_BETA] = "b",
    [CPYTHON_CANDIDATE] = "rc",
};

bool cpython_build_symbol(const struct cpython_build *build, const char *name,
                          struct symbol_place *place)
{
    /* A program that embeds the interpreter need not export it. */
    return symbol_lookup_exported(build->object, name, place) ||
           (object_section(build->object, STATE_SECTION) &&
            symbol_lookup_static(build->object, name, place));
}

struct bytes cpython_build_variable(const struct cpython_build *build, const char *name)
{
    struct symbol_place place;
    if (!cpython_build_symbol(build, name, &place))
        return (struct bytes){0};
    return bytes_slice(object_bytes_at(build->object, place.address), 0, place.size);
}

bool cpython_build_debug_header(const struct cpython_build *build,
                                struct cpython_debug_header *header)
{
    const struct section *section = object_section(build->object, STATE_SECTION);
    struct cursor cursor = cursor_over(
        build->is_hidden ? section->bytes : cpython_build_variable(build, "_PyRuntime"));
    return cursor_read(&cursor, header, sizeof(*header)) &&
           !memcmp(header->cookie, "xdebugpy", sizeof(header->cookie));
}

static void set_version(struct cpython_build *build, uint32_t hex)
{
    build->major = hex >> 24;
    build->minor = hex >> 16;
    build->micro = hex >> 8;
    build->level = (hex >> 4) & 0xf;
    build->serial = hex & 0xf;
}

static bool take_number(const char **text, uint8_t *number)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits < 1 || digits > 2)
        return false;

    *number = strtoul(*text, NULL, 10);
    *text += digits;
    return true;
}

/* What follows "3.8." in PY_VERSION: "18", "0rc1", or "10+" between two releases. */
static bool parse_release(const char *text, struct cpython_build *build)
{
    struct cpython_build parsed = *build;
    parsed.level = CPYTHON_FINAL;
    if (!take_number(&text, &parsed.micro))
        return false;

    for (unsigned level = CPYTHON_ALPHA; level <= CPYTHON_CANDIDATE; level++) {
        size_t length = strlen(level_names[level]);
        if (strncmp(text, level_names[level], length) != 0)
            continue;
        text += length;
        parsed.level = level;
        if (!take_number(&text, &parsed.serial))
            return false;
    }
    if (*text && strcmp(text, "+") != 0)
        return false;

    *build = parsed;
    return true;
}

static void search_version_text(struct cpython_build *build, struct bytes data)
{
    char prefix[MAX_VERSION_BYTES];
    size_t length = snprintf(prefix, sizeof(prefix), "%u.%u.", build->major, build->minor);

    /* The linker may have made it the tail of a longer string, so anything can come before it. */
    struct cursor cursor = cursor_over(data);
    while (cursor_left(&cursor)) {
        const uint8_t *found =
            memmem(data.data + cursor.position, cursor_left(&cursor), prefix, length);
        if (!found)
            return;

        cursor_seek(&cursor, found + length - data.data);
        char rest[MAX_VERSION_BYTES] = "";
        memcpy(rest, found + length, MIN(cursor_left(&cursor), sizeof(rest) - 1));
        if (parse_release(rest, build))
            return;
    }
}

static void find_release(struct cpython_build *build)
{
    const struct section *constants = object_section(build->object, ".rodata");
    struct bytes data = constants ? constants->bytes : build->object->image;
    search_version_text(build, bytes_slice(data, 0, MIN(data.size, MAX_SEARCHED_BYTES)));
}

static void find_version(struct cpython_build *build)
{
    struct cpython_debug_header header;
    if (cpython_build_debug_header(build, &header)) {
        set_version(build, header.version);
        build->is_free_threaded = header.free_threaded;
        return;
    }

    struct cursor cursor = cursor_over(cpython_build_variable(build, "Py_Version"));
    set_version(build, cursor_u32(&cursor));
    for (size_t i = 0; !build->major && i < ARRAY_SIZE(landmarks); i++) {
        struct symbol_place place;
        if (cpython_build_symbol(build, landmarks[i].symbol, &place)) {
            build->major = landmarks[i].major;
            build->minor = landmarks[i].minor;
            find_release(build);
        }
    }
}

bool cpython_build_identify(const struct object *object, struct cpython_build *build)
{
    *build = (struct cpython_build){.object = object};
    /* Up to 3.5 the loop has the second name. */
    build->is_hidden = !cpython_build_symbol(build, "_PyEval_EvalFrameDefault", &build->loop) &&
                       !cpython_build_symbol(build, "PyEval_EvalFrameEx", &build->loop);
    if (build->is_hidden && !object_section(object, STATE_SECTION))
        return false;

    find_version(build);
    return true;
}

void cpython_build_version(const struct cpython_build *build, char *text, size_t size)
{
    const char *threading = build->is_free_threaded ? "t" : "";
    if (!build->major)
        snprintf(text, size, "unknown");
    else if (!build->level)
        snprintf(text, size, "%u.%u%s", build->major, build->minor, threading);
    else if (!level_names[build->level])
        snprintf(text, size, "%u.%u.%u%s", build->major, build->minor, build->micro, threading);
    else
        snprintf(text, size, "%u.%u.%u%s%u%s", build->major, build->minor, build->micro,
                 level_names[build->level], build->serial, threading);
}
