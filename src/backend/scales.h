/* The arithmetic of a rescaled run. Each tensor is divided by a power of two as it is made, which
 * rounds nothing. Every tensor is a factor of the result once, so the powers simply add up. The
 * GPU kernels compile this too, so it passes all by value. */
#ifndef EL_BACKEND_SCALES_H
#define EL_BACKEND_SCALES_H

#include <math.h>
#include <stdint.h>

#ifndef EL_SHARED_FUNCTION
#define EL_SHARED_FUNCTION static inline
#endif

/* A number's power of two, kept apart from it. */
typedef struct {
    int64_t power, is_zero;
} el_exponent;

typedef struct {
    el_exponent slice;  /* of what has been made so far */
    el_exponent common; /* of what all slices share */
    el_exponent sum;
    double weight; /* that the slice is added to the sum with */
    double factor; /* on the tensor that was just measured, or on the sum so far */
} el_scales;

typedef enum {
    EL_RUN_BEGINS,
    EL_SLICES_BEGIN,
    EL_SLICE_BEGINS,
    EL_TENSOR_MEASURED,
    EL_SLICE_ENDS,
    EL_SLICES_END
} el_scale_event;

typedef struct {
    el_scale_event event;
    int is_single;            /* the parts are f32 */
    el_exponent start;        /* when a run begins: that of the constants */
    double largest, smallest; /* among a measured tensor's parts */
} el_scale_news;

EL_SHARED_FUNCTION el_scales el_scales_normalize(el_scales scales, el_scale_news news) {
    scales.factor = 1;
    if (!isfinite(news.largest) || !isfinite(news.smallest))
        return scales;
    scales.slice.is_zero |= news.largest == 0 && news.smallest == 0;
    /* The factor itself must be a normal number. */
    int power, reach = news.is_single ? 125 : 1021;
    frexp(news.largest > -news.smallest ? news.largest : -news.smallest, &power);
    power = power < -reach ? -reach : power > reach ? reach : power;
    scales.slice.power += power;
    scales.factor = ldexp(1.0, -power);
    return scales;
}

/* Never 0, which would hide a NaN, since a factor of 0 means that a tensor isn't read. */
EL_SHARED_FUNCTION double el_power_of_two(int64_t power, int is_single) {
    int least = is_single ? -149 : -1074;
    return ldexp(1.0, power < least ? least : (int)power);
}

/* Takes the larger of the two exponents for the sum. */
EL_SHARED_FUNCTION el_scales el_scales_align(el_scales scales, int is_single) {
    scales.weight = scales.factor = 1;
    if (scales.slice.is_zero)
        return scales;
    int64_t rise = scales.sum.is_zero ? 0 : scales.slice.power - scales.sum.power;
    if (rise < 0) {
        scales.weight = el_power_of_two(rise, is_single);
        return scales;
    }
    scales.sum = scales.slice;
    scales.factor = el_power_of_two(-rise, is_single);
    return scales;
}

EL_SHARED_FUNCTION el_scales el_scales_after(el_scales scales, el_scale_news news) {
    el_scales fresh = {news.start, news.start, {0, 1}, 1, 1};
    switch (news.event) {
    case EL_RUN_BEGINS:
        return fresh;
    case EL_TENSOR_MEASURED:
        return el_scales_normalize(scales, news);
    case EL_SLICE_ENDS:
        return el_scales_align(scales, news.is_single);
    case EL_SLICES_BEGIN:
        scales.common = scales.slice;
        return scales;
    default:
        /* After the slices, a sum in the workspace is itself normalised. */
        scales.slice = news.event == EL_SLICE_BEGINS ? scales.common : scales.sum;
        return scales;
    }
}

#endif
