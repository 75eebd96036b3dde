/* Sizes that take about 9 GB of memory, or 18 GB with TGETT and TTGT. Run only on request. */
#include "support/api.h"

static einloom_tensor *ones(einloom_dtype dtype, shape of) {
    einloom_tensor *tensor = NULL;
    require_ok(einloom_tensor_create(dtype, of.rank, of.extents, &tensor));
    void *data = einloom_tensor_data(tensor);
    for (int64_t i = of.extents[0] * einloom_tensor_strides(tensor)[0] - 1; i >= 0; i--) {
        if (dtype == EINLOOM_F32)
            ((float *)data)[i] = 1;
        else
            ((double *)data)[i] = 1;
    }
    return tensor;
}

/* Runs the call with each algorithm, and releases its operands. */
static void require_constant_result(call c, int rank, double value) {
    for (int i = 0; i < ALGORITHM_COUNT; i++) {
        c.options.algo = algorithms[i];
        c.result = NULL;
        require(einloom_tensor_rank(einsum(&c)) == rank);
        require_all(c.result, value);
    }
    for (int i = 0; i < operand_count(&c); i++)
        einloom_tensor_release(c.operands[i]);
}

static void high_rank(void **state) {
    int64_t twos[28];
    for (int axis = 0; axis < COUNT_OF(twos); axis++)
        twos[axis] = 2;
    call c = {"kAfsbpEdnhCqaljDrgemBoic,RgoJdsNbkQmHfqMaiOrLecnKpjhl",
              {ones(EINLOOM_F64, (shape){24, twos}), ones(EINLOOM_F64, (shape){28, twos})}};
    require_constant_result(c, 14, 0x1p19);
}

static void more_than_2_to_the_31_elements(void **state) {
    call c = {"ij,j->i", {ones(EINLOOM_F32, SHAPE(36000, 60000)), ones(EINLOOM_F32, SHAPE(60000))}};
    require_constant_result(c, 1, 60000);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(high_rank),
                                       cmocka_unit_test(more_than_2_to_the_31_elements)};
    return RUN_TESTS(tests, argc, argv);
}
