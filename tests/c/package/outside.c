/* A user's program. It succeeds if the installed library computes a dot product. */
#include <einloom.h>

int main(void) {
    double x[] = {1, 2, 3};
    einloom_tensor *vector = NULL, *result = NULL;
    bool correct =
        einloom_tensor_view(x, EINLOOM_F64, 1, (int64_t[]){3}, NULL, &vector) == EINLOOM_OK &&
        einloom_einsum("i,i", 2, (einloom_tensor *[]){vector, vector}, &result, NULL, NULL) ==
            EINLOOM_OK &&
        *(double *)einloom_tensor_data(result) == 14;
    einloom_tensor_release(result);
    einloom_tensor_release(vector);
    return correct ? 0 : 1;
}
