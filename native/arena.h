/* Hands out pieces of the scratch memory that a caller lent. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The address sanitizer is told where each piece ends; it would otherwise see one big block. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(from, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(from, bytes) ((void)0)
#endif

struct arena {
    char *base;
    size_t used, size;
};

static inline struct arena arena_open(void *work, size_t bytes)
{
    ASAN_POISON_MEMORY_REGION(work, bytes);
    return (struct arena){.base = work, .size = bytes};
}

static inline void arena_close(struct arena *arena)
{
    (void)arena;
    ASAN_UNPOISON_MEMORY_REGION(arena->base, arena->size);
}

/* A piece is aligned for any vector, and costs at most 128 bytes more than its size. */
static inline void *arena_take(struct arena *arena, size_t bytes)
{
    size_t start = arena->used + 64 + (-(uintptr_t)(arena->base + arena->used) & 63);
    arena->used = start + bytes;
    if (arena->used > arena->size)
        __builtin_trap(); /* a wrong rn_*_work_bytes(): stopping beats corrupting a score */
    ASAN_UNPOISON_MEMORY_REGION(arena->base + start, bytes);
    return arena->base + start;
}

/* Gives back every piece taken since arena->used was mark. */
static inline void arena_release(struct arena *arena, size_t mark)
{
    ASAN_POISON_MEMORY_REGION(arena->base + mark, arena->used - mark);
    arena->used = mark;
}

#define TAKE(arena, type, count) ((type *)arena_take(arena, sizeof(type) * (count)))
