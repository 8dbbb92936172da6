#include "capture/heap/ledger_accounts.h"

#include "profile/heap.h"

enum series {
    SERIES_ALLOCATED,
    SERIES_LIVE,
    SERIES_PEAK,
};

/* Stretches grow with the recording's age, so that short and long runs both get a useful curve. */
enum {
    MIN_STRETCH_NS = 1000 * 1000,
    STRETCHES_PER_AGE = 50,
};

struct amount {
    uint64_t count;
    uint64_t bytes;
};

struct account {
    struct ledger_site site;
    bool is_unsettled;
    uint64_t last_allocation_ns;
    struct amount allocated; /* these two count in parts of ONE_BLOCK */
    struct amount unfreed;
    uint64_t held_bytes;

    /* What it held at that peak. If a later one has come, it has not changed since. */
    uint64_t peak_serial;
    uint64_t peak_bytes;

    /* What the profile has been told, in whole blocks. */
    struct amount told_allocated;
    struct amount told_unfreed;
    uint64_t told_peak_bytes;
};

static void add_series(struct profile *profile, const char *count, const char *value,
                       const char *preferred)
{
    struct profile_series series = {.event = profile_string(profile, HEAP_EVENT)};
    series.count_metric = profile_string(profile, count);
    series.value_metric = profile_string(profile, value);
    series.default_metric = profile_string(profile, preferred);
    vector_push(&profile->series, series);
}

void accounts_init(struct accounts *accounts, struct profile *profile)
{
    *accounts = (struct accounts){.profile = profile, .first_series = profile->series.count};
    add_series(profile, HEAP_ALLOC_COUNT, HEAP_ALLOC_BYTES, "");
    add_series(profile, HEAP_LIVE_COUNT, HEAP_LIVE_BYTES, "");
    add_series(profile, "", HEAP_PEAK_BYTES, HEAP_PEAK_BYTES);
}

void accounts_deinit(struct accounts *accounts)
{
    intern_deinit(&accounts->sites);
    vector_deinit(&accounts->list);
    vector_deinit(&accounts->unsettled);
}

uint64_t accounts_weigh(uint64_t size, double weight)
{
    if (!(weight > 1))
        return size;
    double bytes = (double)size * weight + 0.5;
    return bytes < (double)INT64_MAX ? (uint64_t)bytes : INT64_MAX;
}

static struct amount in_whole_blocks(struct amount amount)
{
    return (struct amount){(amount.count + ONE_BLOCK / 2) / ONE_BLOCK, amount.bytes};
}

static uint64_t bytes_at_peak(const struct accounts *accounts, const struct account *account)
{
    return account->peak_serial == accounts->peak_serial ? account->peak_bytes
                                                         : account->held_bytes;
}

/* Call it before each change: an account notes its part of a peak only when that would be lost. */
static struct account *open_account(struct accounts *accounts, uint32_t id)
{
    struct account *account = &accounts->list.items[id];
    account->peak_bytes = bytes_at_peak(accounts, account);
    account->peak_serial = accounts->peak_serial;
    if (!account->is_unsettled)
        vector_push(&accounts->unsettled, id);
    account->is_unsettled = true;
    return account;
}

static void end_stretch(struct accounts *accounts)
{
    if (!accounts->has_stretch)
        return;
    accounts->has_stretch = false;
    if (accounts->highest.bytes > accounts->latest.bytes ||
        accounts->highest.time_ns < accounts->latest.time_ns)
        vector_push(&accounts->profile->heap_timeline, accounts->highest);
    vector_push(&accounts->profile->heap_timeline, accounts->latest);
}

static void set_held_bytes(struct accounts *accounts, uint64_t time_ns, uint64_t bytes)
{
    accounts->held_bytes = bytes;
    if (bytes > accounts->peak_bytes) {
        accounts->peak_bytes = bytes;
        accounts->peak_serial++;
    }

    /* Clocks of different CPUs can disagree a little. */
    time_ns = MAX(time_ns, accounts->latest.time_ns);
    if (time_ns >= accounts->stretch_end_ns)
        end_stretch(accounts);
    accounts->latest = (struct profile_heap_point){time_ns, bytes};
    if (!accounts->has_stretch)
        accounts->stretch_end_ns = time_ns + MAX(MIN_STRETCH_NS, time_ns / STRETCHES_PER_AGE);
    if (!accounts->has_stretch || bytes > accounts->highest.bytes)
        accounts->highest = accounts->latest;
    accounts->has_stretch = true;
}

