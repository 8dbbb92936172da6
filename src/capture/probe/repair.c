#include "capture/probe/repair.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "object/probe/breakpoint.h"

#define SEARCH_NS (BPF_REPAIR_SPIN_NS / 2)

enum {
    SEARCH_CHUNK_BYTES = 1 << 16
};

/* In /proc/PID/pagemap. */
#define PAGE_IS_FILES (UINT64_C(1) << 61)

struct error *repair_table_add(struct repair_table *table, const struct object *object,
                               const char *path, const struct probe_plan *plan)
{
    if (table->file_count == REPAIR_MAX_FILES ||
        plan->probes.count > REPAIR_MAX_SITES - table->site_count)
        return error_new("a recording may have at most %d probes, in %d files", REPAIR_MAX_SITES,
                         REPAIR_MAX_FILES);

    struct repair_file *file = &table->files[table->file_count];
    *file = (struct repair_file){object->image.size, table->site_count, plan->probes.count,
                                 .path = path};
    vector_for_each (probe, &plan->probes) {
        struct repair_site *site = &table->sites[table->site_count++];
        struct bytes code = bytes_slice(object->image, probe->offset, sizeof(site->bytes));
        site->offset = probe->offset;
        if (code.data)
            memcpy(site->bytes, code.data, code.size);
    }
    table->file_count++;
    return NULL;
}

struct repair {
    const struct bpf_file_range *range;
    int memory_fd;
    int pagemap_fd;
    bool has_failed;
    bool has_written;
};

static int open_entry(pid_t tid, const char *name, int flags)
{
    char path[sizeof("/proc/-2147483648/pagemap")];
    snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
    return open(path, flags | O_CLOEXEC);
}

/* Other probes may follow this one closely. */
static bool is_probed_site(const struct repair_site *site, const uint8_t *seen, size_t size)
{
    for (size_t at = 0; at + sizeof(BREAKPOINT) <= size; at += sizeof(BREAKPOINT)) {
        bool is_breakpoint = !memcmp(seen + at, BREAKPOINT, sizeof(BREAKPOINT));
        if (!is_breakpoint && (!at || memcmp(seen + at, site->bytes + at, sizeof(BREAKPOINT)) != 0))
            return false;
    }
    return size >= sizeof(BREAKPOINT);
}

/* A page that is still the file's shows what the file holds, which may be another of this size. */
static bool is_files_page(const struct repair *repair, uint64_t address)
{
    uint64_t entry = 0;
    off_t place = (off_t)(address / sysconf(_SC_PAGESIZE) * sizeof(entry));
    return pread(repair->pagemap_fd, &entry, sizeof(entry), place) > 0 && entry & PAGE_IS_FILES;
}

static void repair_site(struct repair *repair, const struct repair_site *site)
{
    uint64_t address = repair->range->address + site->offset - repair->range->offset;
    uint8_t seen[sizeof(site->bytes)];
    ssize_t size = pread(repair->memory_fd, seen, sizeof(seen), (off_t)address);
    if (size < 0 || !is_probed_site(site, seen, size) ||
        (!repair->range->is_moved_code && is_files_page(repair, address)))
        return;

    bool is_written =
        pwrite(repair->memory_fd, site->bytes, sizeof(BREAKPOINT), (off_t)address) > 0;
    repair->has_written |= is_written;
    /* Another thread may have unmapped it meanwhile. */
    repair->has_failed |= !is_written && pread(repair->memory_fd, seen, 1, (off_t)address) > 0 &&
                          *seen == *BREAKPOINT;
}

void repair_rewritten(pid_t tid, const struct probe_plan *plan, int fd,
                      const struct mapping_record *record)
{
    AUTO_CLOSE int memory_fd = open_entry(tid, "mem", O_RDWR);
    vector_for_each (probe, &plan->probes) {
        uint64_t place = probe->offset - record->offset;
        uint8_t bytes[sizeof(BREAKPOINT)];
        if (place < record->end - record->start &&
            pread(fd, bytes, sizeof(bytes), (off_t)probe->offset) == sizeof(bytes) &&
            pwrite(memory_fd, bytes, sizeof(bytes), (off_t)(record->start + place)) < 0)
            return;
    }
}

