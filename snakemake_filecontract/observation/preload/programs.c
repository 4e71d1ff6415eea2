/* The programs that a job starts: can they be seen into, and do they get this library? */
#include "preload.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(__x86_64__)
#define MACHINE EM_X86_64
#else
#define MACHINE EM_AARCH64
#endif

/* AddressSanitizer refuses to start unless it is the first library, or is told this. */
static const char ANY_ORDER[] = "verify_asan_link_order=0";
static const char *library;
static long first_process;

static const char *own_path(void) {
    Dl_info found;
    if (!library && dladdr(&library, &found)) library = found.dli_fname;
    return library;
}

static int note_library(struct dl_phdr_info *loaded, size_t size, void *unused) {
    (void)size, (void)unused;
    const char *path = loaded->dlpi_name;
    bool is_part_of_libc = strstr(path, "/ld-linux") || strstr(path, "/libdl.so");
    if (strchr(path, '/') && path != library && !is_part_of_libc && is_new(hash_of(LOADED, path)))
        note_path(LOADED, AT_FDCWD, path);
    return 0;
}

void note_start(void) {
    char path[LONGEST_PATH] = "";
    struct stat status = {0};
    own_path();
    first_process = getpid();
    CALL(readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    CALL(newfstatat, AT_FDCWD, "/proc/self/exe", &status, 0);
    record(STARTED, path, &status, "");
    note_standard_input();
    dl_iterate_phdr(note_library, NULL);
}

/* Standing before dlopen would change where it searches, so its libraries are found here.
 * After a fork, the loader's lock may be held by a thread that is no more. */
__attribute__((destructor)) static void note_end(void) {
    if (!is_observing()) return;
    note_error(errno);
    if (getpid() == first_process) dl_iterate_phdr(note_library, NULL);
}

/* Looking into a program */

static bool read_at(long file, void *data, size_t size, uint64_t offset) {
    return CALL(pread64, file, data, size, offset) == (long)size;
}

static bool holds(long file, uint64_t offset, uint64_t size, const char *word) {
    char text[512];
    size_t step = sizeof text - strlen(word);
    for (uint64_t done = 0; done < size && done < 16 * step; done += step) {
        size_t wanted = size - done < sizeof text ? size - done : sizeof text;
        if (!read_at(file, text, wanted, offset + done)) break;
        if (memmem(text, wanted, word, strlen(word))) return true;
    }
    return false;
}

static const char *obstacle_in_binary(long file, const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != MACHINE) return "foreign";
    Elf64_Shdr names = {0};
    if (read_at(file, &names, sizeof names, header->e_shoff + header->e_shstrndx * sizeof names) &&
        header->e_shnum && holds(file, names.sh_offset, names.sh_size, ".go.build"))
        return "go";
    for (size_t index = 0; index < header->e_phnum; index++) {
        Elf64_Phdr part = {0};
        if (!read_at(file, &part, sizeof part, header->e_phoff + index * sizeof part)) break;
        if (part.p_type == PT_INTERP)
            return holds(file, part.p_offset, part.p_filesz, "ld-linux") ? NULL : "foreign";
    }
    return "static";
}

/* Logs the program and its interpreters. Returns whether this library can follow. */
static bool note_program(const char *given, const char *name) {
    char path[LONGEST_PATH];
    union {
        Elf64_Ehdr header;
        char line[257];
    } start;
    const char *obstacle = NULL;
    for (int depth = 0; depth < 5 && !obstacle; depth++, name = "") {
        struct stat status = {0};
        if (!make_absolute(AT_FDCWD, given, path)) return false;
        if (CALL(newfstatat, AT_FDCWD, path, &status, 0) < 0 || !S_ISREG(status.st_mode) ||
            CALL(faccessat, AT_FDCWD, path, X_OK, 0) < 0) {
            record_once(MISSING, path, "");
            return true;
        }
        record(EXECUTED, path, &status, name);
        long file = CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC, 0);
        memset(&start, 0, sizeof start);
        if (CALL(pread64, file, start.line, sizeof start.line - 1, 0) < 0)
            obstacle = "unreadable";
        else if (status.st_mode & (S_ISUID | S_ISGID) && !starts_with(start.line, "#!"))
            obstacle = "privileged";
        else if (CALL(fgetxattr, file, "security.capability", NULL, 0) > 0)
            obstacle = "privileged";
        else if (starts_with(start.line, ELFMAG))
            obstacle = obstacle_in_binary(file, &start.header);
        CALL(close, file, 0, 0, 0);
        if (!starts_with(start.line, "#!")) break;
        char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        given = interpreter;
    }
    if (obstacle) record_once(UNSEEN, path, obstacle);
    return !obstacle;
}

