// TAPP from C++: the overlap matrices S[i,j] = sum_k conj(U[i,k]) U[j,k] of several sets of plane
// waves, in one batched product. The waves are orthonormal, so each S must be the identity.
#include <tapp.h>

#include <cmath>
#include <complex>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace {

using number = std::complex<double>;
using matrix = std::vector<number>;

constexpr int64_t waves = 6, points = 64;
constexpr int sets = 4;

void check(TAPP_error error) {
    if (TAPP_check_success(error))
        return;
    std::vector<char> text(TAPP_explain_error(error, 0, nullptr) + 1);
    TAPP_explain_error(error, text.size(), text.data());
    throw std::runtime_error(text.data());
}

// Every TAPP object is an integer with a function that destroys it.
template <TAPP_error (*destroy)(intptr_t)> struct owned {
    intptr_t id = 0;
    owned() = default;
    owned(const owned &) = delete;
    owned &operator=(const owned &) = delete;
    ~owned() {
        destroy(id);
    }
};

std::vector<matrix> overlaps(const std::vector<matrix> &u) {
    owned<TAPP_destroy_handle> handle;
    owned<TAPP_destroy_executor> executor;
    check(TAPP_create_handle(&handle.id));
    check(TAPP_create_executor(&executor.id));

    owned<TAPP_destroy_tensor_info> u_info, s_info;
    const int64_t u_extents[] = {waves, points}, u_strides[] = {points, 1};
    const int64_t s_extents[] = {waves, waves}, s_strides[] = {waves, 1};
    check(TAPP_create_tensor_info(&u_info.id, TAPP_C64, 2, u_extents, u_strides));
    check(TAPP_create_tensor_info(&s_info.id, TAPP_C64, 2, s_extents, s_strides));

    owned<TAPP_destroy_tensor_product> product;
    const int64_t ik[] = {'i', 'k'}, jk[] = {'j', 'k'}, ij[] = {'i', 'j'};
    check(TAPP_create_tensor_product(&product.id, handle.id, TAPP_CONJUGATE, u_info.id, ik,
                                     TAPP_IDENTITY, u_info.id, jk, TAPP_IDENTITY, s_info.id, ij,
                                     TAPP_IDENTITY, s_info.id, ij, TAPP_DEFAULT_PREC));

    std::vector<matrix> s(sets, matrix(waves * waves));
    std::vector<const void *> inputs(sets);
    std::vector<void *> outputs(sets);
    for (int set = 0; set < sets; set++) {
        inputs[set] = u[set].data();
        outputs[set] = s[set].data();
    }
    const number alpha = 1.0 / points, beta = 0;
    check(TAPP_execute_batched_product(product.id, executor.id, nullptr, sets, &alpha,
                                       inputs.data(), inputs.data(), &beta, nullptr,
                                       outputs.data()));
    return s;
}

} // namespace

int main() try {
    const double turn = 2 * std::acos(-1.0);
    std::vector<matrix> u(sets, matrix(waves * points));
    for (int set = 0; set < sets; set++)
        for (int64_t i = 0; i < waves; i++)
            for (int64_t k = 0; k < points; k++)
                u[set][i * points + k] = std::polar(1.0, turn * double((set + i) * k) / points);

    double deviation = 0;
    for (const matrix &s : overlaps(u))
        for (int64_t i = 0; i < waves; i++)
            for (int64_t j = 0; j < waves; j++)
                deviation += std::abs(s[i * waves + j] - number(i == j));
    std::cout << "distance from the identities: " << deviation << '\n';
    return deviation < 1e-11 ? 0 : 1;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
