"""Settings for the processes that are wholly ours: the command, and those that it starts."""

import gc

# The products are small, and starting BLAS's threads takes longer than reading an image. Pages are
# what is shared among the cores.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


def tune_memory() -> None:
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    bytes(30 << 20)  # having freed a block so large, glibc keeps smaller ones for the next array