/* As execvp will. Returns `name` if it finds nothing. */
static const char *search(const char *name, char found[LONGEST_PATH]) {
    const char *folder = value_in(environ, "PATH"), *end;
    if (strchr(name, '/')) return name;
    for (folder = folder ? folder : "/bin:/usr/bin";; folder = end + 1) {
        struct stat status = {0};
        end = strchrnul(folder, ':');
        size_t length = (size_t)(end - folder);
        if (length + strlen(name) + 2 <= LONGEST_PATH) {
            strcpy(stpcpy(mempcpy(found, folder, length), length ? "/" : ""), name);
            if (CALL(faccessat, AT_FDCWD, found, X_OK, 0) == 0 &&
                CALL(newfstatat, AT_FDCWD, found, &status, 0) == 0 && S_ISREG(status.st_mode))
                return found;
        }
        if (!*end) return name;
    }
}

/* Passing the library on */

static const char *or_empty(const char *text) { return text ? text : ""; }

/* Writes NAME=list, with `item` in it or without. */
static char *put_list(char *entry, const char *name, const char *list, const char *item, bool with) {
    char *value = stpcpy(stpcpy(entry, name), "="), *end = stpcpy(value, list);
    char *found = strstr(value, item);
    if (with && !found) strcpy(stpcpy(end, *list ? ":" : ""), item);
    if (!with && found) {
        char *rest = found + strlen(item);
        memmove(found - (found > value), rest, strlen(rest) + 1);
    }
    return *value ? entry : NULL;
}

struct launch {
    enum { BY_PATH, BY_NAME, SPAWN_BY_PATH, SPAWN_BY_NAME } how;
    const char *program;
    char *const *arguments;
    void *process, *actions, *attributes;
};

static int launch(const struct launch *l, char *const environment[]) {
    int (*execute)(const char *, char *const[], char *const[]) =
        l->how == BY_PATH ? NEXT_VERSION("execve", NULL) : NEXT_VERSION("execvpe", NULL);
    int (*spawn)(void *, const char *, void *, void *, char *const[], char *const[]) =
        l->how == SPAWN_BY_PATH ? NEXT_VERSION("posix_spawn", NULL)
                                : NEXT_VERSION("posix_spawnp", NULL);
    if (l->how == BY_PATH || l->how == BY_NAME)
        return execute(l->program, l->arguments, environment);
    return spawn(l->process, l->program, l->actions, l->attributes, l->arguments, environment);
}

/* Where the library cannot follow it is taken out, or a loader would complain on stderr. */
static int launch_with(const struct launch *l, char *const given[], bool can_follow) {
    const char *preloaded = or_empty(value_in(given, "LD_PRELOAD"));
    const char *options = or_empty(value_in(given, "ASAN_OPTIONS"));
    const char *log = value_in(given, LOG_VARIABLE);
    size_t count = 0, kept = 0;
    while (given && given[count]) count++;
    char *environment[count + 4];
    char preload_entry[strlen(preloaded) + strlen(library) + 16];
    char options_entry[strlen(options) + sizeof ANY_ORDER + 16];
    char log_entry[sizeof LOG_VARIABLE + strlen(log_path()) + 1];
    char *ours[] = {
        put_list(preload_entry, "LD_PRELOAD", preloaded, library, can_follow),
        put_list(options_entry, "ASAN_OPTIONS", options, ANY_ORDER, can_follow),
        log ? NULL : put_list(log_entry, LOG_VARIABLE, "", log_path(), can_follow),
    };
    if (log && strcmp(log, log_path()) != 0) record_once(UNSEEN, "", "nested");
    for (size_t index = 0; index < count; index++)
        if (!starts_with(given[index], "LD_PRELOAD=") && !starts_with(given[index], "ASAN_OPTIONS="))
            environment[kept++] = given[index];
    for (size_t index = 0; index < COUNT(ours); index++)
        if (ours[index]) environment[kept++] = ours[index];
    environment[kept] = NULL;
    return launch(l, environment);
}

