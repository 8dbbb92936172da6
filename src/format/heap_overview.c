/* What `top` shows of a heap when no metric is asked for: totals, then sites by peak and by leak.
 */
#include "analysis/heap_figures.h"
#include "analysis/heap_sites.h"
#include "format/listing.h"
#include "profile/heap.h"

#define FIGURES "%6s  %8s  %*s"

enum {
    KEY_WIDTH = 10,
    CURVE_CELLS = 48,
    MIN_BLOCKS_WIDTH = 6,
};

struct section {
    const char *heading;
    enum heap_site_amount amount;
    uint64_t total;
    int blocks_width; /* 0 leaves that column out */
};

/* Each cell shows the most that was live in its share of the time. */
static void put_curve(struct buffer *out, const struct profile *profile)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t tallest = ARRAY_SIZE(bars) - 1;
    const struct profile_heap_point *point = profile->heap_timeline.items;
    const struct profile_heap_point *end = point + profile->heap_timeline.count;
    uint64_t span_ns = MAX(profile->totals.duration_ns, end[-1].time_ns);
    double peak = (double)heap_peak(profile).bytes;

    buffer_format(out, "%-*s ", KEY_WIDTH, "over time");
    uint64_t live = 0;
    for (size_t cell = 1; cell <= CURVE_CELLS; cell++) {
        uint64_t most = live;
        for (; point < end && point->time_ns / (span_ns / CURVE_CELLS + 1) < cell; point++) {
            live = point->bytes;
            most = MAX(most, live);
        }
        buffer_text(out, bars[(size_t)((double)most / peak * (double)tallest + 0.5)]);
    }
    buffer_format(out, " %s\n", text_duration(span_ns).text);
}

static void put_site(struct listing *listing, const struct section *section,
                     const struct heap_sites *sites, const struct heap_site *site)
{
    const struct label *labels = sites->labels.list.items;
    uint64_t bytes = site->amounts[section->amount];
    int width = section->blocks_width;
    AUTO_FREE char *figures =
        xformat(FIGURES "%s", text_share(bytes, section->total).text, text_size(bytes).text, width,
                width ? text_count(site->amounts[SITE_LIVE_COUNT]).text : "", width ? "  " : "");
    listing_line(listing, figures, &labels[site->chain[0]]);

    AUTO_FREE char *through = xformat("%*s  through ", (int)strlen(figures), "");
    AUTO_FREE char *from = xformat("%*s  from ", (int)strlen(figures), "");
    if (site->through)
        listing_line(listing, through, &labels[site->through]);
    for (size_t i = 1; i < HEAP_SITE_DEPTH && site->chain[i]; i++)
        listing_line(listing, from, &labels[site->chain[i]]);

    AUTO_FREE char *in = xformat("%*s  in thread ", (int)strlen(figures), "");
    if (site->thread && sites->has_several_threads)
        listing_line(listing, in, &labels[site->thread]);
}

static void put_section(struct listing *listing, const struct section *section,
                        struct heap_sites *sites)
{
    struct buffer *out = &listing->sink->text;
    size_t count = heap_sites_rank(sites, section->amount);
    size_t shown = listing->options->max_sites ? MIN(count, listing->options->max_sites) : count;
    if (!count)
        return;

    int width = section->blocks_width;
    AUTO_FREE char *headings = xformat(FIGURES "%s%s", "share", "bytes", width,
                                       width ? "blocks" : "", width ? "  " : "", section->heading);
    buffer_u8(out, '\n');
    listing_bold_line(listing, headings);

    uint64_t rest = section->total;
    for (const struct heap_site *site = sites->list.items; site < sites->list.items + shown;
         site++) {
        put_site(listing, section, sites, site);
        rest -= MIN(rest, site->amounts[section->amount]);
    }
    if (shown < count)
        buffer_format(out, FIGURES "%sin %s more; -n 0 shows every site\n",
                      text_share(rest, section->total).text, text_size(rest).text, width, "",
                      width ? "  " : "", text_count(count - shown).text);
}

void format_heap_overview(struct sink *sink, const struct selection *selection,
                          const struct format_options *options)
{
    struct listing listing;
    listing_head(&listing, sink, selection, options);
    buffer_u8(&sink->text, '\n');
    if (!selection->samples && !selection->total) {
        buffer_format(&sink->text, "%s\n", selection_empty_reason(selection));
        return;
    }

    struct heap_figures figures = heap_figures_of(selection->profile, selection);
    heap_put_figures(&sink->text, selection->profile, selection, KEY_WIDTH);
    if (!selection->filter && heap_peak(selection->profile).bytes)
        put_curve(&sink->text, selection->profile);

    CLEANUP(heap_sites_deinit) struct heap_sites sites;
    heap_sites_init(&sites, selection);
    int width = (int)MAX(strlen(text_count(figures.live_count).text), MIN_BLOCKS_WIDTH);
    put_section(&listing,
                &(struct section){"live at the peak", SITE_PEAK_BYTES, figures.peak_bytes, 0},
                &sites);
    put_section(&listing,
                &(struct section){"not freed", SITE_LIVE_BYTES, figures.live_bytes, width}, &sites);
    buffer_text(&sink->text, "\n--metric alloc_count shows who allocates most often, "
                             "and -f tree the whole stacks.\n");
    listing_end(&listing);
}
