#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

PRINTF_LIKE(1, 2) static struct short_text short_format(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof(result.text), format, arguments);
    va_end(arguments);
    return result;
}

struct short_text text_count(uint64_t count)
{
    struct short_text digits = short_format("%" PRIu64, count);
    struct short_text result = {0};
    char *out = result.text;
    for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[i];
    }
    return result;
}

struct short_text text_duration(uint64_t ns)
{
    if (ns >= NS_PER_SECOND)
        return short_format("%.2f s", (double)ns / 1e9);
    if (ns >= NS_PER_MS)
        return short_format("%.1f ms", (double)ns / 1e6);
    return short_format("%.0f µs", (double)ns / 1e3);
}

struct short_text text_size(uint64_t bytes)
{
    if (bytes < 1000)
        return short_format("%" PRIu64 " B", bytes);

    const char *prefix = "kMGTPE";
    double size = (double)bytes / 1000;
    for (; size >= 999.95; prefix++)
        size /= 1000;
    return short_format("%.1f %cB", size, *prefix);
}

struct short_text text_share(uint64_t part, uint64_t whole)
{
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (percent > 0 && percent < 0.05)
        return short_format("<0.1%%");
    return short_format("%.1f%%", part < whole ? MIN(percent, 99.9) : percent);
}

struct short_text text_date(uint64_t unix_ns)
{
    time_t seconds = (time_t)(unix_ns / NS_PER_SECOND);
    struct tm local;
    struct short_text date = {0};
    if (seconds && localtime_r(&seconds, &local))
        strftime(date.text, sizeof(date.text), "%F %T %z", &local);
    return date;
}
