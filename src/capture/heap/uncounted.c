#include "capture/heap/uncounted.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define LOOK_INTERVAL_NS (100 * NS_PER_MS)
#define INTERVAL_PER_PROCESS_NS (5 * NS_PER_MS)

/* Together these leave room for stacks, static data, fragmentation and the error of an estimate. */
enum {
    MIN_GROWTH_BYTES = 16 << 20,
    MIN_GROWTH_SAMPLES = 32,
    MIN_GROWTH_FACTOR = 4,
    BLOCK_OVERHEAD_BYTES = 16,
};

struct readings {
    uint64_t first_bytes; /* inherited, or older than the recording */
    uint64_t highest_bytes;
    /* Until events show that the process had not yet become another program by then. */
    uint64_t unconfirmed_bytes;
    uint64_t unconfirmed_ns;
    char name[THREAD_NAME_SIZE];
};

void uncounted_deinit(struct uncounted *uncounted)
{
    table_for_each (entry, &uncounted->readings)
        free(entry->pointer);
    table_deinit(&uncounted->readings);
}

/* What is resident and belongs to no file; 0 if the process is gone. */
static uint64_t private_bytes(pid_t pid)
{
    AUTO_BUFFER struct buffer contents = {0};
    uint64_t resident, shared;
    if (sscanf(procfs_text(pid, "statm", &contents), "%*s %" SCNu64 " %" SCNu64, &resident,
               &shared) != 2)
        return 0;
    return (resident - MIN(shared, resident)) * sysconf(_SC_PAGESIZE);
}

static struct readings *start_readings(struct uncounted *uncounted, const struct process *process,
                                       uint64_t first_bytes)
{
    struct readings *readings = xmalloc(sizeof(*readings));
    *readings = (struct readings){.first_bytes = first_bytes, .highest_bytes = first_bytes};
    table_set_pointer(&uncounted->readings, process->serial, readings);
    return readings;
}

static bool confirm(struct readings *readings, uint64_t time_ns)
{
    if (readings->unconfirmed_ns > time_ns)
        return false;
    readings->highest_bytes = MAX(readings->highest_bytes, readings->unconfirmed_bytes);
    return true;
}

static void look_at(struct uncounted *uncounted, const struct process *process, uint64_t time_ns)
{
    struct readings *readings = table_get_pointer(&uncounted->readings, process->serial);
    if (readings && !confirm(readings, time_ns))
        return;
    uint64_t bytes = private_bytes(process->pid);
    if (!bytes)
        return;

    if (!readings)
        readings = start_readings(uncounted, process, bytes);
    readings->unconfirmed_bytes = bytes;
    readings->unconfirmed_ns = clock_now_ns();
    memcpy(readings->name, process->name, sizeof(readings->name));
}

void uncounted_look(struct uncounted *uncounted, const struct processes *processes,
                    uint64_t time_ns)
{
    if (time_ns < uncounted->next_look_ns)
        return;
    uncounted->next_look_ns =
        time_ns + MAX(LOOK_INTERVAL_NS, processes->by_pid.count * INTERVAL_PER_PROCESS_NS);

    table_for_each (entry, &processes->by_pid) {
        const struct process *process = entry->pointer;
        if (process->living_count)
            look_at(uncounted, process, time_ns);
    }
}

static void judge(struct uncounted *uncounted, const struct process *process, uint64_t time_ns)
{
    AUTO_FREE struct readings *readings = table_get_pointer(&uncounted->readings, process->serial);
    if (!readings)
        return;
    table_remove(&uncounted->readings, process->serial);
    confirm(readings, time_ns);

    uint64_t growth = readings->highest_bytes - readings->first_bytes;
    struct ledger_peaks peaks = ledger_space_peaks(uncounted->ledger, process->serial);
    if (growth < MAX(MIN_GROWTH_BYTES, uncounted->largest.growth_bytes) ||
        growth / MIN_GROWTH_SAMPLES < uncounted->sample_bytes ||
        growth / MIN_GROWTH_FACTOR < peaks.bytes + peaks.blocks * BLOCK_OVERHEAD_BYTES)
        return;

    uncounted->largest = (struct uncounted_finding){
        .pid = process->pid, .growth_bytes = growth, .counted_bytes = peaks.bytes};
    memcpy(uncounted->largest.name, readings->name, sizeof(readings->name));
}

void uncounted_on_end(struct uncounted *uncounted, const struct process *process,
                      enum process_event event, uint64_t time_ns)
{
    judge(uncounted, process, time_ns);
    if (event == PROCESS_REPLACED)
        start_readings(uncounted, process, 0);
}

void uncounted_finish(struct uncounted *uncounted, const struct processes *processes,
                      uint64_t time_ns, bool with_mappings, struct warnings *warnings)
{
    table_for_each (entry, &processes->by_pid)
        judge(uncounted, entry->pointer, time_ns);

    const struct uncounted_finding *largest = &uncounted->largest;
    if (largest->growth_bytes)
        warnings_add(warnings,
                     "%s (pid %d) grew by %s, but its counted heap peaked at %s: the rest is "
                     "memory that it maps itself, or gets from an allocator that was not probed; "
                     "to see who uses it, try %s'hotwick record -e page-faults'",
                     largest->name, largest->pid, text_size(largest->growth_bytes).text,
                     text_size(largest->counted_bytes).text, with_mappings ? "" : "--mmap, or ");
}
