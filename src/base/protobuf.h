/* The wire format of Protocol Buffers. The caller knows the schema. */
#pragma once

#include "base/buffer.h"

/* These three write nothing for 0 or "", which are a field's default values. */
void protobuf_number(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_fixed64(struct buffer *out, uint32_t field, uint64_t value);
/* `text` must be valid UTF-8. */
void protobuf_text(struct buffer *out, uint32_t field, const char *text);

/* These two always write, for repeated fields and the members of a oneof. */
void protobuf_present_number(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_bytes(struct buffer *out, uint32_t field, struct bytes bytes);

/*
 * Bytes appended between these two calls become the field's value: a message or a packed list. Pass
 * protobuf_begin()'s result as `begun`. Pairs may nest.
 */
size_t protobuf_begin(struct buffer *out, uint32_t field);
void protobuf_end(struct buffer *out, size_t begun);
/* An item of a packed list of fixed64. Other numbers are packed with buffer_uleb(). */
void protobuf_packed_fixed64(struct buffer *out, uint64_t value);

struct protobuf_field {
    uint64_t number;
    uint64_t value;     /* of a varint or fixed-width field; else 0 */
    struct bytes bytes; /* of a length-delimited field; else empty */
};

/* Reads the next field. False at the end, or on malformed input, which also fails the cursor. */
bool protobuf_next(struct cursor *cursor, struct protobuf_field *field);
