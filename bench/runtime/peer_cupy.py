"""CuPy's RawKernel, as a contender for the jobs that compile. jobs.hpp says what a contender does."""

import importlib
import statistics
import sys
import time

THREADS = 1024
BLOCK = 256
RUNS = {"first-compile": 1, "later-compile": 5}
SOURCE = """extern "C" __global__ void multiples(unsigned* x) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x; x[i] = i * %du;
}"""


def main() -> None:
    cupy = importlib.import_module("cupy")
    multiples = cupy.zeros(THREADS, cupy.uint32)
    multiples.get()
    salt = int(sys.argv[2])
    for job in sys.argv[3:]:
        samples = []
        for _ in range(RUNS[job]):
            salt += 1
            start = time.perf_counter()
            cupy.RawKernel(SOURCE % salt, "multiples")((THREADS // BLOCK,), (BLOCK,), (multiples,))
            last = int(multiples[-1])
            samples.append(time.perf_counter() - start)
            if last != (THREADS - 1) * salt % 2**32:
                sys.exit("the compiled kernel is wrong")
        print(job, statistics.median(samples), flush=True)


if __name__ == "__main__":
    main()
