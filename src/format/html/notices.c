#include "format/html/notices.h"

#include "analysis/advice.h"
#include "analysis/heap_figures.h"
#include "analysis/shortfalls.h"
#include "analysis/tally.h"

enum {
    MIN_UNNAMED_PERCENT = 1, /* less is not worth a reader's attention */
};

void html_notice(json_t *page, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvformat(format, arguments);
    va_end(arguments);
    html_add(
        page, "notices",
        json_pack("{soso}", "text", json_value_printable(text), "fix", json_value_printable(fix)));
}

static void add_gaps(json_t *page, const struct selection *selection, const char *prefix)
{
    const struct profile *profile = selection->profile;
    AUTO_TALLY struct tally tally;
    tally_init(&tally, profile);

    uint64_t lost = profile->totals.lost;
    AUTO_FREE char *fix = xformat("To lose fewer, %s.", advice_for_lost_samples(profile));
    if (lost)
        html_notice(page, fix, "%s%s of the %s (%s) were lost.", prefix,
                    text_share(lost, tally.samples + lost).text,
                    selection->is_heap ? "events" : "samples", text_count(lost).text);
    if (!profile->finished)
        html_notice(page, "Stop a recording with Ctrl-C or SIGTERM, and copy the whole file.",
                    "%sThe recording is unfinished: its end is missing.", prefix);
}

void html_add_notices(json_t *page, const struct selection *selection, const char *prefix)
{
    const struct profile *profile = selection->profile;
    add_gaps(page, selection, prefix);
    struct heap_caveats caveats = heap_caveats_of(profile, selection);
    for (size_t i = 0; i < caveats.count; i++)
        html_notice(page, "", "%s%s", prefix, caveats.items[i]);

    AUTO_SHORTFALLS shortfall_list shortfalls = {0};
    shortfalls_add_truncated(&shortfalls, profile, 0);
    shortfalls_add_unnamed(&shortfalls, selection, MIN_UNNAMED_PERCENT);
    vector_for_each (shortfall, &shortfalls)
        html_notice(page, shortfall->fix, "%s%s", prefix, shortfall->text);

    vector_for_each (warning, &profile->warnings)
        html_notice(page, "", "%s%s", prefix, profile_text(profile, *warning));
}
