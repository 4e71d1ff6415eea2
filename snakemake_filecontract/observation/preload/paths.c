/* Turning what a call did to a path into a record. */
#include "preload.h"

static const char *const KERNEL[] = {"/proc/", "/sys/", "/dev/null", "/dev/tty", "/dev/fd/"};
/* Interpreters look into these thousands of times as they start. */
static const char *const SYSTEM[] = {"/etc/", "/lib/", "/usr/lib/", "/usr/share/", "/usr/bin/"};
static const char *const PACKAGE_FOLDERS[] = {"/site-packages/", "/dist-packages/"};
static const char STANDARD_LIBRARY[] = "/lib/python3.";

static bool starts_with_any(const char *path, const char *const starts[], size_t count) {
    while (count--)
        if (starts_with(path, starts[count])) return true;
    return false;
}

/* The length up to the end of the name of a Python package, if the path lies in one. */
static size_t package_length(const char *path) {
    for (size_t index = 0; index < COUNT(PACKAGE_FOLDERS); index++) {
        const char *found = strstr(path, PACKAGE_FOLDERS[index]);
        if (!found) continue;
        found += strlen(PACKAGE_FOLDERS[index]);
        if (starts_with(found, "__pycache__/")) found += strlen("__pycache__/");
        return (size_t)(strchrnul(found, '/') - path);
    }
    return 0;
}

static bool is_installed(const char *path) {
    return *path == '/' && !strstr(path, "/../") &&
           (starts_with_any(path, KERNEL, COUNT(KERNEL)) ||
            starts_with_any(path, SYSTEM, COUNT(SYSTEM)) || strstr(path, STANDARD_LIBRARY) ||
            package_length(path));
}

bool path_of_descriptor(int descriptor, char path[LONGEST_PATH]) {
    char link[40] = "/proc/self/fd/";
    put_number(link + strlen(link), (uint64_t)descriptor);
    long length = CALL(readlinkat, AT_FDCWD, link, path, LONGEST_PATH);
    bool fits = length > 0 && length < LONGEST_PATH;
    path[fits ? length : 0] = '\0';
    return fits;
}

bool make_absolute(int folder, const char *path, char absolute[LONGEST_PATH]) {
    bool is_known = true;
    *absolute = '\0';
    if (*path != '/')
        is_known = folder == AT_FDCWD ? CALL(getcwd, absolute, LONGEST_PATH, 0, 0) > 0
                                      : path_of_descriptor(folder, absolute);
    size_t length = is_known ? strlen(absolute) : 0;
    if (!is_known || length + strlen(path) + 2 > LONGEST_PATH) {
        record_once(UNSEEN, "", "path");
        return false;
    }
    if (length > 1 && *path) absolute[length++] = '/';
    strcpy(absolute + length, path);
    return true;
}

/* Of Python's own files, only the packages are of interest, and each only once. */
static bool note_as_python(char *path) {
    size_t length = package_length(path);
    if (strstr(path, "/../") || !(length || strstr(path, STANDARD_LIBRARY))) return false;
    path[length] = '\0';
    if (length) record_once(PACKAGE, path, "");
    return true;
}

/* A script's comments count unless only its interpreter reads it, so its readers are logged.
 * Without an ending, its first line tells. If that cannot be read here, it may be one. */
static void note_reader(const char *path, int descriptor, const struct stat *status) {
    static const char *const ENDINGS[] = {".py", ".sh", ".bash", ".R", ".r", ".ipynb"};
    const char *name = strrchr(path, '/'), *ending = name ? strrchr(name, '.') : NULL;
    char start[3] = "";
    bool may_be_script = !ending && (CALL(pread64, descriptor, start, 2, 0) < 0 || *start == '#');
    for (size_t index = 0; ending && index < COUNT(ENDINGS); index++)
        may_be_script |= strcmp(ending, ENDINGS[index]) == 0;
    if (may_be_script) record(READ_BY, "", status, program_invocation_short_name);
}

/* After `<`, the shell opens a file and another program reads it. */
void note_standard_input(void) {
    struct stat status = {0};
    if (CALL(fstat, STDIN_FILENO, &status, 0, 0) == 0 && S_ISREG(status.st_mode))
        record(READ_BY, "", &status, program_invocation_short_name);
}

void note_path(enum kind kind, int folder, const char *path) {
    char absolute[LONGEST_PATH];
    struct stat status = {0};
    if (!make_absolute(folder, path, absolute)) return;
    if (kind == LOADED && note_as_python(absolute)) return;
    int flags = kind == MADE || kind == MADE_FOLDER ? AT_SYMLINK_NOFOLLOW : 0;
    bool exists = kind != REMOVED && CALL(newfstatat, AT_FDCWD, absolute, &status, flags) == 0;
    if (kind == READ && !S_ISREG(status.st_mode)) kind = exists ? FOUND : MISSING;
    record(kind, absolute, exists ? &status : NULL, "");
    if (kind == READ) note_reader(absolute, -1, &status);
}

/* Python asks for the status of a folder three times in a row before it first lists it for
 * modules. It asks once before it lists it again, which it does if the folder has changed.
 * A race between threads can only make such a search count as an ordinary listing. */
