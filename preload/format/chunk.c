#include "format/chunk.h"

bool chunk_add(struct chunk *chunk, enum record_kind kind, const void *row) {
    return buffer_append(&chunk->rows[kind], row, record_layouts[kind].size_bytes);
}

bool chunk_add_string(struct chunk *chunk, uint32_t id, const char *text, size_t size_bytes) {
    struct record_string string = {id,
                                   size_bytes < STRING_MAX_BYTES ? size_bytes : STRING_MAX_BYTES};
    return buffer_append(&chunk->text, text, string.size_bytes) &&
           chunk_add(chunk, RECORD_STRING, &string);
}

void chunk_clear(struct chunk *chunk) {
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++)
        chunk->rows[kind].size_bytes = 0;
    chunk->text.size_bytes = 0;
}

void chunk_release(struct chunk *chunk) {
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++)
        buffer_release(&chunk->rows[kind]);
    buffer_release(&chunk->text);
}

void chunk_codec_release(struct chunk_codec *codec) {
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    buffer_release(&codec->raw);
    buffer_release(&codec->values);
    buffer_release(&codec->block_ends);
    buffer_release(&codec->visited_rows);
    *codec = (struct chunk_codec){0};
}
