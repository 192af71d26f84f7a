/* What holds after a call of a function without a body. Each gets any result, and the arguments. */

static long __amount(long result, size_t most) {
    __builtin_known(result == -1 || (result >= 0 && result <= most));
    return result;
}

/* One more than the character that was last put back, if it has not been read again. */
static _Thread_local int __put_back;

static void __read_on(void) {
    if (__put_back) __builtin_approximate("what is read after `ungetc`");
}

static void __has_end(const char *text, size_t size) {
    size_t end;
    __builtin_known(end < size && !__atomic_load_n(text + end, 0));
}

long __after_read(long result, int file, void *to, size_t size) { return __amount(result, size); }
long __after_pread(long result, int file, void *to, size_t size, ...) { return __amount(result, size); }
long __after_pread64(long result, int file, void *to, size_t size, ...) { return __amount(result, size); }
long __after_pwrite(long result, int file, void *from, size_t size, ...) { return __amount(result, size); }
long __after_pwrite64(long result, int file, void *from, size_t size, ...) { return __amount(result, size); }
long __after_sendto(long result, int socket, void *from, size_t size, ...) { return __amount(result, size); }

long __after_recvfrom(long result, int socket, void *to, size_t size, int flags, ...) {
    return flags ? result : __amount(result, size);
}

long __after_getrandom(long result, void *to, size_t size, ...) { return __amount(result, size); }
long __after_readlink(long result, char *path, char *to, size_t size) { return __amount(result, size); }
long __after_write(long result, int file, void *from, size_t size) { return __amount(result, size); }

long __after_recv(long result, int socket, void *to, size_t size, int flags) {
    return flags ? result : __amount(result, size);
}

long __after_send(long result, int socket, void *from, size_t size, int flags) {
    return __amount(result, size);
}

size_t __after_fread(size_t result, void *to, size_t size, size_t count, void *file) {
    __read_on();
    return __builtin_known(result <= (size ? count : 0)), result;
}

size_t __after_fwrite(size_t result, void *from, size_t size, size_t count, void *file) {
    return __builtin_known(result <= (size ? count : 0)), result;
}

char *__after_fgets(char *result, char *to, int size, void *file) {
    __read_on();
    if (!result || size <= 0) return 0;
    __has_end(to, size);
    return to;
}

int __after_scanf(int result, ...) { return __read_on(), __builtin_known(result >= -1), result; }
int __after_fscanf(int result, ...) { return __after_scanf(result); }

size_t __after_strftime(size_t result, char *to, size_t size, ...) {
    __builtin_known(!result || (result < size && !to[result]));
    return result;
}

/* A time is its seconds and a fraction. */
static const unsigned long *__fraction(const unsigned long *time) {
    return time + 1 + __builtin_has_wide_time();
}

/* No clock passes 2^33 seconds, in the year 2242, so that its nanoseconds fit a long long. */
static int __is_seconds(long long seconds) { return seconds >= 0 && seconds < 1ll << 33; }

static long long __seconds(const void *time) {
    return __builtin_has_wide_time() ? *(long long *)time : *(long *)time;
}

/* Linux has the clocks up to 7 everywhere. Clock 1 never goes back. */
int __after_clock_gettime(int result, int clock, void *time) {
    static _Thread_local long long __last_seconds;
    static _Thread_local unsigned long __last_fraction;
    __builtin_known(result ? result == -1 && (clock < 0 || clock > 7)
                           : *__fraction(time) < 1000000000 && __is_seconds(__seconds(time)));
    if (result || clock != 1) return result;
    __builtin_known(__seconds(time) > __last_seconds ||
                    (__seconds(time) == __last_seconds && *__fraction(time) >= __last_fraction));
    __last_seconds = __seconds(time), __last_fraction = *__fraction(time);
    return 0;
}

long __after_time(long result, long *copy) {
    __builtin_known(__is_seconds(result));
    if (copy) *copy = result;
    return result;
}

/* It counts microseconds, and wraps around in 32 bits. */
long __after_clock(long result) {
    static _Thread_local long __last;
    __builtin_known(result >= 0 && __is_seconds((long long)result >> 20) &&
                    (sizeof result < 8 || result >= __last));
    return __last = result;
}

int __after_gettimeofday(int result, void *time, void *zone) {
    __builtin_known(__is_seconds(__seconds(time)) && *__fraction(time) < 1000000 &&
                    (!__builtin_has_wide_time() || !__fraction(time)[1]));
    return 0;
}

void *__after_localtime_r(void *result, void *time, void *to) { return result ? to : 0; }
void *__after_gmtime_r(void *result, void *time, void *to) { return result ? to : 0; }

int __after_getpid(int result) {
    static int __process;
    __builtin_known(result > 0 && result <= 1 << 22);
    return __sync_val_compare_and_swap(&__process, 0, result) ?: result;
}

int __after_fileno(int result, void *stream) {
    __builtin_known(result >= -1);
    return (size_t)stream < __stream_number(3) ? ((size_t)stream - __stream_number(0)) / 16 : result;
}

static int __release_descriptor(int result, unsigned file) {
    if (file < 3) __atomic_store_n(&__is_redirected, 1, 5);
    return result;
}

int __after_close(int result, int file) { return __release_descriptor(result || file < 0 ? -1 : 0, file); }
int __after_dup2(int result, int old, int new) { return __release_descriptor(result ? -1 : new, new); }

int __after_ungetc(int result, int c, void *stream) {
    return c == -1 ? -1 : (__put_back = (c & 255) + 1) - 1;
}

static int __character_read(int result) {
    __builtin_known(result >= -1 && result <= 255);
    if (__put_back && __put_back != result + 1) __builtin_approximate("what is read after `ungetc`");
    __put_back = 0;
    return result;
}

int __after_getchar(int result) { return __character_read(result); }
int __after_getc(int result, void *stream) { return __character_read(result); }
int __after_fgetc(int result, void *stream) { return __character_read(result); }

void *__after_tmpfile(void *result) {
    __builtin_approximate("what a temporary file holds");
    return (void *)__open_stream((size_t)result);
}

/* The first seed is as good as any. A later one may repeat it. */
void srand(unsigned seed) {
    static int __is_seeded;
    if (__atomic_exchange_n(&__is_seeded, 1, 5))
        __builtin_approximate("the numbers that follow a second seed");
}

void srandom(unsigned seed) { srand(seed); }

/* The size of a buffer, for a function that gets its address. */
size_t __length_at(const unsigned *length) { return length ? *length : 0; }
