/* Copies that reorder. They only load, shuffle and store, so every bit pattern survives, and one
 * compilation serves all types whose size is a multiple of its word. */
#include "base/integers.h"
#include "cpu/kernels/kernels.h"
#include "cpu/simd/vector.h"

enum {
    VECTOR = EL_VECTOR_BYTES,
    WORD = sizeof(real),
    LINE = 64
};

/* One pattern, done at one place. `constant` is fixed in each instance. */
typedef void pattern(const el_move *move, int constant, char *to, const char *from,
                     el_prefetch *prefetch);

INLINE void at_each_hop(pattern *copy, int constant, const el_move *move, char *to,
                        const char *from, el_prefetch *shared) {
    el_prefetch prefetch = *shared;
    const el_hop *end = move->hops + move->hop_count, step = move->step;
    for (int64_t i = 0, count = move->count; i < count; i++)
        for (const el_hop *hop = move->hops; hop < end; hop++)
            copy(move, constant, to + (i * step.to + hop->to), from + (i * step.from + hop->from),
                 &prefetch);
    *shared = prefetch;
}

INLINE void copy_prefix(char *to, const char *from, int64_t bytes) {
    prefix first = v_prefix(bytes / WORD);
    v_store_prefix(to, v_load_prefix(from, first), first);
}

/* At least one vector. The last overlaps its neighbour, which is cheaper than a mask. */
INLINE void copy_vectors(char *to, const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes - VECTOR; at += VECTOR)
        v_store(to + at, v_load(from + at));
    v_store(to + bytes - VECTOR, v_load(from + bytes - VECTOR));
}

INLINE void copy_bytes(char *to, const char *from, int64_t bytes) {
    if (bytes < VECTOR)
        copy_prefix(to, from, bytes);
    else
        copy_vectors(to, from, bytes);
}

INLINE void copy_unit(const el_move *move, int streaming, char *to, const char *from,
                      el_prefetch *prefetch) {
    int64_t at = 0, end = move->unit;
    if (streaming) {
        at = el_min(end, (int64_t)(-(uintptr_t)to % LINE));
        copy_bytes(to, from, at);
    }
    for (; at + EL_MOVE_TICK_BYTES < end; at += EL_MOVE_TICK_BYTES) {
        el_prefetch_tick(prefetch);
        UNROLL
        for (int64_t i = at; i < at + EL_MOVE_TICK_BYTES; i += VECTOR) {
            if (streaming)
                v_stream(to + i, v_load(from + i));
            else
                v_store(to + i, v_load(from + i));
        }
    }
    el_prefetch_tick(prefetch);
    for (int64_t lines_end = end - (end - at) % LINE; streaming && at < lines_end; at += VECTOR)
        v_stream(to + at, v_load(from + at));
    copy_bytes(to + at, from + at, end - at);
}

static void units(const el_move *move, char *to, const char *from, el_prefetch *prefetch) {
    at_each_hop(copy_unit, false, move, to, from, prefetch);
}

static void stream(const el_move *move, char *to, const char *from, el_prefetch *prefetch) {
    at_each_hop(copy_unit, true, move, to, from, prefetch);
}

INLINE void scalars_of(size_t bytes, const el_move *move, char *to, const char *from,
                       el_prefetch *shared) {
    el_prefetch prefetch = *shared;
    const el_hop *end = move->hops + move->hop_count, step = move->step;
    for (int64_t i = 0, count = move->count; i < count; i++) {
        char *to_base = to + i * step.to;
        const char *from_base = from + i * step.from;
        el_prefetch_tick(&prefetch);
        _Pragma("GCC unroll 4") for (const el_hop *hop = move->hops; hop < end; hop++)
            memcpy(to_base + hop->to, from_base + hop->from, bytes);
    }
    *shared = prefetch;
}

static void scalars(const el_move *move, char *to, const char *from, el_prefetch *prefetch) {
    if (move->unit == 2)
        scalars_of(2, move, to, from, prefetch);
    else if (move->unit == 4)
        scalars_of(4, move, to, from, prefetch);
    else if (move->unit == 8)
        scalars_of(8, move, to, from, prefetch);
    else
        scalars_of(16, move, to, from, prefetch);
}

