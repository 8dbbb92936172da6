#include "base/text_reader.h"

#include <errno.h>
#include <iconv.h>

#include "base/bytes.h"
#include "base/text.h"

#define UTF8 "UTF-8"
#define UTF8_MARK "\xef\xbb\xbf"

enum {
    UTF16_MARK_BYTES = 2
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
    drop_front(&reader->undecoded, reader->undecoded.size - left);
    if (is_invalid || (is_last && left))
        return error_new("it begins as %s, but %s", reader->encoding,
                         is_invalid ? "holds an invalid character" : "ends inside a character");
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

/* The first byte from `from` on that ends a line or is not allowed in one; else `limit`, a NUL. */
static char *find_line_end(const struct text_reader *reader, char *from, char *limit)
{
    if (reader->keeps_controls)
        return memchr(from, '\n', limit - from) ?: limit;
    return from + strcspn(from, "\r\n");
}

struct error *text_reader_feed(struct text_reader *reader, struct bytes piece, bool is_last,
                               text_line_handler *handle, void *context)
{
    size_t searched = reader->text.size;
    TRY(decode(reader, piece, is_last));
    char *text = buffer_string(&reader->text);
    char *limit = text + reader->text.size;

    char *start = text;
    while (start < limit) {
        char *end = find_line_end(reader, MAX(start, text + searched), limit);
        struct cursor line = cursor_over((struct bytes){(uint8_t *)start, end - start});
        if (line.size > reader->max_line_bytes)
            return error_new("line %zu is longer than the limit of %s bytes",
                             reader->line_number + 1, text_count(reader->max_line_bytes).text);
        if (end == limit && !is_last)
            break;
        if (end < limit && !*end)
            return error_new("line %zu has a NUL byte, which is not text; " TEXT_READER_NUL_ADVICE,
                             reader->line_number + 1);

        bool completes_crlf = reader->is_after_cr && *start == '\n';
        reader->is_after_cr = *end == '\r';
        *end = 0;
        start = MIN(end + 1, limit);
        if (completes_crlf)
            continue;

        /* Files that were joined with cat have their marks at the start of any line. */
        cursor_accept(&line, UTF8_MARK);
        reader->line_number++;
        TRY(handle(context, cursor_bytes(&line, cursor_left(&line))));
    }
    drop_front(&reader->text, start - text);
    return NULL;
}
