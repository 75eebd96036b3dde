/* Random expressions through einloom_einsum and through plans, against the oracle, on every
 * target, with random algorithms, orders of contraction, memory limits, slices, constants
 * and layouts. */
#include "random_einsum.h"

#include "api.h"
#include "binding.h"
#include "generate.h"
#include "mirror.h"
#include "notation.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_ITERATIONS = 40000
};

static int64_t random_extent(int64_t *iterations) {
    int64_t extent = random_chance(0.01) ? 0 : random_size(1, random_chance(0.2) ? 40 : 7);
    if (*iterations * extent > MAX_ITERATIONS)
        return 1;
    *iterations *= extent ? extent : 1;
    return extent;
}

static void insert_axis(const formula *f, labelled *tensor, int place, int label) {
    for (int axis = tensor->values.rank++; axis > place; axis--) {
        tensor->labels[axis] = tensor->labels[axis - 1];
        tensor->values.shape[axis] = tensor->values.shape[axis - 1];
    }
    tensor->labels[place] = label;
    tensor->values.shape[place] = f->extents[label];
}

static void insert_anywhere(const formula *f, labelled *tensor, int label) {
    insert_axis(f, tensor, random_between(0, tensor->values.rank), label);
}

static void insert_ellipsis(const formula *f, labelled *tensor, int place, int first, int end) {
    for (int label = first; label < end; label++)
        insert_axis(f, tensor, place++, label);
}

static labelled *random_operand(formula *f) {
    return &f->terms[random_between(0, f->term_count - 1)].operand;
}

static void broadcast(labelled *operand, int label) {
    for (int axis = 0; axis < operand->values.rank; axis++)
        if (operand->labels[axis] == label)
            operand->values.shape[axis] = 1;
}

/* One operand always keeps the label's whole extent. */
static void broadcast_some(formula *f, int label, const labelled *keeper) {
    for (int i = 0; i < f->term_count; i++)
        if (&f->terms[i].operand != keeper && random_chance(0.08))
            broadcast(&f->terms[i].operand, label);
}

/* An operand may get the label twice, which makes a diagonal or a trace. */
static void add_named_label(formula *f, int64_t extent, bool implicit) {
    static const int use_counts[] = {1, 1, 2, 2, 2, 2, 3, 4};
    int label = formula_add_label(f, extent), uses = RANDOM_ITEM(use_counts);
    labelled *operand = NULL;
    for (int use = 0; use < uses; use++) {
        labelled *other = random_operand(f);
        if (labelled_has(other, label) && (extent > 7 || use > 1 || random_chance(0.5)))
            uses = use;
        else
            insert_anywhere(f, operand = other, label);
    }
    broadcast_some(f, label, operand);
    if (implicit && uses == 1)
        formula_add_axis(f, &f->result, label);
    if (!implicit && random_chance(uses == 1 ? 0.8 : 0.3))
        insert_anywhere(f, &f->result, label);
}

static void add_ellipses(formula *f, notation_style style) {
    int count = style.first_named_label;
    const labelled *keeper = random_operand(f);
    for (int i = 0; i < f->term_count; i++) {
        labelled *operand = &f->terms[i].operand;
        int first = operand == keeper ? 0 : random_between(0, count);
        insert_ellipsis(f, operand, random_between(0, operand->values.rank), first, count);
    }
    for (int label = 0; label < count; label++)
        broadcast_some(f, label, keeper);
    int place = style.implicit ? 0 : random_between(0, f->result.values.rank);
    insert_ellipsis(f, &f->result, place, 0, count);
}

static formula *random_expression(notation_style style) {
    formula *f = formula_create();
    f->term_count = random_chance(0.3) ? 2 : random_between(1, MAX_TERMS);
    for (int i = 0; i < f->term_count; i++)
        f->terms[i].combine = EINLOOM_OP_MULTIPLY;
    int64_t iterations = 1;
    for (int label = 0; label < style.first_named_label; label++)
        formula_add_label(f, random_extent(&iterations));
    for (int left = random_between(0, 4 + f->term_count); left > 0; left--)
        add_named_label(f, random_extent(&iterations), style.implicit);
    bool may_repeat = !style.implicit && f->result.values.rank > 0 && iterations < 5000;
    if (may_repeat && random_chance(0.15))
        insert_anywhere(f, &f->result, f->result.labels[0]);
    add_ellipses(f, style);
    choose_types(f);
    choose_conjugates(f);
    choose_scalars(f);
    return f;
}

