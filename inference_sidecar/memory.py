"""Gives freed memory back to the system. glibc keeps whatever lies between blocks that are in use."""

import ctypes

# Or glibc maps and unmaps every large tensor, and the page faults take a fifth of a model's time.
# With one arena, a thread reuses what another has freed.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_ARENA_MAX": "1",
}


def release() -> None:
    ctypes.CDLL(None).malloc_trim(0)