/* Part of a matrix that fits the registers. */
typedef struct {
    char *to;
    const char *from;
    const int64_t *to_rows, *from_rows;
    int64_t width, height;
} square;

INLINE void transpose_square(square part, int words) {
    int side = REALS / words;
    prefix across = v_prefix(part.width * words), down = v_prefix(part.height * words);
    vec rows[REALS];
    UNROLL
    for (int y = 0; y < side; y++) {
        const char *from = part.from + part.from_rows[y < part.height ? y : 0];
        rows[y] = part.width == side ? v_load(from) : v_load_prefix(from, across);
    }
    UNROLL
    for (int round = 0; round < 4; round++) {
        int distance = 1 << round;
        UNROLL
        for (int y = 0; y < side; y++)
            if (y + distance < side && !(y & distance))
                v_exchange_blocks(&rows[y], &rows[y + distance], distance * words);
    }
    UNROLL
    for (int x = 0; x < side; x++) {
        if (x < part.width && part.height == side)
            v_store(part.to + part.to_rows[x], rows[x]);
        else if (x < part.width)
            v_store_prefix(part.to + part.to_rows[x], rows[x], down);
    }
}

INLINE void transpose_matrix(const el_move *move, int words, char *to, const char *from,
                             el_prefetch *prefetch) {
    int64_t side = REALS / words, unit = (int64_t)words * WORD;
    int64_t width = move->matrix.width, height = move->matrix.height;
    int64_t wide = el_min(side, width), high = el_min(side, height);
    for (int64_t down = 0; down < height; down += side) {
        for (int64_t across = 0; across < width; across += side) {
            /* The last square of each side overlaps its neighbour. */
            int64_t x = el_min(across, width - wide), y = el_min(down, height - high);
            square part = {to + y * unit,
                           from + x * unit,
                           move->matrix.to_rows + x,
                           move->matrix.from_rows + y,
                           side,
                           side};
            el_prefetch_tick(prefetch);
            if (wide == side && high == side) {
                transpose_square(part, words);
            } else {
                part.width = wide;
                part.height = high;
                transpose_square(part, words);
            }
        }
    }
}

static void transpose(const el_move *move, char *to, const char *from, el_prefetch *prefetch) {
    int64_t words = move->unit / WORD;
    if (words == 1)
        at_each_hop(transpose_matrix, 1, move, to, from, prefetch);
    else if (words == 2 || REALS == 4)
        at_each_hop(transpose_matrix, 2, move, to, from, prefetch);
    else if (words == 4 || REALS == 8)
        at_each_hop(transpose_matrix, 4, move, to, from, prefetch);
    else
        at_each_hop(transpose_matrix, 8, move, to, from, prefetch);
}

#if EL_REAL_BITS == 32
INLINE void shuffle_window(const el_move *move, int vectors, char *to, const char *from,
                           el_prefetch *prefetch) {
    el_prefetch_tick(prefetch);
    vec sources[EL_MAX_WINDOW_VECTORS];
    UNROLL
    for (int i = 0; i < vectors; i++)
        sources[i] = v_load(from + move->window.places[i].from);
    UNROLL
    for (int v = 0; v < vectors; v++) {
        word_vec index = (word_vec)v_load(move->window.index[v]);
        vec value = v_permute(sources[0], sources[vectors > 1], index);
        if (vectors > 2)
            value = v_select(index < 2 * REALS, value,
                             v_permute(sources[2], sources[vectors - 1], index));
        v_store(to + move->window.places[v].to, value);
    }
}

static void window(const el_move *move, char *to, const char *from, el_prefetch *prefetch) {
    int vectors = move->window.vectors;
    if (vectors == 1)
        at_each_hop(shuffle_window, 1, move, to, from, prefetch);
    else if (vectors == 2)
        at_each_hop(shuffle_window, 2, move, to, from, prefetch);
    else if (vectors == 3)
        at_each_hop(shuffle_window, 3, move, to, from, prefetch);
    else
        at_each_hop(shuffle_window, 4, move, to, from, prefetch);
}
#define WINDOW window
#else
#define WINDOW NULL
#endif

static void fence(void) {
    v_stream_fence();
}

const el_move_kernels EL_KERNEL_EXPORT(move) = {
    VECTOR, WORD, {units, stream, scalars, transpose, WINDOW}, fence};
