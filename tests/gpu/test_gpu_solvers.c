/* Every GPU solver and variant that bids for a random Problem is run alone against the oracle, on
 * the runtime that EINLOOM_TEST_RUNTIME names. Where compiling is slow, EINLOOM_TEST_SHARE=N gives
 * each choice of types only one in N of the tile shapes. */
#include "support/api.h"
#include "support/generate.h"
#include "support/mirror.h"
#include "support/problem.h"

#include "backend/bid.h"
#include "gpu/passes.h"
#include "runtime/runtime.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SOLVERS = 16,
    MAX_VARIANTS = 8
};

static int runs[MAX_SOLVERS][MAX_VARIANTS], vendor_runs;

static void mirror_array(mirror *copies, const array *values, bool is_written) {
    mirror_add(copies, values->memory.data, (int64_t)values->memory.request.bytes, is_written);
}

/* The workspace starts as NaN. */
static uint64_t run_once(const formula *f, einloom_runtime *runtime, const el_bid *bid) {
    el_scalar scales[EL_SLOTS] = {{0}};
    el_run run = to_run(f, scales);
    einloom_dtype dtype = f->result.values.dtype;
    _Alignas(16) double scalars[2][2];
    number_store(dtype, scalars[0], f->alpha);
    number_store(dtype, scalars[1], f->beta);
    buffer workspace = buffer_create((buffer_request){
        (size_t)bid->candidate.workspace_bytes, EL_WORKSPACE_ALIGNMENT, PLACE_AT_END, NAN_FILLER});
    mirror copies = {runtime};
    mirror_array(&copies, &f->result.values, true);
    for (int i = 0; i < f->term_count; i++)
        mirror_array(&copies, formula_operand(f, i), false);
    mirror_add(&copies, workspace.data, bid->candidate.workspace_bytes, true);
    mirror_add(&copies, scalars, sizeof scalars, false);
    mirror_upload(&copies);
    for (int slot = 0; slot <= f->term_count; slot++)
        run.data[slot] = mirror_pointer(&copies, run.data[slot]);
    run.workspace = mirror_pointer(&copies, workspace.data);
    run.queue = el_runtime_queue(runtime);
    if (run.queue->scalars_on_device) {
        run.alpha = run.beta = (el_scalar){.real = NAN};
        run.on_device.alpha = mirror_pointer(&copies, scalars[0]);
        run.on_device.beta = mirror_pointer(&copies, scalars[1]);
        run.on_device.dtype = dtype;
    }
    require_ok(bid->solver->run(bid->candidate.state, &run));
    mirror_end(&copies, NULL);
    buffer_destroy(&workspace);
    return formula_check(f);
}

static bool is_in_share(const el_job *job) {
    const char *share = getenv("EINLOOM_TEST_SHARE");
    const el_kernel_key *key = &job->passes[0].key;
    if (!share || key->family != EL_KERNEL_GETT)
        return true;
    int variant = 0;
    while (el_tile_shape(variant, key->compute).rows != key->tile.rows ||
           el_tile_shape(variant, key->compute).columns != key->tile.columns)
        variant++;
    einloom_dtype type = key->dtypes ? key->dtypes & 255 : key->compute + 3;
    return (variant + type) % strtol(share, NULL, 10) == 0;
}

/* Returns the workspace that the bid asked for, or -1 if there was none. */
static int64_t check_bid(const formula *f, einloom_runtime *runtime, int solver,
                         el_request request) {
    el_bid bid;
    if (!el_bid_from(runtime->backend->solvers[solver], &request, &bid))
        return -1;
    char description[256];
    bid.solver->describe(bid.candidate.state, description, sizeof description);
    size_t mark = note("solver %s, variant %d: %s\n", bid.solver->name, bid.variant, description);
    require(bid.candidate.workspace_bytes <= request.workspace_limit);
    require(isfinite(bid.candidate.seconds) && bid.candidate.seconds > 0);
    size_t used = bid.candidate.state_bytes;
    memset(bid.candidate.state + used, NAN_FILLER, EL_STATE_CAPACITY - used);
    const el_job *job = (const el_job *)bid.candidate.state;
    if (runs[solver][bid.variant] == 0 || is_in_share(job)) {
        uint64_t bits = run_once(f, runtime, &bid);
        if (random_chance(0.2))
            require(run_once(f, runtime, &bid) == bits);
        runs[solver][bid.variant]++;
        vendor_runs += job->has_vendor_call;
    }
    truncate_notes(mark);
    return bid.candidate.workspace_bytes;
}

