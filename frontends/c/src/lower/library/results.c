/* What holds after a call of a function without a body. Each gets any result, and the arguments. */

static long __amount(long result, size_t most) {
    __builtin_known(result == -1 || (result >= 0 && result <= most));
    return result;
}

static void __has_end(const char *text, size_t size) {
    size_t end;
    __builtin_known(end < size && !text[end]);
}

long __after_read(long result, int file, void *to, size_t size) { return __amount(result, size); }
long __after_pread(long result, int file, void *to, size_t size, ...) { return __amount(result, size); }
long __after_pread64(long result, int file, void *to, size_t size, ...) { return __amount(result, size); }
long __after_pwrite(long result, int file, void *from, size_t size, ...) { return __amount(result, size); }
long __after_pwrite64(long result, int file, void *from, size_t size, ...) { return __amount(result, size); }
long __after_sendto(long result, int socket, void *from, size_t size, ...) { return __amount(result, size); }
long __after_recvfrom(long result, int socket, void *to, size_t size, int flags, ...) { return flags ? result : __amount(result, size); }
long __after_getrandom(long result, void *to, size_t size, ...) { return __amount(result, size); }
long __after_readlink(long result, char *path, char *to, size_t size) { return __amount(result, size); }
long __after_write(long result, int file, void *from, size_t size) { return __amount(result, size); }
long __after_recv(long result, int socket, void *to, size_t size, int flags) { return flags ? result : __amount(result, size); }
long __after_send(long result, int socket, void *from, size_t size, int flags) { return __amount(result, size); }
size_t __after_fread(size_t result, void *to, size_t size, size_t count, void *file) { return __builtin_known(result <= (size ? count : 0)), result; }
size_t __after_fwrite(size_t result, void *from, size_t size, size_t count, void *file) { return __builtin_known(result <= (size ? count : 0)), result; }

char *__after_fgets(char *result, char *to, int size, void *file) {
    if (!result || size <= 0) return 0;
    __has_end(to, size);
    return to;
}

size_t __after_strftime(size_t result, char *to, size_t size, ...) {
    __builtin_known(!result || (result < size && !to[result]));
    return result;
}

/* A time is its seconds and a fraction. */
static const unsigned long *__fraction(const unsigned long *time) { return time + 1 + __builtin_has_wide_time(); }

/* Linux has the clocks up to 7 everywhere. */
int __after_clock_gettime(int result, int clock, void *time) {
    __builtin_known(result ? result == -1 && (clock < 0 || clock > 7) : *__fraction(time) < 1000000000);
    return result;
}

int __after_gettimeofday(int result, void *time, void *zone) {
    __builtin_known(*__fraction(time) < 1000000 && (!__builtin_has_wide_time() || !__fraction(time)[1]));
    return 0;
}

void *__after_localtime_r(void *result, void *time, void *to) { return result ? to : 0; }
void *__after_gmtime_r(void *result, void *time, void *to) { return result ? to : 0; }

/* The size of a buffer, for a function that gets its address. */
size_t __length_at(const unsigned *length) { return length ? *length : 0; }

