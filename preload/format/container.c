#include "format/container.h"

#include <string.h>

#include "format/hash.h"

#define SKIPPABLE_MAGIC 0x184d2a57u
#define TAG(type, name)                                                                            \
    { SKIPPABLE_MAGIC, sizeof(type) - 2 * sizeof(uint32_t), name }

const struct frame_tag trace_header_tag = TAG(struct trace_header, "gputrace");
const struct frame_tag chunk_index_tag = TAG(struct chunk_index, "gt-chunk");
const struct frame_tag trace_trailer_tag = TAG(struct trace_trailer, "gt-close");

_Static_assert(sizeof(struct trace_header) == 32 && sizeof(struct chunk_index) == 56 &&
                   sizeof(struct trace_trailer) == 24,
               "these are the sizes on disk");

bool frame_tag_equal(const struct frame_tag *a, const struct frame_tag *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static uint64_t index_checksum(const struct chunk_index *index) {
    return hash_bytes(index, offsetof(struct chunk_index, checksum));
}

void chunk_index_seal(struct chunk_index *index) {
    index->tag = chunk_index_tag;
    index->checksum = index_checksum(index);
}

bool chunk_index_valid(const struct chunk_index *index) {
    return frame_tag_equal(&index->tag, &chunk_index_tag) &&
           index->checksum == index_checksum(index) &&
           index->stored_bytes <= CHUNK_MAX_STORED_BYTES && index->raw_bytes <= CHUNK_MAX_RAW_BYTES;
}
