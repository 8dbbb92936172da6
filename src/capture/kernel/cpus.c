#include "capture/kernel/cpus.h"

#include <errno.h>

#include "base/file.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

enum {
    MAX_CPUS = 1 << 16
};

void cpus_parse(const char *text, int_vector *cpus)
{
    for (char *end; *text >= '0' && *text <= '9'; text = end + (*end == ',')) {
        long first = strtol(text, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= MIN(last, MAX_CPUS); cpu++)
            vector_push(cpus, (int)cpu);
    }
}

static struct error *read_list(const char *path, int_vector *cpus)
{
    AUTO_BUFFER struct buffer list = {0};
    AUTO_ERROR struct error *error = file_read(path, MAX_CPUS, &list);
    if (error && error->code == EMFILE)
        return error_errno(EMFILE, "cannot read %s", path);

    size_t before = cpus->count;
    cpus_parse(buffer_string(&list), cpus);
    if (cpus->count > before)
        return NULL;

    /* Without /sys there is only a count. */
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++)
        vector_push(cpus, (int)cpu);
    return NULL;
}

struct error *cpus_list_online(int_vector *cpus)
{
    return read_list(CPU_FOLDER "online", cpus);
}

struct error *cpus_list_present(int_vector *cpus)
{
    return read_list(CPU_FOLDER "present", cpus);
}
