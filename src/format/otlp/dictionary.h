/* The tables that all profiles of an OTLP message share. */
#pragma once

#include "format/locations.h"

struct otlp_dictionary {
    struct locations locations;
    struct intern attributes; /* these two hold encoded messages */
    struct intern stacks;
    struct table known_stacks; /* (stack, whether it is truncated) → index */
    struct table frame_types;  /* location → the index of its attribute */
    size_t max_depth;
    struct buffer scratch;
};

void otlp_dictionary_init(struct otlp_dictionary *dictionary, const struct profile *profile,
                          size_t max_depth);
void otlp_dictionary_deinit(struct otlp_dictionary *dictionary);

/* An attribute's value: untrusted text, or the number if that is NULL. */
struct otlp_value {
    const char *text;
    uint64_t number;
};

/* Appends an AnyValue as `field`. */
void otlp_put_value(struct buffer *out, uint32_t field, struct otlp_value value);

/* These return an index into their table. */
uint32_t otlp_dictionary_attribute(struct otlp_dictionary *dictionary, const char *key,
                                   struct otlp_value value);
uint32_t otlp_dictionary_stack(struct otlp_dictionary *dictionary,
                               const struct profile_sample *sample);

/* Appends the fields of a ProfilesDictionary. */
void otlp_dictionary_encode(struct otlp_dictionary *dictionary, struct buffer *out);