bool repair_is_allowed(pid_t tid)
{
    AUTO_CLOSE int fd = open_entry(tid, "mem", O_RDWR);
    return fd >= 0 || errno == ENOENT || errno == ESRCH;
}

struct copy_search {
    struct repair repair;
    const struct repair_site *sites; /* of one file; the first lies in the range */
    const struct repair_site *end;
    uint64_t deadline_ns;
};

static void repair_copy(struct copy_search *search, uint64_t first_site_address)
{
    struct bpf_file_range copy = *search->repair.range;
    copy.address = first_site_address - (search->sites->offset - copy.offset);
    struct repair repair = search->repair;
    repair.range = &copy;
    for (const struct repair_site *site = search->sites; site < search->end; site++) {
        if (site->offset - copy.offset < copy.length)
            repair_site(&repair, site);
    }
    search->repair.has_written |= repair.has_written;
    search->repair.has_failed |= repair.has_failed;
}

static void search_mapping(void *context, const struct mapping_record *record)
{
    struct copy_search *search = context;
    if (!record->is_data || record->is_shared || record->is_private_and_read_only)
        return;

    uint8_t chunk[SEARCH_CHUNK_BYTES + REPAIR_CONTEXT_BYTES];
    for (uint64_t at = record->start; at < record->end && clock_now_ns() < search->deadline_ns;
         at += SEARCH_CHUNK_BYTES) {
        ssize_t size = pread(search->repair.memory_fd, chunk, sizeof(chunk), (off_t)at);
        if (size < REPAIR_CONTEXT_BYTES)
            return;
        const uint8_t *end = chunk + size - REPAIR_CONTEXT_BYTES;
        for (const uint8_t *byte = chunk; (byte = memchr(byte, *BREAKPOINT, end - byte)); byte++) {
            if (is_probed_site(search->sites, byte, REPAIR_CONTEXT_BYTES))
                repair_copy(search, at + (byte - chunk));
        }
    }
}

/* No system call shows when code is copied into memory that is executable already. */
static void repair_copies(struct repair *repair, pid_t tid, const struct repair_site *first,
                          const struct repair_site *end)
{
    struct copy_search search = {*repair, first, end, clock_now_ns() + SEARCH_NS};
    error_free(procfs_visit_all_mappings(tid, search_mapping, &search)); /* then it is gone */
    *repair = search.repair;
}

bool repair_range(struct repair_table *table, pid_t pid, pid_t tid,
                  const struct bpf_file_range *range)
{
    AUTO_CLOSE int memory_fd = open_entry(tid, "mem", O_RDWR);
    bool is_refused = memory_fd < 0 && errno != ENOENT && errno != ESRCH;
    AUTO_CLOSE int pagemap_fd = open_entry(tid, "pagemap", O_RDONLY);

    /* A mapping takes up whole pages. */
    uint64_t page_bytes = sysconf(_SC_PAGESIZE);
    uint64_t length = (range->length + page_bytes - 1) / page_bytes * page_bytes;
    bool has_sites = false;
    for (struct repair_file *file = table->files; file < table->files + table->file_count; file++) {
        struct repair repair = {range, memory_fd, pagemap_fd, false, false};
        const struct repair_site *first = NULL;
        const struct repair_site *sites = &table->sites[file->first_site];
        for (uint32_t i = 0; file->size == range->file_size && i < file->site_count; i++) {
            if (sites[i].offset - range->offset >= length)
                continue;
            first = first ?: &sites[i];
            repair.has_failed |= is_refused;
            repair_site(&repair, &sites[i]);
        }
        if (first && range->is_elsewhere && !repair.has_written)
            repair_copies(&repair, tid, first, sites + file->site_count);
        has_sites |= first != NULL;
        file->moves += range->is_moved_code && repair.has_written;
        if (repair.has_failed)
            file->failed_pid = pid;
    }
    return has_sites;
}
