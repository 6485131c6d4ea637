/* Reads tables of plain numbers. NumPy's reader holds the GIL, and takes longer over a trial's file
 * than its whole catalogue does. Whatever is not plain is left to edge/files/table.py. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "rehabnode.h"

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

enum { MAX_DIGITS = 19, MAX_POWER = 27 }; /* the most that 64 bits hold, of ten and of five */

static inline double power_of_two(int power)
{
    uint64_t bits = (uint64_t)(1023 + power) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* whole x 10^power, rounded once: the integers on the way are exact, but for a quotient's last bit,
 * which lies far below a double's and only says whether anything remained. */
static double scaled(uint64_t whole, int power)
{
#define FIVES(n) n, n * 5, n * 25, n * 125, n * 625, n * 3125, n * 15625
    static const uint64_t fives[] = {FIVES(1ull), FIVES(78125ull), FIVES(6103515625ull),
                                     FIVES(476837158203125ull)};
    if (power >= 0)
        return (double)((__uint128_t)whole * fives[power]) * power_of_two(power);
    if (whole < (uint64_t)1 << 53 && power >= -22)
        return (double)(int64_t)whole / (double)(int64_t)fives[-power] * power_of_two(power);
    int above = __builtin_clzll(whole | 1), below = __builtin_clzll(fives[-power]);
    __uint128_t dividend = (__uint128_t)(whole << above) << 62;
    uint64_t divisor = fives[-power] << below, quotient = (uint64_t)(dividend / divisor);
    quotient |= (__uint128_t)quotient * divisor != dividend;
    return (double)(int64_t)quotient * power_of_two(below - above - 62 + power);
}

static inline const char *add_digits(const char *at, uint64_t *whole)
{
    for (; is_digit(*at); at++)
        *whole = *whole * 10 + (uint64_t)(*at - '0');
    return at;
}

/* Returns the end of the number, or NULL. Correctly rounded, as Python's float() is. */
static const char *parse_number(const char *start, double *value)
{
    const char *first = start + (*start == '-' || *start == '+');
    uint64_t whole = 0, exponent = 0;
    const char *point = add_digits(first, &whole);
    const char *at = *point == '.' ? add_digits(point + 1, &whole) : point;
    ptrdiff_t power = at > point ? point + 1 - at : 0, digits = point - first - power;
    if (digits == 0)
        return NULL;
    for (const char *lead = first; digits > MAX_DIGITS && (*lead == '0' || *lead == '.'); lead++)
        digits -= *lead == '0';
    bool plain = digits <= MAX_DIGITS;
    if ((*at | 32) == 'e') {
        const char *from = at + 1 + (at[1] == '-' || at[1] == '+');
        ptrdiff_t sign = at[1] == '-' ? -1 : 1;
        if ((at = add_digits(from, &exponent)) == from)
            return NULL;
        plain &= at - from <= 3;
        power += plain ? sign * (ptrdiff_t)exponent : 0;
    }
    if (plain && power >= -MAX_POWER && power <= MAX_POWER) {
        *value = copysign(scaled(whole, (int)power), *start == '-' ? -1.0 : 1.0);
        return at;
    }
    char *end;
    *value = strtod(start, &end);
    return end == at ? at : NULL; /* it stops short in a locale with decimal commas */
}

static inline const char *past_spaces(const char *at, char delimiter)
{
    while (*at == ' ' && delimiter != ' ')
        at++;
    return at;
}

static inline bool ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }

size_t rn_count_lines(const char *text, size_t bytes)
{
    size_t lines = 1;
    for (const char *at = text; (at = memchr(at, '\n', (size_t)(text + bytes - at))); at++)
        lines++;
    return lines;
}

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
            bool quoted = *(at = past_spaces(at, delimiter)) == '"';
            at += quoted;
            if (!wanted[column])
                while ((quoted || *at != delimiter) && *at != '"' && !ends_line(*at))
                    at++;
            else if (*at == delimiter || *at == '"' || ends_line(*at))
                *out++ = NAN;
            else if ((at[0] | 32) == 'n' && (at[1] | 32) == 'a') /* R's NA, or NaN */
                *out++ = NAN, at += 2 + ((at[2] | 32) == 'n');
            else if (!(at = parse_number(at, out++)))
                return SIZE_MAX;
            if (quoted && *at++ != '"')
                return SIZE_MAX;
            at = past_spaces(at, delimiter);
            if (column + 1 < width ? *at++ != delimiter : !ends_line(*at))
                return SIZE_MAX;
        }
    }
    return rows;
}
