/* Random layouts, and snapshots that reveal stray writes. */
#include "array.h"

#include "cases.h"
#include "random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Gaps stop growing once they outweigh the elements this much, or high ranks would not fit. */
enum {
    MAX_SPARSENESS = 4
};

static int64_t widen(int64_t stride) {
    if (random_chance(0.3))
        return stride * random_between(2, 3);
    /* Multiples of 16 keep rows aligned alike, which fast paths look for. */
    return random_chance(0.4) ? (stride + 15) / 16 * 16 : stride + random_between(1, 5);
}

static void choose_disjoint_strides(array *values, layout style) {
    int order[EINLOOM_MAX_RANK];
    for (int i = 0; i < values->rank; i++)
        order[i] = values->rank - 1 - i;
    if (style >= LAYOUT_SCATTERED)
        random_shuffle(order, values->rank);

    int64_t stride = 1, dense = 1;
    for (int i = 0; i < values->rank; i++) {
        bool may_widen = style >= LAYOUT_SCATTERED || (style == LAYOUT_PADDED && i > 0);
        if (may_widen && stride < MAX_SPARSENESS * dense && random_chance(0.4))
            stride = widen(stride);
        int axis = order[i];
        values->strides[axis] = style >= LAYOUT_SCATTERED && random_chance(0.3) ? -stride : stride;
        if (values->shape[axis] > 1) {
            stride *= values->shape[axis];
            dense *= values->shape[axis];
        }
    }
}

static void alias_strides(array *values) {
    for (int axis = 0; axis < values->rank; axis++) {
        if (random_chance(0.2))
            values->strides[axis] = 0;
        else if (random_chance(0.3))
            values->strides[axis] = random_between(-2, 3);
    }
}

static void list_offsets(array *values) {
    values->count = 1;
    for (int axis = 0; axis < values->rank; axis++)
        values->count *= values->shape[axis];
    values->offsets = allocate(values->count, sizeof *values->offsets);
    int64_t listed = values->count > 0;
    for (int axis = values->rank - 1; axis >= 0; axis--) {
        int64_t step = values->strides[axis] * el_dtype_size(values->dtype);
        for (int64_t i = listed; i < listed * values->shape[axis]; i++)
            values->offsets[i] = values->offsets[i - listed] + step;
        listed *= values->shape[axis];
    }
}

void array_allocate(array *values, layout style, unsigned char filler) {
    choose_disjoint_strides(values, style);
    if (style == LAYOUT_ALIASED)
        alias_strides(values);
    list_offsets(values);

    int64_t begin = 0, end = 0;
    for (int64_t i = 0; i < values->count; i++) {
        int64_t offset = values->offsets[i], after = offset + el_dtype_size(values->dtype);
        begin = offset < begin ? offset : begin;
        end = after > end ? after : end;
    }
    static const placement places[] = {PLACE_AT_START, PLACE_AT_START, PLACE_AT_END, PLACE_AT_END,
                                       PLACE_OFF_LINE};
    values->memory = buffer_create(
        (buffer_request){.bytes = (size_t)(end - begin),
                         .alignment = (size_t)el_dtype_size(el_dtype_real(values->dtype)),
                         .place = RANDOM_ITEM(places),
                         .filler = filler});
    values->data = values->memory.data - begin;
}

einloom_tensor *array_to_tensor(const array *values) {
    einloom_tensor *tensor = NULL;
    require_ok(einloom_tensor_view(values->data, values->dtype, values->rank, values->shape,
                                   values->strides, &tensor));
    return tensor;
}

array array_from_tensor(const einloom_tensor *tensor) {
    array values = {.dtype = einloom_tensor_dtype(tensor),
                    .rank = einloom_tensor_rank(tensor),
                    .data = einloom_tensor_data(tensor)};
    for (int axis = 0; axis < values.rank; axis++) {
        values.shape[axis] = einloom_tensor_shape(tensor)[axis];
        values.strides[axis] = einloom_tensor_strides(tensor)[axis];
    }
    list_offsets(&values);
    return values;
}

void array_destroy(array *values) {
    if (values->memory.zone)
        buffer_destroy(&values->memory);
    free(values->offsets);
    free(values->snapshot);
    *values = (array){0};
}

number array_get(const array *values, int64_t index) {
    return number_load(values->dtype, values->data + values->offsets[index]);
}

void array_set(const array *values, int64_t index, number value) {
    number_store(values->dtype, values->data + values->offsets[index], value);
}

void array_take_snapshot(array *values) {
    values->snapshot = allocate((int64_t)values->memory.zone_bytes, 1);
    memcpy(values->snapshot, values->memory.zone, values->memory.zone_bytes);
}

bool array_matches_snapshot(const array *values) {
    return memcmp(values->snapshot, values->memory.zone, values->memory.zone_bytes) == 0;
}

void array_restore(const array *values) {
    const unsigned char *saved = values->snapshot + (values->data - values->memory.zone);
    size_t size = (size_t)el_dtype_size(values->dtype);
    for (int64_t i = 0; i < values->count; i++)
        memcpy(values->data + values->offsets[i], saved + values->offsets[i], size);
    if (array_matches_snapshot(values))
        return;
    size_t byte = 0;
    while (values->snapshot[byte] == values->memory.zone[byte])
        byte++;
    fail_case("a write to no element, %td bytes from the result's first",
              values->memory.zone + byte - values->data);
}

uint64_t array_hash(const array *values) {
    return XXH3_64bits(values->memory.zone, values->memory.zone_bytes);
}

void array_note(const array *values) {
    note("%s, extent:stride", el_dtype_name(values->dtype));
    for (int axis = 0; axis < values->rank; axis++)
        note(" %" PRId64 ":%" PRId64, values->shape[axis], values->strides[axis]);
    note(", address %% 64 = %d", (int)((uintptr_t)values->data % 64));
}
