/* Greedy order. Operands with the same labels are multiplied first; then, again and again, the two
 * tensors with a common label whose product is smallest next to them; then what is left of each
 * component, the smallest first.
 *
 * A pair's score depends on that pair alone, so the queue holds just one entry per tensor, for its
 * best partner, and the entry is renewed only if it comes up after the partner has gone. Sizes are
 * logarithms, since those of a large lattice overflow a double. */
#include <math.h>
#include <stdlib.h>

#include "base/integers.h"
#include "path/heap.h"
#include "path/search.h"

/* How many holders of each of its labels a tensor considers as partners. More find better pairs
 * among crowded labels; a bound keeps the time linear when one label is in every operand. */
enum {
    PARTNERS_PER_LABEL = 16
};

/* A step takes time by its rank, so one tensor that grew and grew would make the search quadratic.
 * From this rank on, far past what can be run, each doubling waits for all the lower ranks. */
enum {
    DEFERRED_RANK = 128
};
static const double DEFERRAL = 1e6; /* outweighs any growth at such ranks */

enum {
    NONE = -1
};

/* The live tensors that have a label form a ring, of the pins at their legs' origins. */
typedef struct pin {
    int previous, next;
    int holder;
} pin;

/* What has become of a node. LISTED is a live one within list_partners. */
enum {
    LIVE,
    LISTED,
    CONSUMED
};

typedef struct label {
    double log_extent;
    int uses; /* as in the graph, but in the same cache line as the extent */
    int first_pin;
} label;

typedef struct greedy {
    el_tree *tree;
    double *log_sizes;     /* by node */
    unsigned char *states; /* by node */
    label *labels;
    pin *pins;
    el_heap queue; /* at most one entry per node */
    int *partners;
} greedy;

static el_legs legs_of(const greedy *g, int node) {
    return g->tree->nodes[node].legs;
}

static int newest(const greedy *g) {
    return g->tree->node_count - 1;
}

static void link_pins(greedy *g) {
    const el_graph *graph = g->tree->graph;
    for (int i = 0; i < graph->label_count; i++)
        g->labels[i] = (label){log2(graph->labels[i].extent), graph->labels[i].uses, NONE};
    for (int i = 0; i < graph->leg_count; i++) {
        int *first = &g->labels[graph->legs[i].label].first_pin;
        if (*first == NONE) {
            *first = i;
            g->pins[i].previous = i;
        }
        int last = g->pins[*first].previous;
        g->pins[i] = (pin){.previous = last, .next = *first};
        g->pins[last].next = g->pins[*first].previous = i;
    }
}

static void admit(greedy *g, int node) {
    el_legs legs = legs_of(g, node);
    double log_size = 0;
    for (int i = 0; i < legs.rank; i++) {
        log_size += g->labels[legs.at[i].label].log_extent;
        g->pins[legs.at[i].origin].holder = node;
    }
    g->log_sizes[node] = log_size;
    g->states[node] = LIVE;
}

/* Unlinks the pins that the node's product has not taken over. */
static void retire(greedy *g, int node) {
    el_legs legs = legs_of(g, node);
    for (int i = 0; i < legs.rank; i++) {
        pin left_over = g->pins[legs.at[i].origin];
        if (left_over.holder != node)
            continue;
        g->pins[left_over.previous].next = left_over.next;
        g->pins[left_over.next].previous = left_over.previous;
    }
    g->states[node] = CONSUMED;
}

static einloom_status contract(greedy *g, int a, int b) {
    EL_TRY(el_tree_append(g->tree, a < b ? (el_pair){a, b} : (el_pair){b, a}));
    admit(g, newest(g));
    retire(g, a);
    retire(g, b);
    el_tree_forget_children(g->tree, newest(g));
    return EINLOOM_OK;
}

/* Takes time by the lower rank, as a large tensor meets many small ones. */
static double product_log_size(const greedy *g, int a, int b) {
    bool a_is_shorter = legs_of(g, a).rank < legs_of(g, b).rank;
    el_legs shorter = legs_of(g, a_is_shorter ? a : b), longer = legs_of(g, a_is_shorter ? b : a);
    double log_size = g->log_sizes[a] + g->log_sizes[b];
    for (int i = 0; i < shorter.rank; i++) {
        el_leg leg = shorter.at[i];
        const el_leg *twin = el_legs_find(longer, leg.label);
        if (!twin)
            continue;
        bool summed = leg.uses + twin->uses == g->labels[leg.label].uses;
        log_size -= (summed ? 2 : 1) * g->labels[leg.label].log_extent;
    }
    return log_size;
}

/* The logarithm of the product's size over the sum of its factors'. A ratio compares small pairs
 * fairly with large ones; the difference gives far costlier orders on most networks. */
static double growth(const greedy *g, int a, int b) {
    double log_a = g->log_sizes[a], log_b = g->log_sizes[b];
    return product_log_size(g, a, b) - fmax(log_a, log_b) - log2(1 + exp2(-fabs(log_a - log_b)));
}

static double score_pair(const greedy *g, int a, int b) {
    double score = growth(g, a, b);
    for (int64_t rank = el_max(legs_of(g, a).rank, legs_of(g, b).rank); rank >= DEFERRED_RANK;
         rank /= 2)
        score += DEFERRAL;
    return score;
}

/* Fills g->partners and returns their count. Listing them before scoring any lets their cache
 * misses overlap, which is much of the time on a large network. */
