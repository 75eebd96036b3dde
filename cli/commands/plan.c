/* einloom plan: how a contraction would be run. One too large to plan still has an order. */
#include "commands/commands.h"

#include "problem.h"
#include "process.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <wchar.h>

static char *describe(const einloom_plan *plan,
                      int64_t (*write)(const einloom_plan *, char *, int64_t)) {
    int64_t length = write(plan, NULL, 0);
    char *text = allocate(length + 1, 1);
    if (length < 0 || write(plan, text, length + 1) < 0)
        fail("%s", einloom_last_error());
    return text;
}

static json_t *path_as_json(const einloom_list *path, int64_t length) {
    json_t *steps = json_array();
    for (int64_t i = 0; i < length; i++) {
        json_t *step = json_array();
        for (int64_t k = 0; k < path[i].count; k++)
            json_array_append_new(step, json_integer(path[i].values[k]));
        json_array_append_new(steps, step);
    }
    return steps;
}

static json_t *labels_as_json(const problem *task, einloom_list labels) {
    json_t *list = json_array();
    for (int64_t i = 0; i < labels.count; i++) {
        int64_t label = labels.values[i];
        json_array_append_new(list, task->subscripts && label >= 0
                                        ? json_text(format_text("%lc", (wint_t)label))
                                        : json_integer(label));
    }
    return list;
}

static const char *on_one_line(const json_t *value) {
    char *text = json_dumps(value, 0);
    const char *kept = format_text("%s", text ? text : "");
    free(text);
    return kept;
}

static void report_plan(report output, const problem *task, const einloom_plan *plan) {
    if (output.format != FORMAT_JSON) {
        report_text(output, describe(plan, output.format == FORMAT_SVG ? einloom_plan_svg
                                                                       : einloom_plan_explain));
        return;
    }
    int64_t length;
    const einloom_list *path = einloom_plan_path(plan, &length);
    json_t *facts =
        json_pack("{sb so so sI so}", "planned", true, "path", path_as_json(path, length), "sliced",
                  labels_as_json(task, einloom_plan_sliced(plan)), "slice_count",
                  (json_int_t)einloom_plan_slice_count(plan), "slicing_overhead",
                  json_amount(einloom_plan_slicing_overhead(plan)));
    if (json_object_update_new(facts, json_loads(describe(plan, einloom_plan_json), 0, NULL)) != 0)
        fail("out of memory for the report");
    report_json(output, facts);
}

/* `obstacle` is why there is no plan, or NULL if none was asked for. */
static void report_order(report output, const problem *task, const char *obstacle) {
    einloom_tree *tree = NULL;
    check(einloom_tree_find(&task->network, &task->options, &tree));
    int64_t length;
    const einloom_list *steps = einloom_tree_path(tree, &length);
    json_t *path = path_as_json(steps, length);
    json_t *sliced = labels_as_json(task, einloom_tree_sliced(tree));
    double work = einloom_tree_multiply_adds(tree), peak = einloom_tree_peak_bytes(tree);
    double slices = einloom_tree_slice_count(tree), overhead = einloom_tree_slicing_overhead(tree);
    const char *text = format_text(
        "%sorder of %d operands: %.4g multiply-adds (log10 flops %.2f), peak %.4g bytes\n",
        obstacle ? format_text("too large to plan here: %s\n", obstacle) : "", task->operand_count,
        work, log10(work), peak);
    if (slices > 1)
        text = format_text("%s%.4g slices of %s, at %.3g times the unsliced work\n", text, slices,
                           on_one_line(sliced), overhead);
    text = format_text("%spath: %s\n", text, on_one_line(path));
    report_either(output, text,
                  json_pack("{sb so* so so so so so so}", "planned", false, "reason",
                            obstacle ? json_text(obstacle) : NULL, "multiply_adds",
                            json_amount(work), "peak_bytes", json_amount(peak), "path", path,
                            "sliced", sliced, "slice_count", json_amount(slices),
                            "slicing_overhead", json_amount(overhead)));
    einloom_tree_release(tree);
}

static void explain(const arguments *given) {
    report output = report_prepare(given, true);
    problem task;
    problem_read(given, &task);
    bool can_report_order = task.network.operands && output.format != FORMAT_SVG;
    if (option_value(given, OPTION_ORDER_ONLY)) {
        if (!can_report_order)
            fail_usage("--order-only gives text or JSON, for a network file or for an expression "
                       "with '->' and extents by label");
        report_order(output, &task, NULL);
    } else {
        einloom_plan *plan = NULL;
        einloom_status status = problem_plan(&task, &plan);
        bool is_too_large = status == EINLOOM_ERROR_LIMIT ||
                            (status == EINLOOM_ERROR_OUT_OF_MEMORY && !task.options.memory_limit);
        if (is_too_large && can_report_order && !task.subscripts) {
            report_order(output, &task, format_text("%s", einloom_last_error()));
        } else {
            check(status);
            report_plan(output, &task, plan);
        }
        einloom_plan_release(plan);
    }
    problem_release(&task);
}

const command plan_command = {
    .name = "plan",
    .operands = PROBLEM_OPERANDS,
    .summary = "Explain how a contraction would be run, as text, JSON or SVG",
    .details = PROBLEM_HELP "A network that is too large to plan gets its order and cost.\n",
    .options = WITH_RANGE(OPTION_OUTPUT, OPTION_ORDER_ONLY) | WITH_CONTRACTION,
    .run = explain};
