#include "push/verdict.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    MAX_QUOTE_BYTES = 240,
    MASK_MARGIN_BYTES = 16, /* so that a secret which the cut divides is still recognised */
};

static const char *advice_for(long status)
{
    if (status / 100 == 3)
        return " (redirects are not followed; give the final address)";
    if (status == 401 || status == 403)
        return " (check the credentials)";
    if (status == 404 || status == 405)
        return " (check that the URL is the store's base address, and that it takes profiles)";
    if (status == 407)
        return " (check the proxy's credentials)";
    return "";
}

/* An error may come as text or inside a protobuf message, whose other bytes become spaces. */
static void append_words(struct buffer *out, struct bytes bytes)
{
    bool has_gap = false;
    for (size_t i = 0; i < bytes.size && out->size < MAX_QUOTE_BYTES + MASK_MARGIN_BYTES; i++) {
        if (bytes.data[i] <= ' ') {
            has_gap = out->size > 0;
            continue;
        }
        if (has_gap)
            buffer_u8(out, ' ');
        buffer_u8(out, bytes.data[i]);
        has_gap = false;
    }
}

/* A server can echo a secret in any encoding, so only leaving its words out is safe. */
static void append_quote(struct buffer *reason, const struct store *store, struct bytes said)
{
    AUTO_BUFFER struct buffer words = {0};
    append_words(&words, said);
    if (!words.size)
        return;

    CLEANUP(secrets_deinit) struct secrets secrets = {0};
    store_list_secrets(store, &secrets);
    if (secrets.texts.count && !store->shows_replies) {
        buffer_text(reason, "; --show-replies prints its words");
        return;
    }

    char *text = buffer_string(&words);
    secrets_mask(&secrets, text);
    bool is_long = words.size > MAX_QUOTE_BYTES;
    size_t length = is_long ? text_boundary(text, MAX_QUOTE_BYTES) : words.size;
    buffer_format(reason, ": \"%.*s%s\"", (int)length, text, is_long ? "…" : "");
}

static struct verdict refusal(char *reason)
{
    return (struct verdict){VERDICT_REFUSED, .reason = reason};
}

static struct verdict read_success(const struct store *store, const struct http_reply *reply)
{
    if (reply->is_web_page)
        return refusal(xformat("it answered %ld with a web page (check that the URL is the store's "
                               "base address, and that no login page stands before it)",
                               reply->status));
    if (reply->is_too_large)
        return refusal(
            xformat("its reply is larger than the limit of %d MiB", HTTP_MAX_REPLY_BYTES >> 20));
    if (reply->is_cut)
        return (struct verdict){
            VERDICT_DELIVERED,
            .reason = xstrdup("it took a request, but the rest of its reply was cut off")};

    struct push_remark remark = {0};
    if (store->protocol->read_reply)
        store->protocol->read_reply(buffer_bytes(&reply->body), &remark);
    AUTO_FREE char *message = remark.message;

    struct verdict verdict = {VERDICT_DELIVERED, .rejected_profiles = remark.rejected_profiles};
    if (!remark.rejected_profiles && !(message && *message))
        return verdict;

    AUTO_BUFFER struct buffer reason = {0};
    if (remark.rejected_profiles)
        buffer_format(&reason, "it rejected %" PRIu64 " of a request's profiles",
                      remark.rejected_profiles);
    else
        buffer_text(&reason, "it took a request with a warning");
    if (message)
        append_quote(&reason, store, (struct bytes){(uint8_t *)message, strlen(message)});
    verdict.reason = xstrdup(buffer_string(&reason));
    return verdict;
}

struct verdict verdict_of(const struct store *store, const struct http_reply *reply)
{
    if (reply->failure)
        return (struct verdict){VERDICT_RETRY, reply->retry_after_ns,
                                .reason = xstrdup(reply->failure)};
    if (reply->status / 100 == 2)
        return read_success(store, reply);

    AUTO_BUFFER struct buffer reason = {0};
    buffer_format(&reason, "it answered %ld%s", reply->status, advice_for(reply->status));
    append_quote(&reason, store, buffer_bytes(&reply->body));
    return (struct verdict){
        .kind = store->protocol->is_retryable(reply->status) ? VERDICT_RETRY : VERDICT_REFUSED,
        .retry_after_ns = reply->retry_after_ns,
        .may_blame_request = reply->status == 500,
        .reason = xstrdup(buffer_string(&reason)),
    };
}
