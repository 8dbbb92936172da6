/*
 * plan-probes FILE
 *
 * Prints the heap probes that the file would get, with tabs between the fields:
 *   symbol NAME STATUS REASON
 *   probe PROGRAM ADDRESS COOKIE
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "capture/heap/allocators.h"

int main(int argc, char **argv)
{
    static const char *const statuses[] = {
        [PROBE_ATTACHED] = "attached", [PROBE_ALIAS] = "alias", [PROBE_FAILED] = "failed"};
    static const char *const programs[PROBE_PROGRAM_COUNT] = {
        [PROBE_HEAP_RETURN] = "return", [PROBE_HEAP] = "heap"};

    int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
    AUTO_OBJECT struct object *object = NULL;
    AUTO_ERROR struct error *error =
        fd < 0 ? error_new("give one readable file") : object_open(fd, argv[1], &object);
    if (error) {
        fprintf(stderr, "plan-probes: %s\n", error->message);
        return STATUS_FAILURE;
    }

    CLEANUP(probe_plan_deinit) struct probe_plan plan = {0};
    allocators_plan(&(struct allocator_options){.with_mappings = true}, object, &plan);

    vector_for_each (outcome, &plan.outcomes)
        printf("symbol\t%s\t%s\t%s\n", outcome->symbol, statuses[outcome->status], outcome->reason);
    vector_for_each (probe, &plan.probes) {
        uint64_t address = 0;
        object_address_of(object, probe->offset, &address);
        printf("probe\t%s\t%" PRIx64 "\t%" PRIx64 "\n", programs[probe->program], address,
               probe->cookie);
    }
    return 0;
}