static uint64_t last_look, looks_in_a_row, searched[64], searched_versions[64];

static uint64_t swap(uint64_t *place, uint64_t value) {
    return __atomic_exchange_n(place, value, __ATOMIC_RELAXED);
}

extern void Py_Initialize(void) __attribute__((weak));

static bool is_search_for_modules(const char *path) {
    uint64_t hash = hash_of(0, path), slot = hash % COUNT(searched);
    struct stat status = {0};
    if (swap(&last_look, 0) != hash || !Py_Initialize) return false;
    CALL(newfstatat, AT_FDCWD, path, &status, 0);
    uint64_t version = hash_of((uint64_t)(status.st_mtim.tv_sec ^ status.st_mtim.tv_nsec), path);
    if (__atomic_load_n(&searched[slot], __ATOMIC_RELAXED) == hash)
        return swap(&searched_versions[slot], version) != version;
    if (swap(&looks_in_a_row, 0) < 3) return false;
    swap(&searched[slot], hash);
    swap(&searched_versions[slot], version);
    return true;
}

void note_look(int folder, const char *path, bool is_found) {
    char absolute[LONGEST_PATH];
    struct stat status = {0};
    if (!is_found && errno != ENOENT && errno != ENOTDIR && errno != EACCES) return;
    if (!path || !*path || is_installed(path)) return;
    uint64_t hash = hash_of(0, path);
    if (swap(&last_look, hash) != hash) swap(&looks_in_a_row, 0);
    __atomic_add_fetch(&looks_in_a_row, 1, __ATOMIC_RELAXED);
    /* After another error, a file may well be there, and only be of the wrong sort. */
    enum kind kind = is_found || errno != ENOENT ? FOUND : MISSING;
    if (!make_absolute(folder, path, absolute) || lies_in_an_input(absolute)) return;
    if (!is_new(hash_of(kind, absolute))) return;
    /* Python only looks at a module whose bytecode is cached, so that look is its read. */
    size_t length = strlen(path);
    bool is_source = is_found && length > 3 && strcmp(path + length - 3, ".py") == 0 &&
                     CALL(newfstatat, folder, path, &status, 0) == 0;
    record(kind, absolute, is_source ? &status : NULL, "");
}

void note_listing(int folder, const char *path) {
    char absolute[LONGEST_PATH];
    if (!is_installed(path) && make_absolute(folder, path, absolute))
        record_once(is_search_for_modules(path) ? SEARCHED : LISTED, absolute, "");
}

bool will_create(int folder, const char *path, int flags) {
    if (!(flags & O_CREAT) || !is_observing()) return false;
    return flags & (O_EXCL | O_TRUNC) || CALL(faccessat, folder, path, F_OK, 0) < 0;
}

void note_open(int folder, const char *path, int flags, bool is_created, int descriptor) {
    char absolute[LONGEST_PATH], target[LONGEST_PATH];
    struct stat status = {0};
    if (descriptor < 0) {
        note_error(errno);
        note_look(folder, path, false);
        return;
    }
    if (!path || (flags & O_TMPFILE) == O_TMPFILE) return;
    if (starts_with_any(path, KERNEL, COUNT(KERNEL)) && !strstr(path, "/cwd/")) return;
    if (!make_absolute(folder, path, absolute) || note_as_python(absolute)) return;
    int access = flags & O_ACCMODE;
    if (access == O_RDONLY && !is_created && lies_in_an_input(absolute)) return;
    if (CALL(fstat, descriptor, &status, 0, 0) < 0) return;
    if (S_ISDIR(status.st_mode) || flags & O_PATH) {
        note_look(folder, path, true);
        return;
    }
    if (S_ISFIFO(status.st_mode) && access != O_WRONLY) record_once(PIPE, absolute, "");
    if (!S_ISREG(status.st_mode)) return;
    bool is_made = is_created || flags & O_TRUNC;
    uint64_t use = status.st_ino ^ (uint64_t)(flags & (O_ACCMODE | O_APPEND)) << 48;
    if (!is_made && !is_new(hash_of(use, absolute))) return;
    if (!path_of_descriptor(descriptor, target)) record_once(UNSEEN, "", "path");
    if (strcmp(target, absolute) == 0) *target = '\0';
    if (!is_made && access != O_WRONLY) record(READ, absolute, &status, target);
    if (flags & O_APPEND && !(flags & O_TRUNC) && access != O_RDONLY)
        record(is_made ? MADE_TO_APPEND : APPENDED, absolute, &status, target);
    else if (is_made || access != O_RDONLY)
        record(is_made ? MADE : UPDATED, absolute, &status, target);
    if (!is_made && access != O_WRONLY) note_reader(absolute, descriptor, &status);
}

void note_rename(int from_folder, const char *from, int to_folder, const char *to) {
    char source[LONGEST_PATH], target[LONGEST_PATH];
    struct stat status = {0};
    if (!make_absolute(from_folder, from, source) || !make_absolute(to_folder, to, target)) return;
    CALL(newfstatat, to_folder, to, &status, AT_SYMLINK_NOFOLLOW);
    if (S_ISREG(status.st_mode)) record(READ, source, &status, "");
    record(MOVED, source, &status, target);
}