static int observe_launch(struct launch l, char *const environment[]) {
    char found[LONGEST_PATH];
    if (!l.program || !own_path()) return launch(&l, environment);
    bool is_present = CALL(faccessat, AT_FDCWD, library, R_OK, 0) == 0;
    if (!is_observing())
        return is_present ? launch(&l, environment) : launch_with(&l, environment, false);
    bool is_searched = l.how == BY_NAME || l.how == SPAWN_BY_NAME;
    const char *path = is_searched ? search(l.program, found) : l.program;
    /* A shell searches by itself, and passes the bare name as the first argument. */
    const char *name = is_searched ? l.program : or_empty(l.arguments ? *l.arguments : NULL);
    record_once(SEARCH_PATH, or_empty(value_in(is_searched ? environ : environment, "PATH")), "");
    if (!is_present) record_once(UNSEEN, "", "library");
    bool can_follow = note_program(path, strchr(name, '/') ? "" : name);
    int result = launch_with(&l, environment, can_follow && is_present);
    /* A spawn can change its folder first, so that we have looked at the wrong place. */
    if (result == 0 && CALL(faccessat, AT_FDCWD, path, F_OK, 0) < 0 && *path != '/')
        record_once(UNSEEN, path, "unreadable");
    return result;
}

#define EXECUTE(way, path, list, environment) \
    observe_launch((struct launch){.how = way, .program = path, .arguments = list}, environment)

STAND_IN(int, execve, (const char *path, char *const list[], char *const environment[])) {
    return EXECUTE(BY_PATH, path, list, environment);
}
STAND_IN(int, execv, (const char *path, char *const list[])) {
    return EXECUTE(BY_PATH, path, list, environ);
}
STAND_IN(int, execvpe, (const char *name, char *const list[], char *const environment[])) {
    return EXECUTE(BY_NAME, name, list, environment);
}
STAND_IN(int, execvp, (const char *name, char *const list[])) {
    return EXECUTE(BY_NAME, name, list, environ);
}

#define EXECUTE_LISTED(function, way, has_environment) \
    STAND_IN(int, function, (const char *path, char *first, ...)) { \
        va_list rest; \
        size_t count = 1; \
        va_start(rest, first); \
        for (char *word = first; word; word = va_arg(rest, char *)) count++; \
        va_end(rest); \
        char *list[count]; \
        list[0] = first; \
        va_start(rest, first); \
        for (size_t index = 1; index < count; index++) list[index] = va_arg(rest, char *); \
        char **environment = has_environment ? va_arg(rest, char **) : environ; \
        va_end(rest); \
        return EXECUTE(way, path, list, environment); \
    }
EXECUTE_LISTED(execl, BY_PATH, false)
EXECUTE_LISTED(execle, BY_PATH, true)
EXECUTE_LISTED(execlp, BY_NAME, false)

#define SPAWN(function, way) \
    STAND_IN(int, function, (void *process, const char *path, void *actions, void *attributes, \
                             char *const list[], char *const environment[])) { \
        struct launch l = {way, path, list, process, actions, attributes}; \
        return observe_launch(l, environment); \
    }
SPAWN(posix_spawn, SPAWN_BY_PATH)
SPAWN(posix_spawnp, SPAWN_BY_NAME)

STAND_IN(int, fexecve, (int file, char *const list[], char *const environment[])) {
    if (is_observing()) record_once(UNSEEN, "", "call");
    return FORWARD(int, fexecve, (file, list, environment));
}
STAND_IN(int, execveat,
         (int at, const char *path, char *const list[], char *const environment[], int flags)) {
    if (is_observing()) record_once(UNSEEN, "", "call");
    return FORWARD(int, execveat, (at, path, list, environment, flags));
}

/* system and popen hand on the process's own environment. It is changed only if the job has
 * itself taken our entries out of it. */
static void put_back(const char *name, const char *item) {
    const char *list = or_empty(value_in(environ, name));
    if (strstr(list, item)) return;
    char entry[strlen(name) + strlen(list) + strlen(item) + 3];
    setenv(name, put_list(entry, name, list, item, true) + strlen(name) + 1, true);
}

static void prepare_for_shell(void) {
    int error = errno;
    if (is_observing() && own_path() && note_program("/bin/sh", "")) {
        const char *log = value_in(environ, LOG_VARIABLE);
        if (log && strcmp(log, log_path()) != 0) record_once(UNSEEN, "", "nested");
        if (!log) put_back(LOG_VARIABLE, log_path());
        put_back("LD_PRELOAD", library);
    }
    errno = error;
}

STAND_IN(int, system, (const char *command)) {
    prepare_for_shell();
    return FORWARD(int, system, (command));
}
STAND_IN(FILE *, popen, (const char *command, const char *mode)) {
    prepare_for_shell();
    return FORWARD(FILE *, popen, (command, mode));
}
