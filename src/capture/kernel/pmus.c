#include "capture/kernel/pmus.h"

#include <glob.h>
#include <libgen.h>
#include <stdio.h>

#include "base/file.h"
#include "capture/kernel/cpus.h"

enum {
    MAX_LIST_BYTES = 1 << 16
};

static int compare_types(const void *a, const void *b)
{
    return (int)((const struct core_pmu *)a)->type - (int)((const struct core_pmu *)b)->type;
}

static void add_pmu(char *cpus_path, pmu_list *pmus)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_VECTOR int_vector cpus = {0};
    error_free(file_read(cpus_path, MAX_LIST_BYTES, &text)); /* then it has none */
    cpus_parse(buffer_string(&text), &cpus);

    char *folder = dirname(cpus_path);
    AUTO_FREE char *type_path = xformat("%s/type", folder);
    struct core_pmu pmu = {.type = file_read_number(type_path, 0)};
    snprintf(pmu.name, sizeof(pmu.name), "%s", basename(folder));
    vector_for_each (cpu, &cpus)
        CPU_SET(*cpu, &pmu.cpus);
    if (pmu.type && cpus.count)
        vector_push(pmus, pmu);
}

/* Only the PMUs of cores have a file named `cpus`; the others' is `cpumask`. */
void pmus_list_hybrid(const char *folder, pmu_list *pmus)
{
    AUTO_FREE char *pattern = xformat("%s/*/cpus", folder);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_pmu(found.gl_pathv[i], pmus);
    globfree(&found);

    if (pmus->count < 2)
        pmus->count = 0;
    else
        qsort(pmus->items, pmus->count, sizeof(*pmus->items), compare_types);
}

struct counter pmu_counter(const struct core_pmu *pmu, struct counter counter)
{
    counter.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    counter.cpus = pmu->cpus;
    return counter;
}
