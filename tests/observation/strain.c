/* Uses files where a preloaded library could go wrong. Each exit code names a check. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) if (!(condition)) _exit(__LINE__)

static void use(const char *path) {
    errno = EDOM;
    int file = open(path, O_RDONLY);
    REQUIRE(file >= 0 && close(file) == 0 && errno == EDOM);
    REQUIRE(access("absent", F_OK) < 0 && errno == ENOENT);
}

static void on_signal(int number) {
    int error = errno + 0 * number;
    use("data/signal");
    errno = error;
}

static void wait_for(pid_t child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void *in_thread(void *first) {
    for (long number = (long)first; number < (long)first + 50; number++) {
        char path[32];
        snprintf(path, sizeof path, "data/%ld", number);
        use(path);
        if (number % 25) continue;
        pid_t child = fork();
        if (child == 0) use("data/fork"), _exit(0);
        wait_for(child);
    }
    return NULL;
}

int main(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    raise(SIGALRM);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    pthread_t threads[4];
    for (long n = 0; n < 4; n++) pthread_create(&threads[n], NULL, in_thread, (void *)(50 * n));
    for (long n = 0; n < 4; n++) pthread_join(threads[n], NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    pid_t child = vfork();
    if (child == 0) execlp("true", "true", (char *)NULL), _exit(1);
    wait_for(child);

    char long_path[3000];
    memset(long_path, '/', sizeof long_path);
    strcpy(long_path + sizeof long_path - 16, "proc/self");
    REQUIRE(access(getenv("LONG") ? long_path : ".", F_OK) == 0);

    for (int file = 0; file < 100; file++) if (file != 2) close(file);
    REQUIRE(open("written", O_WRONLY | O_CREAT | O_TRUNC, 0640) == 0);
    use("data/closed");
    struct stat status;
    REQUIRE(fstat(0, &status) == 0 && status.st_size == 0 && (status.st_mode & 0700) == 0600);
    return 0;
}
