#include "base/protobuf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_LENGTH = 2,
    WIRE_FIXED32 = 5,
};

enum {
    WIRE_TYPE_BITS = 3,
    MAX_VARINT_BYTES = 10,
};

static void put_tag(struct buffer *out, uint32_t field, enum wire_type type)
{
    buffer_uleb(out, (uint64_t)field << WIRE_TYPE_BITS | type);
}

void protobuf_present_number(struct buffer *out, uint32_t field, uint64_t value)
{
    put_tag(out, field, WIRE_VARINT);
    buffer_uleb(out, value);
}

void protobuf_number(struct buffer *out, uint32_t field, uint64_t value)
{
    if (value)
        protobuf_present_number(out, field, value);
}

void protobuf_packed_fixed64(struct buffer *out, uint64_t value)
{
    buffer_append(out, &value, sizeof(value));
}

void protobuf_fixed64(struct buffer *out, uint32_t field, uint64_t value)
{
    if (!value)
        return;
    put_tag(out, field, WIRE_FIXED64);
    protobuf_packed_fixed64(out, value);
}

void protobuf_bytes(struct buffer *out, uint32_t field, struct bytes bytes)
{
    put_tag(out, field, WIRE_LENGTH);
    buffer_uleb(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

void protobuf_text(struct buffer *out, uint32_t field, const char *text)
{
    if (*text)
        protobuf_bytes(out, field, (struct bytes){(const uint8_t *)text, strlen(text)});
}

size_t protobuf_begin(struct buffer *out, uint32_t field)
{
    put_tag(out, field, WIRE_LENGTH);
    return out->size;
}

/* The length's own size is known only now: it is appended, and then moved to the front. */
void protobuf_end(struct buffer *out, size_t begun)
{
    size_t size = out->size - begun;
    buffer_uleb(out, size);

    uint8_t length[MAX_VARINT_BYTES];
    size_t length_size = out->size - begun - size;
    uint8_t *contents = out->data + begun;
    memcpy(length, contents + size, length_size);
    memmove(contents + length_size, contents, size);
    memcpy(contents, length, length_size);
}

bool protobuf_next(struct cursor *cursor, struct protobuf_field *field)
{
    if (!cursor_left(cursor))
        return false;

    uint64_t tag = cursor_uleb(cursor);
    *field = (struct protobuf_field){.number = tag >> WIRE_TYPE_BITS};
    switch (tag & ((1U << WIRE_TYPE_BITS) - 1)) {
    case WIRE_VARINT:
        field->value = cursor_uleb(cursor);
        break;
    case WIRE_FIXED64:
        field->value = cursor_u64(cursor);
        break;
    case WIRE_LENGTH:
        field->bytes = cursor_bytes(cursor, cursor_uleb(cursor));
        break;
    case WIRE_FIXED32:
        field->value = cursor_u32(cursor);
        break;
    default:
        cursor_fail(cursor);
    }
    return !cursor->failed;
}
