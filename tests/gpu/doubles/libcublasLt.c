/* The double of cuBLASLt, which that of cuBLAS needs as the real one does. */
int cublasLtGetProperty(int part, int *value) {
    *value = part == 0 ? 13 : part == 1 ? 99 : 0;
    return 0;
}
