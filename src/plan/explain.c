/* A plan as text: a line of totals, then two lines for each step. */
#include "plan/plan.h"

#include <inttypes.h>

double einloom_plan_flops(const einloom_plan *plan) {
    double flops = 0;
    for (const el_step *step = plan->steps; step; step = step->next)
        flops += step->report.flops;
    return flops;
}

static void add_time(el_text *text, double seconds) {
    if (seconds < 1e-3)
        el_text_add(text, "predicted %.3g us\n", seconds * 1e6);
    else if (seconds < 1)
        el_text_add(text, "predicted %.3g ms\n", seconds * 1e3);
    else
        el_text_add(text, "predicted %.3g s\n", seconds);
}

static void add_totals(el_text *text, const einloom_plan *plan) {
    int64_t count = 0;
    double seconds = 0;
    for (const el_step *step = plan->steps; step; step = step->next) {
        count++;
        seconds += step->report.seconds;
    }
    const el_backend *backend = plan->runtime->backend;
    el_text_add(text, "%" PRId64 " step%s in %s on %s (%s, %d thread%s): ", count,
                count == 1 ? "" : "s", el_dtype_name(plan->results[0].dtype),
                einloom_runtime_name(plan->runtime), backend->isa, backend->threads,
                backend->threads == 1 ? "" : "s");
    el_text_add(text, "flops %.4g, workspace %" PRId64 " bytes, ", einloom_plan_flops(plan),
                plan->workspace_bytes);
    add_time(text, seconds);
}

static void add_step(el_text *text, const einloom_plan *plan, const el_step *step) {
    const el_step_report *report = &step->report;
    for (int i = 0; i < report->input_count; i++) {
        el_text_add(text, "%s", i > 0 ? "," : "");
        el_text_add_axes(text, &plan->expression, report->axes[EL_A + i]);
    }
    el_text_add(text, "->");
    el_text_add_axes(text, &plan->expression, report->axes[EL_OUT]);
    el_text_add(text, "  algorithm %s", report->algorithm);
    if (report->role)
        el_text_add(text, " (%s)", report->role);
    char kernel[256];
    step->solver->describe(step->state, kernel, sizeof kernel);
    el_text_add(text, ", kernel %s: %s\n", step->solver->name, kernel);
    el_text_add(text, "    flops %.4g, bytes %.4g, workspace %" PRId64 " bytes, ", report->flops,
                report->bytes, report->workspace_bytes);
    add_time(text, report->seconds);
}

int64_t einloom_plan_explain(const einloom_plan *plan, char *text, int64_t capacity) {
    el_text out = {text, text ? capacity : 0, 0};
    add_totals(&out, plan);
    int64_t number = 1;
    for (const el_step *step = plan->steps; step; step = step->next) {
        el_text_add(&out, "step %" PRId64 ": ", number++);
        add_step(&out, plan, step);
    }
    return out.length;
}
