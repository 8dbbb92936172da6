#include "push/secrets.h"

#include "base/base64.h"
#include "push/address.h"

enum {
    PIECE_BYTES = 6
};

void secrets_deinit(struct secrets *secrets)
{
    vector_for_each (text, &secrets->texts)
        free(*text);
    vector_deinit(&secrets->texts);
}

static void add_whole(struct secrets *secrets, const char *text, size_t length)
{
    if (length)
        vector_push(&secrets->texts, xstrndup(text, length));
}

void secrets_add(struct secrets *secrets, const char *text)
{
    add_whole(secrets, text, strlen(text));

    /* A short token after "Bearer ", "user:" or "key=" is no piece of the whole. */
    const char *last = text + strlen(text);
    while (last > text && !strchr(" :=", last[-1]))
        last--;
    if (last > text)
        add_whole(secrets, last, strlen(last));
}

void secrets_add_login(struct secrets *secrets, const char *login)
{
    secrets_add(secrets, login);
    AUTO_FREE char *decoded = address_unescape(login);
    if (decoded)
        secrets_add(secrets, decoded);

    const char *sent = decoded ?: login;
    AUTO_BUFFER struct buffer encoded = {0};
    base64_encode(&encoded, (struct bytes){(const uint8_t *)sent, strlen(sent)});
    secrets_add(secrets, buffer_string(&encoded));
}

void secrets_mask(const struct secrets *secrets, char *text)
{
    AUTO_FREE char *original = xstrdup(text);
    vector_for_each (secret, &secrets->texts) {
        size_t length = strlen(*secret);
        size_t size = MIN(length, PIECE_BYTES);
        for (size_t start = 0; start + size <= length; start++) {
            char piece[PIECE_BYTES + 1] = {0};
            memcpy(piece, *secret + start, size);
            for (const char *at = original; (at = strcasestr(at, piece)); at++)
                memset(text + (at - original), '*', size);
        }
    }
}
