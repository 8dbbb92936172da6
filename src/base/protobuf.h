/* The wire format of Protocol Buffers. The caller knows the schema. */
#pragma once

#include "base/buffer.h"

/* These three leave out a zero or an empty text, as a reader takes that for granted. */
void protobuf_number(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_fixed64(struct buffer *out, uint32_t field, uint64_t value);
/* `text` must be valid UTF-8. */
void protobuf_text(struct buffer *out, uint32_t field, const char *text);

/* These two always write, for repeated fields and the members of a oneof. */
void protobuf_present_number(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_bytes(struct buffer *out, uint32_t field, struct bytes bytes);

/* What is appended between the two calls becomes a message or a packed list. They nest. */
size_t protobuf_begin(struct buffer *out, uint32_t field);
void protobuf_end(struct buffer *out, size_t begun);
/* An item of a packed list of fixed64. Other numbers are packed with buffer_uleb(). */
void protobuf_packed_fixed64(struct buffer *out, uint64_t value);

struct protobuf_field {
    uint64_t number;
    uint64_t value;     /* 0 unless it is a number */
    struct bytes bytes; /* empty unless it has a length */
};

/* False at the end, and at damage, which also fails the cursor. */
bool protobuf_next(struct cursor *cursor, struct protobuf_field *field);
