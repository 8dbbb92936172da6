#include "base/text_reader.h"

#include <errno.h>
#include <iconv.h>

#include "base/bytes.h"
#include "base/text.h"

#define UTF8 "UTF-8"
#define UTF8_MARK "\xef\xbb\xbf"

enum {
    UTF16_MARK_BYTES = 2,
    HEAD_BYTES = 4096, /* tell how lines end */
};

void text_reader_deinit(struct text_reader *reader)
{
    buffer_deinit(&reader->text);
    buffer_deinit(&reader->undecoded);
}

static const char *encoding_of(struct bytes head)
{
    if (bytes_start_with(head, "\xff\xfe"))
        return "UTF-16LE";
    return bytes_start_with(head, "\xfe\xff") ? "UTF-16BE" : UTF8;
}

bool text_reader_is_utf16(struct bytes head)
{
    return strcmp(encoding_of(head), UTF8) != 0;
}

static void drop_front(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (buffer->size)
        memmove(buffer->data, buffer->data + size, buffer->size);
    else
        buffer_deinit(buffer);
}

static struct error *decode_utf16(struct text_reader *reader, bool is_last)
{
    iconv_t converter = iconv_open(UTF8, reader->encoding);
    if ((intptr_t)converter == -1)
        return error_errno(errno, "it is %s, which iconv cannot convert here", reader->encoding);

    char *from = (char *)reader->undecoded.data;
    size_t left = reader->undecoded.size;
    size_t room = 2 * left;
    char *to = (char *)buffer_reserve(&reader->text, room);
    bool is_invalid = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != EINVAL;
    iconv_close(converter);

    reader->text.size = (uint8_t *)to - reader->text.data;
    reader->decoded_bytes += reader->undecoded.size - left;
    drop_front(&reader->undecoded, reader->undecoded.size - left);
    if (is_invalid)
        return error_new("it begins as %s, but holds an invalid character at byte %zu",
                         reader->encoding, reader->decoded_bytes);
    if (is_last && left)
        return error_new("it begins as %s, but ends inside a character", reader->encoding);
    return NULL;
}

/* UTF-8 passes unchecked: a program's names may be any bytes, and the outputs escape those. */
static struct error *decode(struct text_reader *reader, struct bytes piece, bool is_last)
{
    if (reader->encoding && !strcmp(reader->encoding, UTF8)) {
        buffer_append(&reader->text, piece.data, piece.size);
        return NULL;
    }

    struct buffer *undecoded = &reader->undecoded;
    buffer_append(undecoded, piece.data, piece.size);
    if (!undecoded->size || (undecoded->size < UTF16_MARK_BYTES && !is_last))
        return NULL;
    reader->encoding = reader->encoding ?: encoding_of(buffer_bytes(undecoded));
    if (strcmp(reader->encoding, UTF8) != 0)
        return decode_utf16(reader, is_last);
    reader->text = *undecoded;
    *undecoded = (struct buffer){0};
    return NULL;
}

/* NULL until enough text has arrived to tell. */
static const char *line_ends_of(const struct text_reader *reader, bool is_last)
{
    size_t size = MIN(reader->text.size, HEAD_BYTES);
    if (reader->keeps_controls || memchr(reader->text.data, '\n', size))
        return "\n";
    if (size < HEAD_BYTES && !is_last)
        return NULL;
    return size && memchr(reader->text.data, '\r', size - 1) ? "\r\n" : "\n";
}

/* The first byte from `from` on that ends a line or is not allowed in one; else `limit`, a NUL. */
static char *find_line_end(const struct text_reader *reader, char *from, char *limit)
{
    if (reader->keeps_controls)
        return memchr(from, '\n', limit - from) ?: limit;
    return from + strcspn(from, reader->line_ends);
}

struct error *text_reader_feed(struct text_reader *reader, struct bytes piece, bool is_last,
                               text_line_handler *handle, void *context)
{
    size_t searched = reader->line_ends ? reader->text.size : 0;
    TRY(decode(reader, piece, is_last));
    char *text = buffer_string(&reader->text);
    char *limit = text + reader->text.size;
    reader->line_ends = reader->line_ends ?: line_ends_of(reader, is_last);

    char *start = text;
    while (reader->line_ends && start < limit) {
        char *end = find_line_end(reader, MAX(start, text + searched), limit);
        size_t size = end - start - (!reader->keeps_controls && end > start && end[-1] == '\r');
        if (size > reader->max_line_bytes)
            return error_new("line %zu is longer than the limit of %s bytes",
                             reader->line_number + 1, text_count(reader->max_line_bytes).text);
        if (end == limit && !is_last)
            break;
        if (end < limit && !*end)
            return error_new("line %zu has a NUL byte, which is not text; " TEXT_READER_NUL_ADVICE,
                             reader->line_number + 1);

        struct cursor line = cursor_over((struct bytes){(uint8_t *)start, size});
        start[size] = 0;
        start = MIN(end + 1, limit);

        /* Files that were joined with cat have their marks at the start of any line. */
        cursor_accept(&line, UTF8_MARK);
        reader->line_number++;
        TRY(handle(context, cursor_bytes(&line, cursor_left(&line))));
    }
    drop_front(&reader->text, start - text);
    return NULL;
}
