#!/bin/sh
# Usage: run.sh [cuda|rocm|opencl] [FOLDER FOR LOGS]
# The entry of the folder that `make gpu-check` builds. Its time limits add up to under 8 minutes.
set -u
runtime=${1:-cuda}
logs=$(realpath "${2:-.}")
mkdir -p "$logs"
cd "$(dirname "$0")"
python=${PYTHON:-python3}
cache=$(mktemp -d)
trap 'rm -rf "$cache"' EXIT

# PyTorch's own CUDA libraries serve where there is no toolkit.
packaged=$("$python" -c 'import glob, sys
print(":".join(x for p in sys.path for x in sorted(glob.glob(p + "/nvidia/*/lib"))))')
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}${packaged:+:$packaged}"
export EINLOOM_TEST_RUNTIME="$runtime" EINLOOM_CACHE_DIR="$cache/tests"

# check NAME SECONDS COMMAND...
check() {
    name=$1 limit=$2
    shift 2
    timeout "$limit" "$@" >"$logs/$name.log" 2>&1
    case $? in
    0) echo "passed    $name" ;;
    124) echo "TIMED OUT $name" ;;
    *) echo "FAILED    $name" ;;
    esac | tee -a "$cache/summary"
}

# Most of the time goes on compiling, so the parts run side by side.
for part in contractions matrices long_sums reductions permutations elementwise scalings; do
    check "solvers_$part" 200 bin/test_gpu_solvers "$part" &
done
check runtime 200 bin/test_gpu_runtime &
check pitfalls 200 bin/test_pitfalls &
for name in einsum primitives; do
    check "random_$name" 200 env EINLOOM_TEST_SCALE=0.2 "bin/test_random_$name" &
done
wait

if [ "$runtime" = cuda ] && command -v compute-sanitizer >/dev/null; then
    for tool in memcheck racecheck synccheck; do
        check "$tool" 90 env EINLOOM_TEST_SCALE=0.1 \
            compute-sanitizer --tool "$tool" --error-exitcode 1 bin/test_gpu_solvers &
    done
    wait
else
    echo "not run   compute-sanitizer"
fi

if [ "$runtime" = opencl ]; then
    echo "not run   benchmark: PyTorch has no OpenCL"
else
    check benchmark 170 env EINLOOM_CACHE_DIR="$cache/cold" \
        "$python" gpu.py lib/libeinloom.so "$runtime" cases/*.jsonl
    grep -E '^==|WRONG' "$logs/benchmark.log"
fi
echo "The logs are in $logs"
! grep -qv '^passed' "$cache/summary"
