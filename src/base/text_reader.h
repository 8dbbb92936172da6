/*
 * Turns a text file that a person may have saved into lines of UTF-8. The file is UTF-8, or UTF-16
 * with a byte-order mark, and may arrive in pieces of any size. Lines end in LF or CRLF. A lone CR
 * ends one only if the first 4 KiB have one and no LF; otherwise it may be part of a name.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define TEXT_READER_NUL_ADVICE "if it is UTF-16 without a byte-order mark, save it as UTF-8"

/* `line` has no line end and no byte-order mark. A NUL follows it. */
typedef struct error *text_line_handler(void *context, struct bytes line);

/* Set the first two members, and leave the rest zero. */
struct text_reader {
    size_t max_line_bytes;
    bool keeps_controls; /* CR and NUL are part of a line. Otherwise a NUL is an error */

    size_t line_number;      /* of the line last handled, from 1 */
    struct buffer text;      /* the start of a line whose end has not arrived */
    struct buffer undecoded; /* the start of a character, or of the byte-order mark */
    const char *encoding;    /* NULL until the first two bytes have arrived */
    size_t decoded_bytes;    /* of UTF-16 */
    const char *line_ends;   /* each of these bytes ends a line; NULL until that is known */
};

void text_reader_deinit(struct text_reader *reader);
#define AUTO_TEXT_READER CLEANUP(text_reader_deinit)

/*
 * Calls `handle` for each line that `piece` completes. With `is_last`, the final line needs no line
 * end. Errors name no file, and end the reading.
 */
MUST_USE struct error *text_reader_feed(struct text_reader *reader, struct bytes piece,
                                        bool is_last, text_line_handler *handle, void *context);

/* Whether a file that begins with `head` has the byte-order mark of UTF-16. */
bool text_reader_is_utf16(struct bytes head);