static int list_partners(greedy *g, int node) {
    el_legs legs = legs_of(g, node);
    for (int i = 0; i < legs.rank; i++) {
        __builtin_prefetch(&g->pins[legs.at[i].origin]);
        __builtin_prefetch(&g->labels[legs.at[i].label]);
    }
    int count = 0;
    for (int i = 0; i < legs.rank; i++) {
        int own = legs.at[i].origin, at = g->pins[own].next;
        for (int seen = 0; seen < PARTNERS_PER_LABEL && at != own; seen++, at = g->pins[at].next) {
            int partner = g->pins[at].holder;
            if (g->states[partner] == LISTED)
                continue;
            g->states[partner] = LISTED;
            g->partners[count++] = partner;
            __builtin_prefetch(&g->tree->nodes[partner]);
            __builtin_prefetch(&g->log_sizes[partner]);
        }
    }
    for (int i = 0; i < count; i++) {
        g->states[g->partners[i]] = LIVE;
        __builtin_prefetch(legs_of(g, g->partners[i]).at);
    }
    return count;
}

/* Queues the node with its best partner, if it has any. Among equals the smallest is cheapest. */
static void propose(greedy *g, int node) {
    el_heap_entry best = {INFINITY, {node, NONE}};
    int count = list_partners(g, node);
    for (int i = 0; i < count; i++) {
        int partner = g->partners[i];
        double score = score_pair(g, node, partner);
        if (score < best.score ||
            (score == best.score && g->log_sizes[partner] < g->log_sizes[best.pair.right]))
            best = (el_heap_entry){score, {node, partner}};
    }
    if (count > 0)
        el_heap_push(&g->queue, best);
}

static void prefetch_pair(const greedy *g, el_pair pair) {
    __builtin_prefetch(&g->tree->nodes[pair.left]);
    __builtin_prefetch(&g->tree->nodes[pair.right]);
}

static einloom_status contract_neighbours(greedy *g) {
    for (int node = 0; node <= newest(g); node++)
        if (g->states[node] == LIVE)
            propose(g, node);
    while (g->queue.count > 0) {
        el_pair pair = el_heap_pop(&g->queue).pair;
        prefetch_pair(g, g->queue.entries[0].pair); /* most likely the next */
        if (g->states[pair.left] == CONSUMED)
            continue;
        if (g->states[pair.right] == CONSUMED) {
            propose(g, pair.left);
            continue;
        }
        EL_TRY(contract(g, pair.left, pair.right));
        propose(g, newest(g));
    }
    return EINLOOM_OK;
}

static void queue_by_size(greedy *g, int node) {
    el_heap_push(&g->queue, (el_heap_entry){g->log_sizes[node], {node, NONE}});
}

/* Multiplies the two smallest tensors for as long as the smaller is at most this size. */
static einloom_status multiply_smallest(greedy *g, double log_size_limit) {
    for (int node = 0; node <= newest(g); node++)
        if (g->states[node] == LIVE)
            queue_by_size(g, node);
    while (g->queue.count > 1 && g->queue.entries[0].score <= log_size_limit) {
        int smallest = el_heap_pop(&g->queue).pair.left;
        EL_TRY(contract(g, smallest, el_heap_pop(&g->queue).pair.left));
        queue_by_size(g, newest(g));
    }
    g->queue.count = 0;
    return EINLOOM_OK;
}

static int compare_labels(el_legs a, el_legs b) {
    for (int i = 0; i < a.rank && i < b.rank; i++)
        if (a.at[i].label != b.at[i].label)
            return a.at[i].label - b.at[i].label;
    return a.rank - b.rank;
}

typedef struct factor {
    el_legs legs;
    int operand;
} factor;

/* No two are equal, so the order doesn't depend on the C library's sort. */
static int compare_factors(const void *first, const void *second) {
    const factor *a = first, *b = second;
    int order = compare_labels(a->legs, b->legs);
    return order ? order : a->operand - b->operand;
}

static einloom_status multiply_hadamard_factors(greedy *g) {
    const el_graph *graph = g->tree->graph;
    factor *sorted;
    EL_TRY_SCRATCH(graph->arena, sorted, graph->operand_count);
    for (int i = 0; i < graph->operand_count; i++)
        sorted[i] = (factor){graph->operands[i], i};
    qsort(sorted, (size_t)graph->operand_count, sizeof *sorted, compare_factors);
    for (int i = 0, product = NONE; i < graph->operand_count; i++) {
        bool repeats = i > 0 && compare_labels(sorted[i - 1].legs, sorted[i].legs) == 0;
        if (repeats)
            EL_TRY(contract(g, product, sorted[i].operand));
        product = repeats ? newest(g) : sorted[i].operand;
    }
    return EINLOOM_OK;
}

einloom_status el_search_greedy(el_tree *tree) {
    const el_graph *graph = tree->graph;
    greedy *g = &(greedy){.tree = tree};
    EL_TRY_SCRATCH(graph->arena, g->log_sizes, 2 * graph->operand_count);
    EL_TRY_SCRATCH(graph->arena, g->states, 2 * graph->operand_count);
    EL_TRY_SCRATCH(graph->arena, g->partners, graph->operand_count);
    EL_TRY_SCRATCH(graph->arena, g->queue.entries, 2 * graph->operand_count);
    EL_TRY_SCRATCH(graph->arena, g->labels, graph->label_count);
    EL_TRY_SCRATCH(graph->arena, g->pins, graph->leg_count);
    link_pins(g);
    for (int operand = 0; operand < graph->operand_count; operand++)
        admit(g, operand);
    EL_TRY(multiply_hadamard_factors(g));
    EL_TRY(multiply_smallest(g, 0)); /* a scalar scales the smallest operand, not the result */
    EL_TRY(contract_neighbours(g));
    return multiply_smallest(g, INFINITY);
}
