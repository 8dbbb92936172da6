/* Bounds the files of a watch, those of earlier runs too. It touches no others. */
#pragma once

#include "session/notices.h"
#include "session/watch/folder.h"

/* Removes the oldest files beyond either limit (0 for none), but never the newest. Only warns. */
void watch_folder_prune(struct watch_folder *folder, uint64_t keep, uint64_t max_bytes,
                        const struct notices *notices);
