/*
 * No record tells of munmap() or dlclose(). Unless other code takes its place, a mapping would stay
 * for the life of its process, and keep its file open.
 */
#pragma once

#include "process/processes.h"

/*
 * Drops the mappings that the last call found gone, and compares with /proc those of each process
 * that has gained many. Between two calls, handle all samples from before the first.
 */
void unmapped_sweep(struct processes *processes);
