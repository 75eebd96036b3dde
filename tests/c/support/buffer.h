/* Memory between two inaccessible pages, so that straying past either end crashes. */
#ifndef TESTS_BUFFER_H
#define TESTS_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    PLACE_AT_START, /* right after the first page, and so aligned to a cache line */
    PLACE_AT_END,   /* as near the second as the alignment allows */
    PLACE_OFF_LINE  /* at an odd multiple of the alignment */
} placement;

typedef struct {
    size_t bytes, alignment;
    placement place;
    unsigned char filler; /* every accessible byte starts as this */
} buffer_request;

typedef struct {
    unsigned char *data;
    unsigned char *zone; /* all that is accessible: the data and the slack around it */
    size_t zone_bytes;
    buffer_request request;
} buffer;

/* Bytes that are a NaN in every floating-point type. */
enum {
    NAN_FILLER = 0xff
};

buffer buffer_create(buffer_request request);
void buffer_make_read_only(const buffer *memory);
bool buffer_slack_is_intact(const buffer *memory);
void buffer_destroy(const buffer *memory);

#endif
