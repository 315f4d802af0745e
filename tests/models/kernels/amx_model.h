// AMX's instructions in plain C, from their description in Intel's manual. It goes before each source file.
// Where the processor would fault, it aborts. With AMX_IS_FAULTY in the environment, it miscounts.
#include <cpuid.h>
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local struct {
    uint8_t config[64];
    uint8_t tiles[8][16][64];
} unit;

static inline int rows_of(int tile) {
    if (unit.config[0] != 1 || !unit.config[48 + tile]) abort();
    return unit.config[48 + tile];
}

static inline int bytes_a_row(int tile) { return unit.config[16 + 2 * tile] | unit.config[17 + 2 * tile] << 8; }

static inline void configure(const void *config) {
    memset(&unit, 0, sizeof unit);
    memcpy(unit.config, config, 64);
    for (int at = 1; at < 64; at++)
        if (unit.config[at] && (at < 16 || (at >= 32 && at < 48) || at >= 56)) abort();
    for (int tile = 0; tile < 8; tile++)
        if (bytes_a_row(tile) > 64 || unit.config[48 + tile] > 16) abort();
}

static inline void load_tile(int tile, const void *from, long stride) {
    for (int row = 0; row < rows_of(tile); row++)
        memcpy(unit.tiles[tile][row], (const char *)from + row * stride, bytes_a_row(tile));
}

static inline void store_tile(int tile, void *to, long stride) {
    for (int row = 0; row < rows_of(tile); row++)
        memcpy((char *)to + row * stride, unit.tiles[tile][row], bytes_a_row(tile));
}

static inline void multiply_tiles(int c, int a, int b) {
    if (c == a || c == b || a == b || rows_of(c) != rows_of(a) || bytes_a_row(a) != 4 * rows_of(b) ||
        bytes_a_row(c) != bytes_a_row(b))
        abort();
    const int fault = getenv("AMX_IS_FAULTY") != NULL;
    for (int m = 0; m < rows_of(c); m++)
        for (int n = 0; n < bytes_a_row(c); n += 4) {
            int32_t sum;
            memcpy(&sum, &unit.tiles[c][m][n], 4);
            for (int k = 0; k < bytes_a_row(a); k++)
                sum += unit.tiles[a][m][k] * (int8_t)unit.tiles[b][k / 4][n + k % 4];
            sum += fault && c == 3 && m == 15;
            memcpy(&unit.tiles[c][m][n], &sum, 4);
        }
}

#undef _tile_zero
#undef _tile_loadd
#undef _tile_stored
#undef _tile_dpbusd
#define _tile_loadconfig configure
#define _tile_release() memset(&unit, 0, sizeof unit)
#define _tile_zero(tile) memset(unit.tiles[tile], 0, 64 * rows_of(tile))
#define _tile_loadd load_tile
#define _tile_stored store_tile
#define _tile_dpbusd multiply_tiles
#define __get_cpuid_count(leaf, part, a, b, c, d) (*(a) = *(b) = *(c) = *(d) = ~0u)
#define syscall(...) 0
