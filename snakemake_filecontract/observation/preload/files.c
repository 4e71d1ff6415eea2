/* The functions through which a job reaches files. The C library's calls to itself cannot be
 * intercepted, so each that opens or lists on the job's behalf is here too. */
#include "preload.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>

#define HERE AT_FDCWD

/* Opening */

#define OPEN(name, folder, parameters, arguments, read_mode) \
    STAND_IN(int, name, parameters) { \
        read_mode; \
        bool is_created = will_create(folder, path, flags); \
        int result = FORWARD(int, name, arguments); \
        if (is_observing()) note_open(folder, path, flags, is_created, result); \
        return result; \
    }
#define READ_MODE \
    va_list rest; \
    va_start(rest, flags); \
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
    va_end(rest)
#define OPENS(open, openat) \
    OPEN(open, HERE, (const char *path, int flags, ...), (path, flags, mode), READ_MODE) \
    OPEN(openat, at, (int at, const char *path, int flags, ...), (at, path, flags, mode), \
         READ_MODE) \
    OPEN(__##open##_2, HERE, (const char *path, int flags), (path, flags), ) \
    OPEN(__##openat##_2, at, (int at, const char *path, int flags), (at, path, flags), )
OPENS(open, openat)
OPENS(open64, openat64)

WRAP_64(int, creat, (const char *path, mode_t mode), (path, mode),
        note_open(HERE, path, O_WRONLY, true, result))

static int flags_of(const char *mode) {
    int flags = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0;
    return flags | (strchr(mode, '+') ? O_RDWR : flags ? O_WRONLY : O_RDONLY);
}

#define OPEN_STREAM(name, parameters, arguments) \
    STAND_IN(FILE *, name, parameters) { \
        int flags = flags_of(mode); \
        bool is_created = will_create(HERE, path, flags); \
        FILE *result = FORWARD(FILE *, name, arguments); \
        if (is_observing()) \
            note_open(HERE, path, flags, is_created, result ? fileno_unlocked(result) : -1); \
        return result; \
    }
OPEN_STREAM(fopen, (const char *path, const char *mode), (path, mode))
OPEN_STREAM(fopen64, (const char *path, const char *mode), (path, mode))
OPEN_STREAM(freopen, (const char *path, const char *mode, FILE *old), (path, mode, old))
OPEN_STREAM(freopen64, (const char *path, const char *mode, FILE *old), (path, mode, old))

#define TEMPORARY note_open(HERE, path, O_RDWR, true, result)
WRAP_64(int, mkstemp, (char *path), (path), TEMPORARY)
WRAP_64(int, mkostemp, (char *path, int flags), (path, flags), TEMPORARY)
WRAP_64(int, mkstemps, (char *path, int suffix), (path, suffix), TEMPORARY)
WRAP_64(int, mkostemps, (char *path, int suffix, int flags), (path, suffix, flags), TEMPORARY)
WRAP(char *, mkdtemp, (char *path), (path),
     result ? note_path(MADE_FOLDER, HERE, path) : note_error(errno))

/* Looking */

#define LOOK(folder) note_look(folder, path, result >= 0)

/* Which of these the C library has differs between its releases, and Java takes any that it
 * finds by name. So each must work without the library's own. */
#define STATUS(name, folder, flags, parameters, arguments) \
    STAND_IN(int, name, parameters) { \
        __typeof__(&our_##name) function = NEXT_VERSION(#name, NULL); \
        int result = function ? function arguments \
                              : (int)with_errno(CALL(newfstatat, folder, path, status, flags)); \
        if (is_observing()) LOOK(folder); \
        return result; \
    }
#define STATUSES(size) \
    STATUS(stat##size, HERE, 0, (const char *path, void *status), (path, status)) \
    STATUS(lstat##size, HERE, AT_SYMLINK_NOFOLLOW, (const char *path, void *status), \
           (path, status)) \
    STATUS(fstatat##size, at, flags, (int at, const char *path, void *status, int flags), \
           (at, path, status, flags)) \
    STATUS(__xstat##size, HERE, 0, (int abi, const char *path, void *status), (abi, path, status)) \
    STATUS(__lxstat##size, HERE, AT_SYMLINK_NOFOLLOW, (int abi, const char *path, void *status), \
           (abi, path, status)) \
    STATUS(__fxstatat##size, at, flags, \
           (int abi, int at, const char *path, void *status, int flags), \
           (abi, at, path, status, flags))
STATUSES()
STATUSES(64)

WRAP(int, statx, (int at, const char *path, int flags, unsigned mask, void *status),
     (at, path, flags, mask, status), LOOK(at))
WRAP(int, access, (const char *path, int mode), (path, mode), LOOK(HERE))
WRAP(int, eaccess, (const char *path, int mode), (path, mode), LOOK(HERE))
WRAP(int, euidaccess, (const char *path, int mode), (path, mode), LOOK(HERE))
WRAP(int, faccessat, (int at, const char *path, int mode, int flags), (at, path, mode, flags),
     LOOK(at))
WRAP(int, chdir, (const char *path), (path), note_look(HERE, result ? path : ".", result == 0))
WRAP(ssize_t, readlinkat, (int at, const char *path, char *text, size_t size),
     (at, path, text, size), LOOK(at))

/* Without dlsym, since jemalloc calls this while it starts. */
STAND_IN(ssize_t, readlink, (const char *path, char *text, size_t size)) {
    ssize_t result = with_errno(CALL(readlinkat, HERE, path, text, size));
    if (is_observing()) LOOK(HERE);
    return result;
}

/* Listing */

#define LIST(folder, is_done) (is_done) ? note_listing(folder, path) : note_look(folder, path, false)
WRAP(DIR *, opendir, (const char *path), (path), LIST(HERE, result))
WRAP(DIR *, fdopendir, (int at), (at), if (result) note_listing(at, ""))
WRAP(ssize_t, getdents64, (int at, void *entries, size_t size), (at, entries, size),
     if (result > 0) note_listing(at, ""))
WRAP_64(int, scandir, (const char *path, void *names, void *filter, void *order),
        (path, names, filter, order), LIST(HERE, result >= 0))
WRAP_64(int, scandirat, (int at, const char *path, void *names, void *filter, void *order),
        (at, path, names, filter, order), LIST(at, result >= 0))
WRAP_64(int, ftw, (const char *path, void *visit, int most), (path, visit, most),
        note_path(WALKED, HERE, path))
WRAP_64(int, nftw, (const char *path, void *visit, int most, int flags),
        (path, visit, most, flags), note_path(WALKED, HERE, path))
#define WALK_ALL for (; result && *paths; paths++) note_path(WALKED, HERE, *paths)
WRAP(void *, fts_open, (char **paths, int flags, void *order), (paths, flags, order), WALK_ALL)
WRAP(void *, fts64_open, (char **paths, int flags, void *order), (paths, flags, order), WALK_ALL)

/* The two versions of glob expect different callbacks, so each caller must get its own. */
#define GLOB(name, label, version) \
    __asm__(".symver " #name "_" #label ", " #name "@" version); \
    EXPORT int name##_##label(const char *pattern, int flags, void *on_error, void *found) { \
        __typeof__(&name##_##label) function = NEXT_VERSION(#name, version); \
        if (is_observing()) note_path(GLOBBED, HERE, pattern); \
        return function(pattern, flags, on_error, found); \
    }
#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif
GLOB(glob, first, FIRST_VERSION)
GLOB(glob64, first, FIRST_VERSION)
GLOB(glob, second, "GLIBC_2.27")
GLOB(glob64, second, "GLIBC_2.27")

/* Changing names */

static void note_failure(int folder, const char *path) {
    note_error(errno);
    note_look(folder, path, errno == EEXIST || errno == ENOTEMPTY);
}

#define CHANGE(kind, folder) result ? note_failure(folder, path) : note_path(kind, folder, path)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), CHANGE(MADE_FOLDER, HERE))
WRAP(int, mkdirat, (int at, const char *path, mode_t mode), (at, path, mode),
     CHANGE(MADE_FOLDER, at))
WRAP(int, mkfifo, (const char *path, mode_t mode), (path, mode), CHANGE(MADE, HERE))
WRAP(int, mkfifoat, (int at, const char *path, mode_t mode), (at, path, mode), CHANGE(MADE, at))
WRAP(int, unlink, (const char *path), (path), CHANGE(REMOVED, HERE))
WRAP(int, unlinkat, (int at, const char *path, int flags), (at, path, flags), CHANGE(REMOVED, at))
WRAP(int, remove, (const char *path), (path), CHANGE(REMOVED, HERE))
WRAP(int, rmdir, (const char *path), (path), CHANGE(REMOVED, HERE))
WRAP_64(int, truncate, (const char *path, off_t size), (path, size), CHANGE(MADE, HERE))

#define TOUCH(folder) note_look(folder, path, result == 0)
WRAP(int, chmod, (const char *path, mode_t mode), (path, mode), TOUCH(HERE))
WRAP(int, utimensat, (int at, const char *path, void *times, int flags), (at, path, times, flags),
     TOUCH(at))

#define RENAME(from_at, to_at) \
    result ? note_failure(from_at, from) : note_rename(from_at, from, to_at, to)
WRAP(int, rename, (const char *from, const char *to), (from, to), RENAME(HERE, HERE))
WRAP(int, renameat, (int from_at, const char *from, int to_at, const char *to),
     (from_at, from, to_at, to), RENAME(from_at, to_at))
WRAP(int, renameat2, (int from_at, const char *from, int to_at, const char *to, unsigned flags),
     (from_at, from, to_at, to, flags), RENAME(from_at, to_at))

/* A link passes a file's bytes on without opening it. */
static void note_link(int result, int from_folder, const char *from, int folder, const char *path) {
    CHANGE(MADE, folder);
    if (result == 0) note_path(READ, from_folder, from);
}

static void note_symlink(int result, const char *text, int folder, const char *path) {
    CHANGE(MADE, folder);
    int descriptor = result ? -1 : (int)CALL(openat, folder, path, O_PATH | O_CLOEXEC, 0);
    if (descriptor < 0) return;
    /* The link's own text is kept where it can be, since it may lead through other links. */
    bool is_from_here = *text == '/' || !strchr(path, '/');
    note_path(READ, is_from_here ? folder : descriptor, is_from_here ? text : "");
    CALL(close, descriptor, 0, 0, 0);
}

WRAP(int, link, (const char *from, const char *to), (from, to),
     note_link(result, HERE, from, HERE, to))
WRAP(int, linkat, (int from_at, const char *from, int to_at, const char *to, int flags),
     (from_at, from, to_at, to, flags), note_link(result, from_at, from, to_at, to))
WRAP(int, symlink, (const char *text, const char *path), (text, path),
     note_symlink(result, text, HERE, path))
WRAP(int, symlinkat, (const char *text, int at, const char *path), (text, at, path),
     note_symlink(result, text, at, path))

/* Running out of space */

#define CHECK if (result < 0) note_error(errno)
WRAP(ssize_t, write, (int to, const void *data, size_t size), (to, data, size), CHECK)
WRAP(ssize_t, writev, (int to, const void *parts, int count), (to, parts, count), CHECK)
WRAP_64(ssize_t, pwrite, (int to, const void *data, size_t size, off_t at), (to, data, size, at),
        CHECK)
WRAP_64(ssize_t, sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size), CHECK)
WRAP(ssize_t, copy_file_range, (int from, void *start, int to, void *at, size_t size, unsigned how),
     (from, start, to, at, size, how), CHECK)
WRAP_64(int, fallocate, (int to, int mode, off_t at, off_t size), (to, mode, at, size), CHECK)
WRAP_64(int, posix_fallocate, (int to, off_t at, off_t size), (to, at, size), note_error(result))
WRAP(int, fsync, (int descriptor), (descriptor), CHECK)
WRAP(int, fdatasync, (int descriptor), (descriptor), CHECK)
WRAP(int, close, (int descriptor), (descriptor), CHECK)
WRAP(int, fflush, (FILE *stream), (stream), CHECK)
WRAP(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *stream),
     (data, size, count, stream), if (size && result < count) note_error(errno))

/* An earlier write may have failed inside the C library, and has then left its errno. */
STAND_IN(int, fclose, (FILE *stream)) {
    bool had_failed = stream && ferror_unlocked(stream);
    int result = FORWARD(int, fclose, (stream));
    if ((had_failed || result) && is_observing()) note_error(errno);
    return result;
}
