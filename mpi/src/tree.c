/* Joins partial sums, first within a rank and then level by level across the ranks. */
#include "tree.h"

#include <string.h>

einloom_range el_share(int64_t count, int64_t pieces, int64_t index) {
    int64_t length = count / pieces, longer = count % pieces;
    int64_t start = index * length + (index < longer ? index : longer);
    return (einloom_range){start, start + length + (index < longer), 1};
}

static int owner_of(const el_tree *tree, const el_team *team, int64_t part) {
    int64_t length = tree->parts / team->size, longer = tree->parts % team->size;
    if (length == 0 || part < longer * (length + 1))
        return (int)(part / (length + 1));
    return (int)((part - longer) / length);
}

el_numbers el_numbers_of(const el_tree *tree, const el_sum *sum) {
    return (el_numbers){einloom_tensor_data(sum->tensor), tree->bytes, sum->exponent};
}

static void drop(el_tree *tree, int index) {
    el_sum *sum = &tree->sums[index];
    einloom_tensor_release(sum->tensor);
    memmove(sum, sum + 1, (size_t)(--tree->sum_count - index) * sizeof *sum);
}

static void join_to_previous(el_tree *tree, int index) {
    el_sum *right = &tree->sums[index], *left = right - 1;
    left->exponent = el_join(tree->rule, el_numbers_of(tree, left), el_numbers_of(tree, right));
    drop(tree, index);
}

void el_tree_add(el_tree *tree, el_sum sum) {
    tree->sums[tree->sum_count++] = sum;
    int64_t end = sum.first + 1;
    for (int64_t width = 1; (end & width) == 0 && end - 2 * width >= tree->own.start; width *= 2)
        join_to_previous(tree, tree->sum_count - 1);
}

/* Sends the first sum to one rank while joining what another sends to the last. Both at once, or
 * each rank would wait for the one before it. Either rank may be MPI_PROC_NULL. */
static einloom_status exchange(el_tree *tree, MPI_Comm comm, int to, int from, void *spare) {
    el_sum *last = &tree->sums[tree->sum_count - 1];
    el_numbers sent = el_numbers_of(tree, tree->sums), kept = el_numbers_of(tree, last);
    int64_t exponent = 0;
    EL_TRY(el_from_mpi(MPI_Sendrecv(&sent.exponent, 1, MPI_INT64_T, to, 0, &exponent, 1,
                                    MPI_INT64_T, from, 0, comm, MPI_STATUS_IGNORE)));
    for (int64_t at = 0; at < tree->bytes; at += EL_CHUNK_BYTES) {
        int bytes = el_chunk(tree->bytes - at);
        EL_TRY(el_from_mpi(MPI_Sendrecv((char *)sent.data + at, bytes, MPI_BYTE, to, 0, spare,
                                        bytes, MPI_BYTE, from, 0, comm, MPI_STATUS_IGNORE)));
        if (from != MPI_PROC_NULL)
            last->exponent =
                el_join(tree->rule, (el_numbers){(char *)kept.data + at, bytes, kept.exponent},
                        (el_numbers){spare, bytes, exponent});
    }
    return EINLOOM_OK;
}

/* Whether the sum that starts at this part is the right one of a pair of this width. */
static bool is_right(int64_t first, int64_t width) {
    return (first & width) != 0;
}

/* Only a rank's first sum can have its partner on an earlier rank, and its last on a later one. */
static einloom_status join_level(el_tree *tree, const el_team *team, int64_t width, void *spare) {
    int64_t first = tree->sums[0].first, last = tree->sums[tree->sum_count - 1].first;
    bool sends = is_right(first, width);
    bool receives =
        !is_right(last, width) && last + width >= tree->own.stop && last + width < tree->parts;
    for (int index = tree->sum_count - 1; index > 0; index--) {
        if (is_right(tree->sums[index].first, width))
            join_to_previous(tree, index);
    }
    if (sends || receives)
        EL_TRY(exchange(tree, team->comm,
                        sends ? owner_of(tree, team, first - width) : MPI_PROC_NULL,
                        receives ? owner_of(tree, team, last + width) : MPI_PROC_NULL, spare));
    if (sends)
        drop(tree, 0);
    return EINLOOM_OK;
}

einloom_status el_tree_gather(el_tree *tree, const el_team *team, void *spare) {
    /* The caller's own messages must not meet these. */
    el_team private = *team;
    EL_TRY(el_from_mpi(MPI_Comm_dup(team->comm, &private.comm)));
    einloom_status status = EINLOOM_OK;
    for (int64_t width = 1; status == EINLOOM_OK && tree->sum_count > 0 && width < tree->parts;
         width *= 2)
        status = join_level(tree, &private, width, spare);
    MPI_Comm_free(&private.comm);
    return status;
}
