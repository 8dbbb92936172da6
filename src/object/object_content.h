/*
 * What identifies a file that has no build id: a hash of what is loaded, which stripping does not
 * change. Hashing a large file would stall sampling, so the file is known by its stamp (see
 * object.h) until its hash is asked for. Any thread may call these.
 */
#pragma once

#include "object/object.h"

/* Lower-case hex; "" if there is a build id. Slow at first if the object has a stamp. */
const char *object_content_hash(const struct object *object);
/* The build id, else the stamp, else the hash. Never slow. */
const char *object_quick_id(const struct object *object);

/* For object.c and its parser. `fd` is -1 for an image in memory. */
struct object_content *object_content_new(uint64_t header_bytes);
void object_content_identify(struct object *object, int fd);
void object_content_free(struct object_content *content);
