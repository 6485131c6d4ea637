/* Reads tables of plain numbers. NumPy's reader holds the GIL, and takes longer over a trial's file
 * than its whole catalogue does. Whatever is not plain is left to edge/files/table.py. */
#include <math.h>
#include <stdlib.h>

#include "rehabnode.h"

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Returns the end of the number, or NULL. Correctly rounded, as Python's float() is. */
static const char *parse_number(const char *start, double *value)
{
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    const char *at = start + (*start == '-' || *start == '+'), *first = at;
    uint64_t whole = 0;
    for (; is_digit(*at); at++)
        whole = whole * 10 + (uint64_t)(*at - '0');
    ptrdiff_t digits = at - first, decimals = 0;
    if (*at == '.')
        for (at++; is_digit(*at); at++, decimals++)
            whole = whole * 10 + (uint64_t)(*at - '0');
    if (digits + decimals == 0)
        return NULL;
    if ((*at | 32) != 'e' && digits + decimals <= 19 && whole < (uint64_t)1 << 53) {
        /* Both are exact, so the one division rounds correctly. */
        *value = copysign((double)(int64_t)whole / tens[decimals], *start == '-' ? -1.0 : 1.0);
        return at;
    }
    char *end;
    *value = strtod(start, &end);
    return end >= at ? end : NULL; /* it stops short in a locale with decimal commas */
}

static inline bool ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }

size_t rn_parse_numbers(const char *text, size_t bytes, char delimiter, const uint8_t *wanted,
                        size_t width, double *out, size_t max_rows)
{
    size_t rows = 0;
    for (const char *at = text; at < text + bytes; at++) {
        if (*at == '\n' || *at == '\r')
            continue;
        if (rows++ == max_rows)
            return SIZE_MAX;
        for (size_t column = 0; column < width; column++) {
            if (!wanted[column] && *at == '"') {
                for (at++; *at != '"' && !ends_line(*at);)
                    at++;
                if (*at++ != '"')
                    return SIZE_MAX;
            } else if (!wanted[column])
                while (*at != delimiter && *at != '"' && !ends_line(*at))
                    at++;
            else if (*at == delimiter || ends_line(*at))
                *out++ = NAN;
            else if ((at[0] | 32) == 'n' && (at[1] | 32) == 'a') /* R's NA, or NaN */
                *out++ = NAN, at += 2 + ((at[2] | 32) == 'n');
            else if (!(at = parse_number(at, out++)))
                return SIZE_MAX;
            if (column + 1 < width ? *at++ != delimiter : !ends_line(*at))
                return SIZE_MAX;
        }
    }
    return rows;
}
