/* Runs and differentiates the manual's operator, which is linked in or named by its manifest. */
#include <einloom.h>
#include <stdio.h>
#include <stdlib.h>

EINLOOM_OPERATOR(cube);

static void check(einloom_status status) {
    if (status == EINLOOM_OK)
        return;
    fprintf(stderr, "%s\n", einloom_last_error());
    exit(1);
}

static double number(const einloom_tensor *tensor) {
    return *(const double *)einloom_tensor_data(tensor);
}

int main(int argc, char **argv) {
    const einloom_operator *cube;
#ifdef LINKED_IN
    check(einloom_operator_from_definition(einloom_operator_cube(), &cube));
#else
    check(einloom_operator_load(argv[argc - 1], NULL, &cube));
#endif
    double two = 2;
    einloom_tape *tape;
    einloom_tensor *plain, *x, *y, *gradient;
    check(einloom_tensor_view(&two, EINLOOM_F64, 0, NULL, NULL, &plain));
    check(einloom_tape_create(EINLOOM_MODE_REVERSE, NULL, NULL, &tape));
    check(einloom_tape_watch(tape, plain, NULL, &x));
    einloom_operator_call call = {1, &x, 1, &(einloom_attribute){"scale", 5}, 1};
    check(einloom_operator_apply(cube, &call, &y));
    check(einloom_tape_backward(tape, &(einloom_backward){1, &y, NULL, 1, &x}, &gradient));
    printf("%g %g\n", number(y), number(gradient));
    return !(number(y) == 40 && number(gradient) == 60);
}
