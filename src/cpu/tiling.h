/* Covers the rows and columns of a matrix product with register tiles. Both are cut as evenly as
 * they go, so that no tile is nearly empty. */
#ifndef EL_CPU_TILING_H
#define EL_CPU_TILING_H

#include "cpu/kernels/kernels.h"

/* `count` pieces, of which the first `longer` have one more than `each`. */
typedef struct {
    int64_t count, longer;
    int each;
} el_cut;

static inline el_cut el_cut_evenly(int64_t length, int most) {
    if (length <= most)
        return (el_cut){1, 0, (int)length};
    uint32_t count = ((uint32_t)length + most - 1) / most;
    return (el_cut){count, (uint32_t)length % count, (int)((uint32_t)length / count)};
}

/* Runs the kernels over all that `tiles` lists; its `strips` and `panels` are set here. */
static inline void el_cover(const el_tile_kernels *kernels, el_tiles *tiles, el_cut rows,
                            el_cut columns) {
    const int64_t *a_rows = tiles->a_rows, *out_rows = tiles->out_rows;
    const el_column *all_columns = tiles->columns;
    for (int tall = rows.longer > 0; tall >= 0; tall--) {
        tiles->strips = tall ? rows.longer : rows.count - rows.longer;
        for (int wide = columns.longer > 0; wide >= 0; wide--) {
            tiles->panels = wide ? columns.longer : columns.count - columns.longer;
            kernels->multiply[columns.each + wide - 1][rows.each + tall - 1](tiles);
            tiles->columns += tiles->panels * (columns.each + wide);
        }
        tiles->columns = all_columns;
        tiles->a_rows += tiles->strips * (rows.each + tall);
        tiles->out_rows += tiles->strips * (rows.each + tall);
    }
    tiles->a_rows = a_rows;
    tiles->out_rows = out_rows;
}

#endif
