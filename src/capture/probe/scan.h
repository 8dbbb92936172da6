/* What a process has mapped at this moment, as far as it matters to probes. */
#pragma once

#include "capture/probe/files.h"

/* A list of all mappings, in order of address. It owns their paths. */
typedef VECTOR(struct mapping_record) scan_list;

MUST_USE struct error *scan_read(pid_t tid, scan_list *mappings);
void scan_deinit(scan_list *mappings);
#define AUTO_SCAN CLEANUP(scan_deinit)

/*
 * Whether the mapping at `index` shows one of the file's probes as data. The mappings that make up
 * a loaded library do not, though they may overlap its code in the file. `fd` is the file.
 */
bool scan_is_data_mapping(const scan_list *mappings, size_t index, const struct probed_file *file,
                          int fd);

/*
 * Whether the mapping at `index` may hold a file's code that the program has copied there, as is
 * done for huge pages.
 */
bool scan_may_be_moved_code(const scan_list *mappings, size_t index);
/*
 * For such a mapping: whether the copied code includes a probed address. `file` is that of the
 * mapping before it.
 */
bool scan_holds_moved_probe(const scan_list *mappings, size_t index,
                            const struct probed_file *file);
