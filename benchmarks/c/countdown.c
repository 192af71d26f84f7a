/* The precondition of f is b >= 0 && b >= a, which main keeps.
   Expected: safe */

#include <assert.h>

unsigned short read_count(void);

void f(int a, int b) {
    while (a >= 1) {
        a--;
        b--;
    }
    assert(b >= 0);
}

int main(void) {
    int count = read_count();
    f(count, count + 1);
}
