#include "format/html/document.h"

#include "base/base64.h"
#include "base/gzip.h"
#include "web/viewer.html.h"

/* Each part is compressed alone, so that each gets a code that suits it. */
static void put_part(struct sink *sink, struct bytes bytes)
{
    AUTO_BUFFER struct buffer packed = {0};
    gzip_compress(&packed, bytes);
    buffer_text(&sink->text, "<script type=\"application/gzip\">");
    base64_encode(&sink->text, buffer_bytes(&packed));
    buffer_text(&sink->text, "</script>\n");
    sink_drain(sink);
}

void html_write_document(struct sink *sink, const json_t *page, const struct html_columns *columns)
{
    AUTO_FREE char *description = json_dumps(page, JSON_COMPACT);
    if (!description)
        memory_exhausted();

    struct buffer *out = &sink->text;
    buffer_text(out, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<title>");
    text_markup(out, json_string_value(json_object_get(page, "title")));
    buffer_text(out, " – hotwick</title>\n");
    buffer_text(out, viewer_html);
    buffer_text(out, "</head>\n<body>\n<noscript>This profile needs JavaScript. "
                     "Save the file, and open it in a browser.</noscript>\n");

    put_part(sink, (struct bytes){(const uint8_t *)description, strlen(description)});
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        put_part(sink, buffer_bytes(&columns->of[i]));
    buffer_text(out, "</body>\n</html>\n");
}
