/* Of two subtrees, the one whose peak is further above its product goes first. Among the orders
 * that finish one subtree before they start the other, that gives the lowest peak. */
#include "path/memory.h"

#include "base/integers.h"

static void order_children(el_stored *nodes, el_stored *node) {
    double peaks[2] = {0, 0}, bytes[2] = {0, 0};
    for (int i = 0; i < node->child_count; i++) {
        el_stored *child = &nodes[node->children[i]];
        child->held = child->phase < node->phase;
        peaks[i] = child->held ? 0 : child->peak;
        bytes[i] = child->held ? 0 : child->bytes;
    }
    int first = node->child_count == 2 && peaks[1] - bytes[1] > peaks[0] - bytes[0];
    if (first) {
        int other = node->children[0];
        node->children[0] = node->children[1];
        node->children[1] = other;
    }
    node->held = false;
    node->peak = el_most(el_most(peaks[first], bytes[first] + peaks[1 - first]),
                         bytes[0] + bytes[1] + node->bytes);
}

double el_order_for_memory(el_stored *nodes, int count) {
    for (int i = 0; i < count; i++)
        order_children(nodes, &nodes[i]);
    double held = 0, peak = 0;
    for (el_phase phase = 0; phase < EL_PHASE_EACH; phase++) {
        for (int i = 0; i < count; i++) {
            if (!nodes[i].held || nodes[i].phase != phase)
                continue;
            peak = el_most(peak, held + nodes[i].peak);
            held += nodes[i].bytes;
        }
    }
    return el_most(peak, held + nodes[count - 1].peak);
}
