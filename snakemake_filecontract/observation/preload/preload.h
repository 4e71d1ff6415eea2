/* A library that is preloaded into a job, and logs what the job asks of the C library.
 *
 * Any function here may run in a signal handler, in several threads, or between vfork and exec.
 * So nothing allocates, locks or keeps a descriptor, and our own system calls bypass the C
 * library, which also leaves errno alone. ../log.py describes the records.
 */
#pragma once
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LOG_VARIABLE "FILECONTRACT_LOG"
#define INPUTS_VARIABLE "FILECONTRACT_INPUT_FOLDERS"

/* Less than PATH_MAX, since a signal handler's stack is small. */
enum { LONGEST_PATH = 1024 };

enum kind {
    STARTED = 'S', EXECUTED = 'X', SEARCH_PATH = 'H', LOADED = 'D', PACKAGE = 'K',
    READ = 'R', MADE = 'W', UPDATED = 'U', MADE_FOLDER = 'F', REMOVED = 'Z', MOVED = 'V',
    FOUND = 'P', MISSING = 'M', LISTED = 'L', SEARCHED = 'I', WALKED = 'T', GLOBBED = 'G',
    VARIABLE = 'E', BOUND = 'B', CONNECTED = 'C', ACCEPTED = 'A', PIPE = 'Q',
    MADE_TO_APPEND = 'Y', APPENDED = 'O', READ_BY = 'J', NO_SPACE = 'N', UNSEEN = '?',
};

/* Returns minus the error number on failure. */
static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall" : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                  x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                  x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}
#define CALL(name, a, b, c, d) \
    system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), 0, 0)

/* As the C library would return it. */
static inline long with_errno(long result) {
    if (result >= 0 || result < -4095) return result;
    errno = (int)-result;
    return -1;
}

/* The function that one of ours stands before. All are looked up at the start, since that is
 * not safe everywhere; only a call from another library's constructor comes earlier. */
struct next {
    const char *name, *version;
    void *function;
};
void *next_function(struct next *next);
#define NEXT_VERSION(symbol, version) ({ \
    static struct next next __attribute__((section("next_functions"), aligned(8))) = \
        {symbol, version, NULL}; \
    next_function(&next); })

/* Defines `name`, under a C name of its own so that no header's declaration gets in the way. */
#define STAND_IN(type, name, parameters) \
    EXPORT type our_##name parameters __asm__(#name); \
    type our_##name parameters
#define FORWARD(type, name, arguments) ({ \
    __typeof__(&our_##name) function = NEXT_VERSION(#name, NULL); \
    function ? function arguments : (errno = ENOSYS, (type)-1); })
/* `afterwards` may use `result`. */
#define WRAP(type, name, parameters, arguments, afterwards) \
    STAND_IN(type, name, parameters) { \
        type result = FORWARD(type, name, arguments); \
        if (is_observing()) { afterwards; } \
        return result; \
    }
/* Offsets have 64 bits here, so each function with that suffix equals the one without. */
#define WRAP_64(type, name, parameters, arguments, afterwards) \
    WRAP(type, name, parameters, arguments, afterwards) \
    WRAP(type, name##64, parameters, arguments, afterwards)

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* log.c */
bool is_observing(void);
const char *log_path(void);
bool lies_in_an_input(const char *path);
const char *value_in(char *const environment[], const char *name);
uint64_t hash_of(uint64_t seed, const char *text);
bool is_new(uint64_t hash);
char *put_number(char *end, uint64_t number);
void record(enum kind kind, const char *subject, const struct stat *status, const char *detail);
void record_once(enum kind kind, const char *subject, const char *detail);
void note_error(int error);

/* paths.c */
bool path_of_descriptor(int descriptor, char path[LONGEST_PATH]);
bool make_absolute(int folder, const char *path, char absolute[LONGEST_PATH]);
void note_standard_input(void);
void note_path(enum kind kind, int folder, const char *path);
void note_look(int folder, const char *path, bool is_found);
bool will_create(int folder, const char *path, int flags);
void note_open(int folder, const char *path, int flags, bool is_created, int descriptor);
void note_listing(int folder, const char *path);
void note_rename(int from_folder, const char *from, int to_folder, const char *to);

/* programs.c */
void note_start(void);
