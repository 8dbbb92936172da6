#include "base/sha256.h"

#include <lzma.h>

#include "base/hex.h"
#include "base/memory.h"

/* liblzma is linked anyway, and offers SHA-256 as the check of a block that it only stores. */
struct sha256_prefix sha256_prefix(struct bytes data)
{
    struct sha256_prefix prefix = {0};
    lzma_block block = {.check = LZMA_CHECK_SHA256};
    size_t capacity = lzma_block_buffer_bound(data.size);
    size_t size = 0;
    AUTO_FREE uint8_t *stored = xmalloc(capacity);
    if (lzma_block_uncomp_encode(&block, data.data, data.size, stored, &size, capacity) == LZMA_OK)
        hex_encode(prefix.text, block.raw_check, sizeof(prefix.text) / 2);
    return prefix;
}
