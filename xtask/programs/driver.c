/* Gives one of the benchmarks' libraries some work. The macro with its name says which. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(sqlite)
int sqlite3_open(const char *, void **);
int sqlite3_exec(void *, const char *, int (*)(void *, int, char **, char **), void *, char **);

static int show(void *unused, int count, char **cells, char **names) { return puts(cells[count - 1]) < 0; }

int main(void) {
    void *base;
    return sqlite3_open(":memory:", &base) || sqlite3_exec(base,
        "create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)"
        "  select i, i * 7919 % 10007 as k, printf('%x', i * i) as s from n;"
        "create index by_k on t(k); update t set s = upper(s) where k % 3 = 0;"
        "select count(distinct s) from t where s like '%a%';"
        "select sum(b.i) from t a join t b on a.k = b.k where a.i < 20000;", show, 0, 0);
}

#elif defined(lua)
void *luaL_newstate(void);
void luaL_openlibs(void *);
int luaL_loadstring(void *, const char *);
int lua_pcallk(void *, int, int, int, long, void *);

int main(void) {
    void *state = luaL_newstate();
    luaL_openlibs(state);
    return luaL_loadstring(state,
        "local function ways(n) return n < 2 and 1 or ways(n - 1) + ways(n - 2) end "
        "local words = {} for i = 1, 200000 do words[i] = ('%x'):format(i * 7919 % 100003) end "
        "table.sort(words) print(ways(32), select(2, table.concat(words):gsub('a%d+', '')))")
        || lua_pcallk(state, 0, 0, 0, 0, 0);
}

#else
int compress(char *, unsigned long *, const char *, unsigned long);
int uncompress(char *, unsigned long *, const char *, unsigned long);
int BZ2_bzBuffToBuffCompress(char *, unsigned *, char *, unsigned, int, int, int);
int BZ2_bzBuffToBuffDecompress(char *, unsigned *, char *, unsigned, int, int);

enum { SIZE = 5000000 };
static char text[SIZE + 32], packed[SIZE], unpacked[SIZE];

int main(void) {
    for (unsigned at = 0, state = 1; at < SIZE; state = state * 69069 + 1)
        at += sprintf(text + at, "%x ", (state >> 20) * (state >> 28) * 2654435761u);
#if defined(zlib)
    unsigned long length = SIZE, restored = SIZE;
    int failed = compress(packed, &length, text, SIZE) || uncompress(unpacked, &restored, packed, length);
#else
    unsigned length = SIZE, restored = SIZE;
    int failed = BZ2_bzBuffToBuffCompress(packed, &length, text, SIZE, 9, 0, 0)
        || BZ2_bzBuffToBuffDecompress(unpacked, &restored, packed, length, 0, 0);
#endif
    printf("%lu\n", (unsigned long)length);
    return failed || memcmp(text, unpacked, SIZE);
}
#endif
