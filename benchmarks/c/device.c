/* A driver divides by a distance that one reading of the device makes zero.
   Expected: unsafe */

int ioread32(void);

int main(void) {
    long long k = ioread32(), i = 0, j = k + 5;
    while (i < 3) {
        i++;
        j += 3;
    }
    k = k / (i - j);
    return k;
}
