#include "object/htl_hash.h"

#include <endian.h>

#include "base/buffer.h"

enum {
    END_BYTES = 4096
};

struct sha256_prefix htl_hash_of(struct bytes file)
{
    size_t size = MIN(file.size, END_BYTES);
    uint64_t length = htobe64(file.size);
    AUTO_BUFFER struct buffer hashed = {0};
    buffer_append(&hashed, file.data, size);
    buffer_append(&hashed, file.data + file.size - size, size);
    buffer_append(&hashed, &length, sizeof(length));
    return sha256_prefix(buffer_bytes(&hashed));
}
