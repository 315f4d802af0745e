// Intel's matrix unit. Each of its eight registers holds 16 rows of 64 bytes, and a panel has their layout.
#pragma once
#include <cpuid.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "floats.h"

enum { AMX_ROWS = 16, AMX_BYTES = 64 };

// Linux lets a process use the unit only once it has asked.
INLINE bool may_use_amx(void) {
    enum { HAS_INT8 = 1 << 25, ASK_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && d & HAS_INT8 &&
           syscall(SYS_arch_prctl, ASK_PERMISSION, TILE_DATA) == 0;
}

// Each thread has its own registers. `_tile_release` gives them back.
INLINE void start_amx(void) {
    static const _Alignas(64) struct {
        uint8_t palette, unused[15];
        uint16_t bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1, .bytes[0 ... 7] = AMX_BYTES, .rows[0 ... 7] = AMX_ROWS};
    _tile_loadconfig(&shapes);
}

// One or two times 16 rows, times a panel of 32 outputs. `next` is the panel to fetch meanwhile.
INLINE void multiply_by_amx(const bool twice, const uint8_t *rows, int64_t width, const int8_t *panel,
                            const int8_t *next, int32_t *out) {
    enum { STRIDE = 2 * AMX_BYTES, STEP = AMX_ROWS * STRIDE, RIGHT = 16, BELOW = 2 * RIGHT * AMX_ROWS };
    __asm__ volatile("" : : "r"(rows), "r"(panel) : "memory");  // GCC does not know that a tile's load reads.
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (int64_t input = 0; input < width; input += AMX_BYTES, panel += STEP, next += STEP) {
        for (int line = 0; line < STEP; line += 64) __builtin_prefetch(next + line, 0, 2);
        _tile_loadd(4, rows + input, width);
        _tile_loadd(6, panel, STRIDE);
        _tile_loadd(7, panel + AMX_BYTES, STRIDE);
        _tile_dpbusd(0, 4, 6);
        _tile_dpbusd(1, 4, 7);
        if (twice) {
            _tile_loadd(5, rows + AMX_ROWS * width + input, width);
            _tile_dpbusd(2, 5, 6);
            _tile_dpbusd(3, 5, 7);
        }
    }
    _tile_stored(0, out, STRIDE);
    _tile_stored(1, out + RIGHT, STRIDE);
    if (twice) {
        _tile_stored(2, out + BELOW, STRIDE);
        _tile_stored(3, out + BELOW + RIGHT, STRIDE);
    }
}