static void check_formula(formula *f, el_problem_kind kind) {
    formula_prepare(f);
    el_problem problem = to_problem(f, kind);
    note_problem(&problem);
    einloom_runtime *runtime = target_runtime(0, (machine)random_between(0, MACHINE_COUNT - 1));
    const el_backend *backend = runtime->backend;
    require(backend->solver_count <= MAX_SOLVERS);
    bool some_solver_needs_no_workspace = false;
    for (int i = 0; i < backend->solver_count; i++) {
        const el_solver *solver = backend->solvers[i];
        require(solver->variant_count <= MAX_VARIANTS);
        int algo = solver == backend->gemm_solver ? EINLOOM_ALGO_TTGT : EINLOOM_ALGO_GETT;
        for (int variant = 0; variant < solver->variant_count; variant++) {
            el_request request = {backend, &problem, variant, INT64_MAX, algo};
            int64_t wanted = check_bid(f, runtime, i, request);
            some_solver_needs_no_workspace |= wanted == 0;
            request.workspace_limit = wanted * 2 / 3;
            if (wanted > 0 && random_chance(0.3))
                check_bid(f, runtime, i, request);
        }
    }
    require(some_solver_needs_no_workspace);
    formula_destroy(f);
}

static void check_contraction(void) {
    check_formula(random_contraction((contraction_shape)random_between(0, SHAPE_COUNT - 1)),
                  EL_PROBLEM_CONTRACT);
}

/* Several tiles each way, in the types that tensor cores and vendors' libraries take. */
static void check_matrices(void) {
    static const einloom_dtype types[] = {EINLOOM_F64, EINLOOM_F16, EINLOOM_BF16, EINLOOM_C64};
    formula *f = formula_create();
    int rows = formula_add_label(f, random_between(100, 150));
    int columns = formula_add_label(f, random_between(60, 150));
    int sums = formula_add_label(f, random_chance(0.3) ? 530 : random_between(30, 70));
    labelled *tensors[] = {&f->result, &f->terms[0].operand, &f->terms[1].operand};
    const int labels[][2] = {{rows, columns}, {rows, sums}, {sums, columns}};
    einloom_dtype dtype = RANDOM_ITEM(types);
    for (int i = 0; i < 3; i++) {
        bool transposes = random_chance(0.5);
        formula_add_axis(f, tensors[i], labels[i][transposes]);
        formula_add_axis(f, tensors[i], labels[i][!transposes]);
        tensors[i]->values.dtype = dtype;
    }
    f->term_count = 2;
    f->terms[1].combine = EINLOOM_OP_MULTIPLY;
    f->compute = el_dtype_compute(dtype);
    f->all_dense = true;
    choose_conjugates(f);
    choose_scalars(f);
    check_formula(f, EL_PROBLEM_CONTRACT);
}

/* Long enough to be split even where a whole block shares one output. */
static void check_long_sum(void) {
    formula *f = formula_create();
    int kept = formula_add_label(f, 3), summed = formula_add_label(f, random_between(9000, 12000));
    f->term_count = random_between(1, 2);
    formula_add_axis(f, &f->result, kept);
    formula_add_axis(f, &f->terms[0].operand, kept);
    for (int i = 0; i < f->term_count; i++)
        formula_add_axis(f, &f->terms[i].operand, summed);
    f->terms[1].combine = EINLOOM_OP_MULTIPLY;
    choose_types(f);
    choose_scalars(f);
    check_formula(f, f->term_count == 2 ? EL_PROBLEM_CONTRACT : EL_PROBLEM_REDUCE);
}