typedef struct {
    einloom_list steps[MAX_TERMS];
    int64_t positions[MAX_TERMS][2];
} given_path;

static void choose_path(int operand_count, given_path *path, einloom_options *options) {
    note("path");
    for (int step = 0; step < operand_count - 1; step++) {
        int order[MAX_TERMS];
        random_permutation(order, operand_count - step);
        path->positions[step][0] = order[0];
        path->positions[step][1] = order[1];
        path->steps[step] = (einloom_list){2, path->positions[step]};
        note(" (%d, %d)", order[0], order[1]);
    }
    note("\n");
    options->path = path->steps;
    options->path_length = operand_count - 1;
}

/* A limit that is too low must be answered with one that is enough. */
static einloom_plan *plan_within_limit(call *c) {
    einloom_plan *plan = NULL;
    einloom_status status = try_plan(c, &plan);
    if (status == EINLOOM_ERROR_OUT_OF_MEMORY && c->options.memory_limit > 0) {
        require(einloom_last_bytes_needed() > c->options.memory_limit);
        c->options.memory_limit = einloom_last_bytes_needed();
        note("limit raised to %" PRId64 "\n", c->options.memory_limit);
        status = try_plan(c, &plan);
    }
    require_ok(status);
    note("%s", explanation(plan));
    if (c->options.memory_limit > 0)
        require(einloom_plan_workspace_bytes(plan) <= c->options.memory_limit);
    return plan;
}

static void choose_constants(call *c, int64_t *positions) {
    c->options.constants.values = positions;
    for (int i = 0; i < operand_count(c); i++) {
        if (random_chance(0.5)) {
            note("operand %d is constant\n", i);
            positions[c->options.constants.count++] = i;
        }
    }
}

/* Replaces one constant by its own value, and leaves the call with only the variables. */
static einloom_plan *drop_constants(einloom_plan *plan, call *c) {
    einloom_list constants = c->options.constants;
    if (constants.count > 0 && random_chance(0.5)) {
        int position = (int)constants.values[random_between(0, (int)constants.count - 1)];
        einloom_plan *replaced;
        mirror copies = {c->options.runtime};
        mirror_add_tensor(&copies, c->operands[position], false);
        mirror_upload(&copies);
        require_ok(einloom_plan_with_constant(
            plan, position, mirror_tensor(&copies, c->operands[position]), NULL, &replaced));
        mirror_end(&copies, NULL);
        einloom_plan_release(plan);
        plan = replaced;
    }
    int count = operand_count(c), kept = 0;
    for (int i = 0; i < count; i++) {
        if (!einloom_plan_constant(plan, i))
            c->operands[kept++] = c->operands[i];
    }
    c->operands[kept] = NULL;
    return plan;
}

static void check_plan(const formula *f, call c) {
    int64_t constants[MAX_TERMS];
    if (random_chance(0.3))
        choose_constants(&c, constants);
    if (random_chance(0.3))
        c.options.memory_limit = random_size(1, 1 << 18);
    note("plan with memory limit %" PRId64 "\n", c.options.memory_limit);
    buffer_request request = {.alignment = 1, .filler = NAN_FILLER};
    request.place = (placement)random_between(PLACE_AT_START, PLACE_OFF_LINE);
    einloom_plan *plan = drop_constants(plan_within_limit(&c), &c);
    require_ok(try_run(plan, &c));
    uint64_t bits = formula_check(f);

    note("on the caller's workspace\n");
    request.bytes = (size_t)einloom_plan_workspace_bytes(plan);
    buffer workspace = buffer_create(request);
    c.run.workspace = workspace.data;
    c.run.workspace_bytes = (int64_t)request.bytes;
    require_ok(try_run(plan, &c));
    require(buffer_slack_is_intact(&workspace));
    require(formula_check(f) == bits);
    buffer_destroy(&workspace);
    einloom_plan_release(plan);
}

static void check_call(const formula *f, call c) {
    if (random_chance(0.4)) {
        check_plan(f, c);
    } else if (random_chance(0.6) || !allows_new_result(f)) {
        require_ok(try_einsum(&c));
        formula_check(f);
    } else {
        c.result = NULL;
        c.options.order = (einloom_order)random_between(EINLOOM_ORDER_C, EINLOOM_ORDER_KEEP);
        note("new result in order %d\n", c.options.order);
        require_ok(try_einsum(&c));
        check_new_result(f, c.result);
    }
}

