#include "preload/environment.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "preload/abi.h"

enum {
    NAME_LENGTH = sizeof(PRELOAD_VARIABLE) - 1,
    ADDED_ENTRIES = 2,
};

static bool is_preload(const char *entry)
{
    return !strncmp(entry, PRELOAD_VARIABLE, NAME_LENGTH);
}

static bool makes_loader_print(const char *entry)
{
    static const char trace[] = "LD_TRACE_LOADED_OBJECTS=";
    static const char debug[] = "LD_DEBUG=";
    return !strncmp(entry, trace, sizeof(trace) - 1) || !strncmp(entry, debug, sizeof(debug) - 1);
}

static size_t count_entries(char *const *entries)
{
    size_t count = 0;
    while (entries && entries[count])
        count++;
    return count;
}

const char *environment_preloaded(char *const *entries)
{
    for (; entries && *entries; entries++) {
        if (is_preload(*entries))
            return *entries + NAME_LENGTH;
    }
    return NULL;
}

size_t environment_room(char *const *entries)
{
    size_t count = count_entries(entries);
    size_t preloads = 0;
    for (size_t i = 0; i < count; i++) {
        if (makes_loader_print(entries[i]))
            return 0;
        preloads += is_preload(entries[i]);
    }

    /* Loaders differ on which of two entries counts. */
    if (preloads > 1)
        return 0;

    const char *preloaded = environment_preloaded(entries);
    size_t text_size =
        NAME_LENGTH + ENVIRONMENT_PATH_SIZE + (preloaded ? strlen(preloaded) + 1 : 0);
    return (count + ADDED_ENTRIES + 1) * sizeof(char *) + text_size;
}

void environment_extend(char *const *entries, const char *library, char **room)
{
    size_t count = count_entries(entries);
    const char *preloaded = environment_preloaded(entries);
    char *entry = (char *)(room + count + ADDED_ENTRIES + 1);
    char *end = stpcpy(stpcpy(entry, PRELOAD_VARIABLE), library);
    if (preloaded)
        stpcpy(stpcpy(end, ":"), preloaded);

    for (size_t i = 0; i < count; i++)
        *room++ = is_preload(entries[i]) ? entry : entries[i];
    if (!preloaded) {
        *room++ = entry;
        *room++ = PRELOAD_PADDING;
    }
    *room = NULL;
}

/* The text is wiped for the sake of /proc/PID/environ. */
static void remove_added_entries(char **entries)
{
    size_t count = count_entries(entries);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_preload(entries[i]) || !strcmp(entries[i], PRELOAD_PADDING))
            memset(entries[i], 0, strlen(entries[i]));
        else
            entries[kept++] = entries[i];
    }
    entries[kept] = NULL;

    /* Go and others find the auxiliary vector past the NULL. Two spare words make a pair of it. */
    if (count - kept == ADDED_ENTRIES)
        entries[kept + 1] = (char *)AT_IGNORE;
}

/* A hotwick inside another has its library in the list too, before or after this one. */
void environment_restore(char **entries, const char *library)
{
    char *value = (char *)environment_preloaded(entries);
    size_t length = strlen(library);
    for (char *at = value; at && (at = strstr(at, library)); at++) {
        if ((at > value && at[-1] != ':') || (at[length] && at[length] != ':'))
            continue;
        if (at == value && !at[length]) {
            remove_added_entries(entries);
            return;
        }

        char *cut = at[length] ? at : at - 1;
        size_t rest = strlen(cut + length + 1);
        for (size_t i = 0; i < rest; i++)
            cut[i] = cut[i + length + 1];
        memset(cut + rest, 0, length + 1);
        return;
    }
}

void environment_append(char *const *entries, char *entry, char **room)
{
    for (; entries && *entries; entries++)
        *room++ = *entries;
    room[0] = entry;
    room[1] = NULL;
}
