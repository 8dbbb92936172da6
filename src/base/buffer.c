#include "base/buffer.h"

#include "base/vector.h"

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 2)
        memory_exhausted();
    buffer->data = vector_grow(buffer->data, &buffer->capacity, buffer->size + extra, 1);
    return buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

void buffer_u8(struct buffer *buffer, uint8_t value)
{
    if (buffer->size >= buffer->capacity)
        buffer_reserve(buffer, 1);
    buffer->data[buffer->size++] = value;
}

void buffer_uleb(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_u8(buffer, value | 0x80);
    buffer_u8(buffer, value);
}

void buffer_sleb(struct buffer *buffer, int64_t value)
{
    for (; value >= 0x40 || value < -0x40; value >>= 7)
        buffer_u8(buffer, value | 0x80);
    buffer_u8(buffer, value & 0x7f);
}

void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvformat(format, arguments);
    va_end(arguments);
    buffer_text(buffer, text);
}

char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = 0;
    return (char *)buffer->data;
}
