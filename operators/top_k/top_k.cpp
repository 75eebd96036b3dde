/* values, indices = top_k(x, k): the k largest along the last axis, the largest first. A NaN counts
 * as the largest, and of equal ones the earliest comes first. */
#include <einloom/operator.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>

namespace {

enum {
    VALUES,
    INDICES
};

struct Rows {
    int64_t count, length, kept;

    explicit Rows(const einloom_op_call *call) {
        const einloom_op_tensor &x = call->inputs[0];
        length = x.shape[x.rank - 1];
        kept = call->outputs[VALUES].shape[x.rank - 1];
        count = kept == 0 ? 0
                          : std::accumulate(x.shape, x.shape + x.rank - 1, int64_t{1},
                                            std::multiplies<>());
    }
};

const char *out_of_range(int64_t length) {
    thread_local char message[64];
    std::snprintf(message, sizeof message, "k must be a whole number from 0 to %lld",
                  static_cast<long long>(length));
    return message;
}

const char *infer(const double *attributes, const einloom_op_tensor *inputs,
                  einloom_op_tensor *outputs, int64_t *workspace_bytes) {
    const einloom_op_tensor &x = inputs[0];
    if (x.dtype != EINLOOM_F32 && x.dtype != EINLOOM_F64 && x.dtype != EINLOOM_I32 &&
        x.dtype != EINLOOM_I64)
        return "the input must be float32, float64, int32 or int64";
    if (x.rank == 0)
        return "the input needs at least one axis";
    const double k = attributes[0];
    const int64_t length = x.shape[x.rank - 1];
    if (k < 0 || k > static_cast<double>(length) || k != std::floor(k))
        return out_of_range(length);
    outputs[VALUES] = x;
    outputs[VALUES].shape[x.rank - 1] = static_cast<int64_t>(k);
    outputs[INDICES] = outputs[VALUES];
    outputs[INDICES].dtype = EINLOOM_I64;
    if (std::find(x.shape, x.shape + x.rank, 0) == x.shape + x.rank)
        *workspace_bytes = length * static_cast<int64_t>(sizeof(int64_t));
    return nullptr;
}

/* Calls `body` with a value of the element type. */
template <typename Body> const char *with_type(einloom_dtype dtype, Body body) {
    if (dtype == EINLOOM_F32)
        body(float{});
    else if (dtype == EINLOOM_F64)
        body(double{});
    else if (dtype == EINLOOM_I32)
        body(int32_t{});
    else
        body(int64_t{});
    return nullptr;
}

/* Calls `visit` with the place of each kept element in the outputs, and in the input. */
template <typename Visit> void for_each_kept(const einloom_op_call *call, Visit visit) {
    const Rows rows(call);
    const auto *indices = static_cast<const int64_t *>(call->outputs[INDICES].data);
    for (int64_t at = 0; at < rows.count * rows.kept; at++)
        visit(at, at / rows.kept * rows.length + indices[at]);
}

template <typename T>
void gather(const einloom_op_call *call, const einloom_op_tensor &from,
            const einloom_op_tensor &to) {
    for_each_kept(call, [&](int64_t kept, int64_t source) {
        static_cast<T *>(to.data)[kept] = static_cast<const T *>(from.data)[source];
    });
}

template <typename T> void find_indices(const einloom_op_call *call) {
    const Rows rows(call);
    auto *order = static_cast<int64_t *>(call->context.workspace);
    auto *indices = static_cast<int64_t *>(call->outputs[INDICES].data);
    for (int64_t row = 0; row < rows.count; row++) {
        const T *x = static_cast<const T *>(call->inputs[0].data) + row * rows.length;
        auto above = [x](int64_t i, int64_t j) {
            return x[i] > x[j] || (std::isnan(x[i]) && !std::isnan(x[j]));
        };
        std::iota(order, order + rows.length, int64_t{0});
        std::partial_sort(order, order + rows.kept, order + rows.length, [&](int64_t i, int64_t j) {
            return above(i, j) || (!above(j, i) && i < j);
        });
        std::copy_n(order, rows.kept, indices + row * rows.kept);
    }
}

const char *run(const einloom_op_call *call) {
    return with_type(call->inputs[0].dtype, [&](auto element) {
        find_indices<decltype(element)>(call);
        gather<decltype(element)>(call, call->inputs[0], call->outputs[VALUES]);
    });
}

const char *jvp(const einloom_op_call *call, const einloom_op_tensor *given,
                const einloom_op_tensor *results) {
    return with_type(call->inputs[0].dtype, [&](auto element) {
        gather<decltype(element)>(call, given[0], results[VALUES]);
    });
}

const char *vjp(const einloom_op_call *call, const einloom_op_tensor *given,
                const einloom_op_tensor *results) {
    return with_type(call->inputs[0].dtype, [&](auto element) {
        using T = decltype(element);
        for_each_kept(call, [&](int64_t kept, int64_t source) {
            static_cast<T *>(results[0].data)[source] =
                static_cast<const T *>(given[VALUES].data)[kept];
        });
    });
}

} // namespace

EINLOOM_OPERATOR(top_k) {
    static const einloom_op_attribute k = {"k", NAN};
    static const einloom_op_operation operation = {1, 2, 1, &k, infer, run, jvp, vjp};
    static const einloom_op_definition definition = {EINLOOM_OPERATOR_ABI, "top_k",
                                                     EINLOOM_RUNTIME_CPU, &operation, nullptr};
    return &definition;
}