/* Each semiring has kernels of its own, so each is tried in one type. */
static void check_in_semiring(formula *f, el_problem_kind kind) {
    static const einloom_dtype types[] = {[EINLOOM_SEMIRING_MAX_PLUS] = EINLOOM_F64,
                                          [EINLOOM_SEMIRING_MIN_PLUS] = EINLOOM_I32,
                                          [EINLOOM_SEMIRING_MAX_TIMES] = EINLOOM_F16};
    einloom_dtype dtype = types[in_random_semiring(f, true)->semiring];
    f->result.values.dtype = dtype;
    f->compute = el_dtype_compute(dtype);
    for (int i = 0; i < f->term_count; i++)
        f->terms[i].operand.values.dtype = dtype;
    check_formula(f, kind);
}

static void check_tropical_contraction(void) {
    formula *f = random_contraction((contraction_shape)random_between(0, SHAPE_COUNT - 1));
    check_in_semiring(f, EL_PROBLEM_CONTRACT);
}

static void check_tropical_single(void) {
    bool reduces = random_chance(0.5);
    formula *f = reduces ? random_reduction() : random_permutation_formula();
    check_in_semiring(f, reduces ? EL_PROBLEM_REDUCE : EL_PROBLEM_PERMUTE);
}

static void check_reduction(void) {
    check_formula(random_reduction(), EL_PROBLEM_REDUCE);
}

static void check_permutation(void) {
    check_formula(random_permutation_formula(), EL_PROBLEM_PERMUTE);
}

static void check_elementwise(void) {
    check_formula(random_elementwise(), EL_PROBLEM_ELEMENTWISE);
}

static void check_scaling(void) {
    check_formula(random_scaling(), EL_PROBLEM_SCALE);
}

static void contractions(void **state) {
    for_each_case(120, check_contraction);
}

static void matrices(void **state) {
    for_each_case(12, check_matrices);
}

static void long_sums(void **state) {
    for_each_case(8, check_long_sum);
}

static void semirings(void **state) {
    for_each_case(16, check_tropical_contraction);
    for_each_case(10, check_tropical_single);
}

static void reductions(void **state) {
    for_each_case(120, check_reduction);
}

static void permutations(void **state) {
    for_each_case(120, check_permutation);
}

static void elementwise(void **state) {
    for_each_case(300, check_elementwise);
}

static void scalings(void **state) {
    for_each_case(30, check_scaling);
}

static void every_variant_ran(void **state) {
    if (cases_are_narrowed())
        skip();
    const el_gpu *gpu = gpu_runtime(EL_GPU_AS_NEEDED, EINLOOM_POINTER_MODE_HOST)->gpu;
    for (int i = 0; i < gpu->backend.solver_count; i++) {
        const el_solver *solver = gpu->backend.solvers[i];
        bool applies =
            gpu->device->properties.has_tensor_cores || strcmp(solver->name, "tensor-cores") != 0;
        for (int variant = 0; variant < solver->variant_count; variant++) {
            printf("%-14s variant %d: %d runs\n", solver->name, variant, runs[i][variant]);
            require((runs[i][variant] > 0) == applies);
        }
    }
    require((vendor_runs > 0) == (gpu->blas != NULL));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contractions),     cmocka_unit_test(matrices),
        cmocka_unit_test(long_sums),        cmocka_unit_test(semirings),
        cmocka_unit_test(reductions),       cmocka_unit_test(permutations),
        cmocka_unit_test(elementwise),      cmocka_unit_test(scalings),
        cmocka_unit_test(every_variant_ran)};
    return RUN_TESTS(tests, argc, argv);
}
