#include "capture/probe/scan.h"

#include <elf.h>
#include <unistd.h>

#include "process/locate.h"

static void keep_mapping(void *context, const struct mapping_record *record)
{
    struct mapping_record copy = *record;
    copy.path = xstrdup(record->path);
    vector_push((scan_list *)context, copy);
}

struct error *scan_read(pid_t tid, scan_list *mappings)
{
    return procfs_visit_all_mappings(tid, keep_mapping, mappings);
}

void scan_deinit(scan_list *mappings)
{
    vector_for_each (mapping, mappings)
        free((char *)mapping->path);
    vector_deinit(mappings);
}

/* What the loader has added to the file's addresses, if it made this mapping. */
static bool find_bias(const struct object *object, const struct mapping_record *mapping,
                      uint64_t *bias)
{
    uint64_t page_bytes = sysconf(_SC_PAGESIZE);
    vector_for_each (segment, &object->segments) {
        if (segment->type == PT_LOAD && !(segment->flags & PF_X) == mapping->is_data &&
            mapping->offset + page_bytes > segment->offset &&
            mapping->offset < segment->offset + segment->file_size) {
            *bias = mapping->start - mapping->offset + segment->offset - segment->address;
            return true;
        }
    }
    return false;
}

static bool is_in_image(const struct object *object, uint64_t bias, uint64_t address)
{
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    vector_for_each (segment, &object->segments) {
        if (segment->type == PT_LOAD) {
            start = MIN(start, segment->address - segment->address % sysconf(_SC_PAGESIZE));
            end = MAX(end, segment->address + segment->memory_size);
        }
    }
    return address - bias >= start && address - bias < end;
}

static bool covers_probe(const struct mapping_record *mapping, const struct probe_plan *plan)
{
    vector_for_each (probe, &plan->probes) {
        if (probe->offset - mapping->offset < mapping->end - mapping->start)
            return true;
    }
    return false;
}

bool scan_is_data_mapping(const scan_list *mappings, size_t index, const struct probed_file *file,
                          int fd)
{
    const struct mapping_record *data = &mappings->items[index];
    if (!data->inode || !data->is_data || !data->is_private_and_read_only ||
        !covers_probe(data, &file->plan) || !locate_is_same_inode(data, fd))
        return false;

    vector_for_each (code, mappings) {
        uint64_t bias;
        if (!code->is_data && code->inode == data->inode && code->device == data->device &&
            find_bias(file->object, code, &bias) && is_in_image(file->object, bias, data->start))
            return false;
    }
    return true;
}

bool scan_may_be_moved_code(const scan_list *mappings, size_t index)
{
    const struct mapping_record *code = &mappings->items[index];
    const struct mapping_record *before = index ? code - 1 : code;
    return !code->is_data && before->inode && before->inode != code->inode &&
           before->end == code->start;
}

bool scan_holds_moved_probe(const scan_list *mappings, size_t index, const struct probed_file *file)
{
    const struct mapping_record *code = &mappings->items[index];
    uint64_t bias;
    if (!file->object || !find_bias(file->object, code - 1, &bias))
        return false;

    vector_for_each (probe, &file->plan.probes) {
        uint64_t address;
        if (object_address_of(file->object, probe->offset, &address) &&
            address + bias - code->start < code->end - code->start)
            return true;
    }
    return false;
}
