/* Removes old files of `watch`, for --keep and --max-size. Those of earlier runs count too. */
#pragma once

#include "session/notices.h"
#include "session/watch/folder.h"

/*
 * Removes the oldest beyond either limit (0 for none), but never the newest. A failure only warns.
 */
void watch_folder_prune(struct watch_folder *folder, uint64_t keep, uint64_t max_bytes,
                        const struct notices *notices);
