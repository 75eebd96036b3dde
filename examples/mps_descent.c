/* The Ising chain's ground state by gradient descent on a matrix product state. The energy is the
 * ratio of two networks, each one einsum, in which every site appears twice. */
#include "ising_chain.h"

enum {
    BOND = 6,
    STEPS = 3000,
    /* Each site has a block of labels: its left bonds in the ket, the bra and H, and its spins. */
    KET = 0,
    BRA,
    CHANNEL,
    SPIN_IN,
    SPIN_OUT,
    BLOCK
};

static const double RATE = 0.01;

/* <psi|H|psi>, or with no `operators` <psi|psi>. */
static einloom_status sandwich(einloom_tensor *const *sites, einloom_tensor *const *operators,
                               einloom_tensor **value) {
    int64_t names[3 * SITES][4];
    einloom_list labels[3 * SITES];
    einloom_tensor *operands[3 * SITES];
    int count = 0;
    for (int site = 0; site < SITES; site++) {
        int64_t at = site * BLOCK, next = at + BLOCK;
        const int64_t layers[3][4] = {{at + KET, at + SPIN_IN, next + KET},
                                      {at + BRA, at + (operators ? SPIN_OUT : SPIN_IN), next + BRA},
                                      {at + CHANNEL, next + CHANNEL, at + SPIN_OUT, at + SPIN_IN}};
        for (int layer = 0; layer < (operators ? 3 : 2); layer++, count++) {
            labels[count] = (einloom_list){layer < 2 ? 3 : 4,
                                           memcpy(names[count], layers[layer], sizeof *names)};
            operands[count] = layer < 2 ? sites[site] : operators[site];
        }
    }
    einloom_options options = {.operand_labels = labels, .result_labels = &(einloom_list){0}};
    return einloom_einsum(NULL, count, operands, value, &options, NULL);
}

static einloom_status energy_of(void *operators, einloom_tensor *const *sites,
                                einloom_tensor **energy) {
    einloom_tensor *expectation = NULL, *norm = NULL;
    einloom_status status = sandwich(sites, operators, &expectation);
    if (status == EINLOOM_OK)
        status = sandwich(sites, NULL, &norm);
    if (status == EINLOOM_OK)
        status = einloom_binary(NULL, EINLOOM_OP_DIVIDE, expectation, norm, energy);
    einloom_tensor_release(expectation);
    einloom_tensor_release(norm);
    return status;
}

/* All spins along the field, and a little disorder so that every bond state gets a gradient. */
static einloom_tensor *first_guess(int site) {
    int64_t left = site == 0 ? 1 : BOND, right = site == SITES - 1 ? 1 : BOND;
    einloom_tensor *tensor = filled(3, (int64_t[]){left, SPIN, right}, 0);
    for (int i = 0; i < left * SPIN * right; i++)
        values_of(tensor)[i] = i == 0 || i == right ? sqrt(0.5) : 0.1 * sin(i * i + 7 * site);
    return tensor;
}

/* Adam's update, which scales each parameter's step by the size of its recent gradients. */
static void descend(einloom_tensor *site, const einloom_tensor *gradient, double (*moments)[2],
                    int step) {
    const int64_t *shape = einloom_tensor_shape(site);
    for (int i = 0; i < shape[0] * shape[1] * shape[2]; i++) {
        double slope = values_of(gradient)[i], *mean = &moments[i][0], *square = &moments[i][1];
        *mean += 0.1 * (slope - *mean);
        *square += 0.01 * (slope * slope - *square);
        values_of(site)[i] -= RATE * (STEPS - step) / STEPS * *mean / (sqrt(*square) + 1e-12);
    }
}

int main(void) {
    einloom_tensor *sites[SITES], *operators[SITES];
    static double moments[SITES][BOND * SPIN * BOND][2];
    for (int site = 0; site < SITES; site++) {
        sites[site] = first_guess(site);
        operators[site] = operator_at(site);
    }
    einloom_function function = {energy_of, operators, SITES, 1};
    double energy = 0;
    for (int step = 0; step <= STEPS; step++) {
        einloom_tensor *value, *gradients[SITES];
        check(einloom_grad(&function, sites, &value, gradients));
        energy = *values_of(value);
        einloom_tensor_release(value);
        if (step % 500 == 0)
            printf("step %4d: %.9f\n", step, energy);
        for (int site = 0; site < SITES; site++) {
            descend(sites[site], gradients[site], moments[site], step);
            einloom_tensor_release(gradients[site]);
        }
    }
    for (int site = 0; site < SITES; site++) {
        einloom_tensor_release(sites[site]);
        einloom_tensor_release(operators[site]);
    }
    return verdict(energy, 2e-6);
}