struct charge accounts_allocate(struct accounts *accounts, uint64_t time_ns,
                                const struct ledger_block *block, const struct ledger_site *site)
{
    struct charge charge = {
        .bytes = accounts_weigh(block->size, block->weight),
        .count = accounts_weigh(ONE_BLOCK, block->weight),
        .account = intern_add(&accounts->sites, site, sizeof(*site)),
    };
    if (charge.account == accounts->list.count)
        vector_push(&accounts->list, (struct account){.site = *site});

    struct account *account = open_account(accounts, charge.account);
    account->allocated.count += charge.count;
    account->allocated.bytes += charge.bytes;
    account->last_allocation_ns = time_ns;
    return charge;
}

void accounts_hold(struct accounts *accounts, uint64_t time_ns, const struct charge *charge)
{
    struct account *account = open_account(accounts, charge->account);
    account->unfreed.count += charge->count;
    account->unfreed.bytes += charge->bytes;
    account->held_bytes += charge->bytes;
    set_held_bytes(accounts, time_ns, accounts->held_bytes + charge->bytes);
}

void accounts_abandon(struct accounts *accounts, uint64_t time_ns, const struct charge *charge)
{
    open_account(accounts, charge->account)->held_bytes -= charge->bytes;
    set_held_bytes(accounts, time_ns, accounts->held_bytes - charge->bytes);
}

void accounts_release(struct accounts *accounts, uint64_t time_ns, const struct charge *charge)
{
    accounts_abandon(accounts, time_ns, charge);
    struct account *account = &accounts->list.items[charge->account];
    account->unfreed.count -= charge->count;
    account->unfreed.bytes -= charge->bytes;
}

static struct profile_sample sample_of(const struct accounts *accounts,
                                       const struct account *account, enum series series,
                                       uint64_t time_ns, struct amount amount)
{
    struct profile_sample sample = {
        .time_ns = time_ns,
        .count = amount.count,
        .value = amount.bytes,
        .series = accounts->first_series + series,
        .thread = account->site.thread,
        .stack = account->site.stack,
    };
    profile_set_context(accounts->profile, &sample,
                        (struct profile_context){.stop_reason = account->site.stop_reason});
    return sample;
}

static void tell_changes(struct accounts *accounts, struct account *account, uint64_t time_ns)
{
    struct profile *profile = accounts->profile;
    struct amount allocated = in_whole_blocks(account->allocated);
    struct amount more = {allocated.count - account->told_allocated.count,
                          allocated.bytes - account->told_allocated.bytes};
    if (more.count || more.bytes)
        vector_push(&profile->samples, sample_of(accounts, account, SERIES_ALLOCATED,
                                                 account->last_allocation_ns, more));
    account->told_allocated = allocated;

    struct amount unfreed = in_whole_blocks(account->unfreed);
    if (unfreed.count != account->told_unfreed.count ||
        unfreed.bytes != account->told_unfreed.bytes)
        vector_push(&profile->levels, sample_of(accounts, account, SERIES_LIVE, time_ns, unfreed));
    account->told_unfreed = unfreed;

    struct amount peak = {.bytes = bytes_at_peak(accounts, account)};
    if (peak.bytes != account->told_peak_bytes)
        vector_push(&profile->levels, sample_of(accounts, account, SERIES_PEAK, time_ns, peak));
    account->told_peak_bytes = peak.bytes;
}

void accounts_flush(struct accounts *accounts, uint64_t time_ns)
{
    end_stretch(accounts);

    size_t kept = 0;
    vector_for_each (id, &accounts->unsettled) {
        struct account *account = &accounts->list.items[*id];
        tell_changes(accounts, account, time_ns);

        /* Another site's allocation can make a new peak, and so change this one's part. */
        account->is_unsettled = account->told_peak_bytes != account->held_bytes;
        if (account->is_unsettled)
            accounts->unsettled.items[kept++] = *id;
    }
    accounts->unsettled.count = kept;
}

struct ledger_totals accounts_totals(const struct accounts *accounts)
{
    struct ledger_totals totals = {.peak_bytes = accounts->peak_bytes};
    vector_for_each (account, &accounts->list) {
        totals.allocations += in_whole_blocks(account->allocated).count;
        totals.allocated_bytes += account->allocated.bytes;
        totals.live_count += in_whole_blocks(account->unfreed).count;
        totals.live_bytes += account->unfreed.bytes;
    }
    return totals;
}