static void check_on_every_target(const formula *f, call c) {
    uint64_t seed = random_bits();
    for (int target = 0; target < TARGET_COUNT; target++) {
        random_seed(seed + target);
        size_t mark = note("on ");
        c.options.runtime = target_runtime(target, (machine)random_between(0, MACHINE_COUNT - 1));
        c.options.algo = random_chance(0.3) ? 0 : RANDOM_ITEM(algorithms);
        if (f->term_count == 1 && is_forced(c.options.algo))
            c.options.algo = 0;
        note("algorithm %d\n", c.options.algo);
        if (c.options.runtime)
            check_call(f, c);
        truncate_notes(mark);
    }
}

/* Hints for any tensor apply to those of their rank. */
static einloom_layout_context *choose_layouts(void) {
    einloom_layout_context *context;
    require_ok(einloom_layout_context_create(&context));
    einloom_layout_set_auto_optimize(context, random_chance(0.8));
    for (int rank = 2; rank < 6 && random_chance(0.5); rank++) {
        int axes[6];
        random_permutation(axes, rank);
        einloom_layout order = {.rank = rank};
        for (int i = 0; i < rank; i++)
            order.axes[i] = (uint8_t)axes[i];
        require_ok(einloom_layout_add_hint(context, EINLOOM_OPERATION_CONTRACTION, &order, 2,
                                           EINLOOM_ANY_TENSOR));
    }
    return context;
}

/* At most one label of each operand. */
static void choose_sliced(call *c, const notation *written, int64_t *names) {
    int count = 0;
    for (int i = 0; i < operand_count(c); i++) {
        einloom_list labels = written->lists[i];
        int64_t name = labels.count ? labels.values[random_between(0, (int)labels.count - 1)] : -1;
        bool taken = name < 0 || random_chance(0.4);
        for (int k = 0; k < count; k++)
            taken |= names[k] == name;
        if (!taken)
            note("label %" PRId64 " is sliced\n", names[count++] = name);
    }
    c->options.sliced = (einloom_list){count, names};
}

static void check_formula(formula *f, notation_style style) {
    f->has_addend = random_chance(0.2);
    notation written;
    write_notation(f, style, &written);
    binding bound = bind_formula(f);
    int64_t conjugated[MAX_TERMS];
    call c = {.subscripts = written.subscripts,
              .result = bound.result,
              .options = {.operand_labels = written.operand_labels,
                          .result_labels = written.result_labels,
                          .conjugate.values = conjugated,
                          .dtype = bound.dtype,
                          .semiring = f->semiring,
                          .patient_seconds = LITTLE_PATIENCE},
              .run.addend = bound.addend};
    /* Other semirings refuse scalars in a GPU's memory, whatever their values. */
    if (f->semiring == EINLOOM_SEMIRING_PLUS_TIMES) {
        c.run.alpha = scalar_argument(&bound.alpha, f->alpha, 1);
        c.run.beta = scalar_argument(&bound.beta, f->beta, 0);
    }
    for (int i = 0; i < f->term_count; i++) {
        c.operands[i] = bound.operands[i];
        if (f->terms[i].function == EINLOOM_OP_CONJUGATE)
            conjugated[c.options.conjugate.count++] = i;
    }
    given_path path;
    if (f->term_count > 1 && random_chance(0.25))
        choose_path(f->term_count, &path, &c.options);
    else
        c.options.optimize = (einloom_optimize)random_between(0, EINLOOM_OPTIMIZE_OPTIMAL);
    note("optimize %d\n", c.options.optimize);
    int64_t sliced[MAX_TERMS];
    if (random_chance(0.25))
        choose_sliced(&c, &written, sliced);
    c.options.layouts = choose_layouts();
    check_on_every_target(f, c);
    einloom_layout_context_release(c.options.layouts);
    unbind_formula(f, &bound);
}

static notation_style random_style(void) {
    notation_style style = {.implicit = random_chance(0.25)};
    if (random_chance(0.3)) {
        style.first_named_label = random_between(0, 3);
        style.empty_ellipses = true;
    }
    return style;
}

void check_expression(void) {
    notation_style style = random_style();
    check_formula(random_expression(style), style);
}

void check_tropical_expression(void) {
    notation_style style = random_style();
    check_formula(in_random_semiring(random_expression(style), false), style);
}

static formula *random_pair(void) {
    formula *f = random_contraction((contraction_shape)random_between(0, SHAPE_COUNT - 1));
    give_every_label_an_operand(f);
    return f;
}

void check_pair(void) {
    check_formula(random_pair(), (notation_style){0});
}

void check_tropical_pair(void) {
    check_formula(in_random_semiring(random_pair(), false), (notation_style){0});
}
