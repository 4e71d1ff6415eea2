/* Finding the log, and appending to it. */
#include "preload.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/uio.h>

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

static enum { UNDECIDED, QUIET, OBSERVING } state;
static char log_file[4096];
/* Declared folders, each ended by a slash and a colon. Their reads would only be thrown away. */
static char input_folders[2048];
static bool ran_out_of_space;
/* What this process has logged. A collision only repeats a record. */
static uint64_t logged[2048];

extern struct next __start_next_functions[] __attribute__((visibility("hidden")));
extern struct next __stop_next_functions[] __attribute__((visibility("hidden")));

void *next_function(struct next *next) {
    void *function = LOAD(next->function);
    if (!function) {
        int error = errno;
        function = next->version ? dlvsym(RTLD_NEXT, next->name, next->version)
                                 : dlsym(RTLD_NEXT, next->name);
        if (!function) dlerror(); /* The job must not find our message there. */
        STORE(next->function, function);
        errno = error;
    }
    return function;
}

const char *value_in(char *const environment[], const char *name) {
    size_t length = strlen(name);
    for (; environment && *environment && length; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

static void use_log(const char *path, const char *folders) {
    bool is_usable = path && *path == '/' && strlen(path) < sizeof log_file;
    if (is_usable) strcpy(log_file, path);
    strcpy(input_folders, folders && strlen(folders) < sizeof input_folders ? folders : "");
    STORE(state, is_usable ? OBSERVING : QUIET);
}

bool is_observing(void) {
    if (LOAD(state) == UNDECIDED && environ)
        use_log(value_in(environ, LOG_VARIABLE), value_in(environ, INPUTS_VARIABLE));
    return LOAD(state) == OBSERVING;
}

const char *log_path(void) { return log_file; }

bool lies_in_an_input(const char *path) {
    for (const char *folder = input_folders, *end; (end = strchr(folder, ':')); folder = end + 1)
        if (strncmp(path, folder, (size_t)(end - folder)) == 0) return !strstr(path, "/../");
    return false;
}

__attribute__((constructor)) static void start(void) {
    int error = errno;
    for (struct next *next = __start_next_functions; next < __stop_next_functions; next++)
        next_function(next);
    if (is_observing()) note_start();
    errno = error;
}

/* For a process of which only a part is the job. NULL ends that part. */
EXPORT void filecontract_observe(const char *path, const char *folders) {
    for (size_t slot = 0; slot < COUNT(logged); slot++) STORE(logged[slot], 0);
    use_log(path, folders);
}

uint64_t hash_of(uint64_t seed, const char *text) {
    uint64_t hash = (seed + 1) * 0x9e3779b97f4a7c15;
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash ^ hash >> 32;
}

bool is_new(uint64_t hash) {
    if (LOAD(logged[hash % COUNT(logged)]) == hash) return false;
    STORE(logged[hash % COUNT(logged)], hash);
    return true;
}

static char *put_digits(char *end, uint64_t number, int least) {
    char digits[20];
    int count = 0;
    for (; number || count < least; number /= 10) digits[count++] = (char)('0' + number % 10);
    while (count) *end++ = digits[--count];
    *end = '\0';
    return end;
}

char *put_number(char *end, uint64_t number) { return put_digits(end, number, 1); }

/* In nanoseconds, of which there may be more than 64 bits hold. */
static char *put_time(char *end, struct timespec time) {
    uint64_t seconds = (uint64_t)time.tv_sec, rest = (uint64_t)time.tv_nsec;
    *end++ = ':';
    if (time.tv_sec < 0) {
        *end++ = '-';
        seconds = -seconds - (rest > 0);
        rest = rest ? 1000000000 - rest : 0;
    }
    return seconds ? put_digits(put_number(end, seconds), rest, 9) : put_number(end, rest);
}

/* A write past `ulimit -f` would kill the job. */
static bool may_grow(long descriptor, size_t length) {
    struct rlimit limit = {0};
    struct stat status = {0};
    if (CALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;
    size_t room_for_other_writers = 1 << 20;
    return CALL(fstat, descriptor, &status, 0, 0) == 0 &&
           (size_t)status.st_size + length + room_for_other_writers < limit.rlim_cur;
}

/* The log is opened anew each time, since the job may close or reuse any descriptor. */
static bool append(const struct iovec *parts, size_t count) {
    size_t length = 0;
    for (size_t part = 0; part < count; part++) length += parts[part].iov_len;
    long descriptor = CALL(openat, AT_FDCWD, log_file, O_WRONLY | O_APPEND | O_CLOEXEC, 0);
    if (descriptor == -ENOENT) STORE(state, QUIET);
    if (descriptor < 0) return false;
    bool is_written =
        may_grow(descriptor, length) && CALL(writev, descriptor, parts, count, 0) == (long)length;
    return CALL(close, descriptor, 0, 0, 0) == 0 && is_written;
}

void record(enum kind kind, const char *subject, const struct stat *status, const char *detail) {
    char head[2 + 4 * 32] = {(char)kind}, *end = head + 2;
    if (status) {
        end = put_number(end, (uint64_t)status->st_size);
        end = put_time(put_time(end, status->st_mtim), status->st_ctim);
        *end++ = ':';
        end = put_number(end, status->st_ino);
    }
    struct iovec parts[] = {
        {head, (size_t)(end - head) + 1},
        {(char *)subject, strlen(subject) + 1},
        {(char *)detail, strlen(detail) + 1},
    };
    if (append(parts, COUNT(parts))) return;
    /* A log without its header is known to be incomplete. This needs no descriptor or space. */
    CALL(truncate, log_file, 0, 0, 0);
    struct iovec no_space = {(char[]){NO_SPACE, 0, 0, 0, 0}, 5};
    if (LOAD(ran_out_of_space)) append(&no_space, 1);
}

void record_once(enum kind kind, const char *subject, const char *detail) {
    if (is_new(hash_of(hash_of(kind, subject), detail))) record(kind, subject, NULL, detail);
}

void note_error(int error) {
    if (error != ENOSPC && error != EDQUOT) return;
    STORE(ran_out_of_space, true);
    record_once(NO_SPACE, "", "");
}

/* An allocator may call this while it starts, when dlsym would call the allocator again. */
STAND_IN(char *, getenv, (const char *name)) {
    if (is_observing()) record_once(VARIABLE, name, "");
    return (char *)value_in(environ, name);
}

STAND_IN(char *, secure_getenv, (const char *name)) {
    return getauxval(AT_SECURE) ? NULL : our_getenv(name);
}
