/* The ways in which a job reaches what is no file, or leaves our sight. */
#include "preload.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

/* As the name of a local socket, or as a port with `local` or `remote`. */
static void note_address(enum kind kind, const void *given, socklen_t size) {
    union {
        sa_family_t family;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un named;
        char terminated[sizeof(struct sockaddr_un) + 1];
    } address = {.terminated = {0}};
    char text[LONGEST_PATH];
    if (!given) return;
    memcpy(&address, given, size < sizeof address.named ? size : sizeof address.named);
    if (address.family == AF_UNIX) {
        char *name = address.terminated + offsetof(struct sockaddr_un, sun_path);
        if (!*name) {
            *name = '@';
            record_once(kind, name, "socket");
        } else if (make_absolute(AT_FDCWD, name, text)) {
            record_once(kind, text, "socket");
        }
    } else if (address.family == AF_INET || address.family == AF_INET6) {
        const struct in6_addr *v6 = &address.v6.sin6_addr;
        bool is_local = address.family == AF_INET
            ? ntohl(address.v4.sin_addr.s_addr) >> 24 == 127 || !address.v4.sin_addr.s_addr
            : IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == 127);
        put_number(text, ntohs(address.v4.sin_port));
        record_once(kind, text, is_local ? "local" : "remote");
    }
}

static void note_own_address(enum kind kind, int socket) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    if (CALL(getsockname, socket, &address, &size, 0) == 0) note_address(kind, &address, size);
}

/* A refusal counts, since the server may answer next time. A socket that is not there does not. */
#define REACH(address, size) \
    if (result >= 0 || (errno != ENOENT && errno != EFAULT)) note_address(CONNECTED, address, size)
WRAP(int, connect, (int socket, const void *address, socklen_t size), (socket, address, size),
     REACH(address, size))
WRAP(ssize_t, sendto,
     (int socket, const void *data, size_t length, int flags, const void *address, socklen_t size),
     (socket, data, length, flags, address, size), REACH(address, size))
WRAP(ssize_t, sendmsg, (int socket, const struct msghdr *message, int flags),
     (socket, message, flags), REACH(message->msg_name, message->msg_namelen))
WRAP(int, listen, (int socket, int most), (socket, most),
     if (result == 0) note_own_address(BOUND, socket))
WRAP(int, accept, (int socket, void *address, void *size), (socket, address, size),
     if (result >= 0) note_own_address(ACCEPTED, socket))
WRAP(int, accept4, (int socket, void *address, void *size, int flags),
     (socket, address, size, flags), if (result >= 0) note_own_address(ACCEPTED, socket))

/* These are logged first, since afterwards the log may be out of reach. */
#define LEAVE(name, parameters, arguments, condition, reason) \
    STAND_IN(int, name, parameters) { \
        if (is_observing() && (condition)) record_once(UNSEEN, "", reason); \
        return FORWARD(int, name, arguments); \
    }
LEAVE(chroot, (const char *path), (path), true, "root")
LEAVE(setns, (int descriptor, int type), (descriptor, type), true, "root")
LEAVE(mount, (const char *from, const char *to, const char *type, unsigned long flags, void *data),
      (from, to, type, flags, data), true, "root")
#define IS_OTHER(user) (user != (uid_t)-1 && user != geteuid())
LEAVE(setuid, (uid_t user), (user), IS_OTHER(user), "user")
LEAVE(seteuid, (uid_t user), (user), IS_OTHER(user), "user")
LEAVE(setreuid, (uid_t real, uid_t user), (real, user), IS_OTHER(user), "user")
LEAVE(setresuid, (uid_t real, uid_t user, uid_t saved), (real, user, saved), IS_OTHER(user), "user")

/* Newer than the oldest kernel that this is built for, and the same on every architecture. */
enum { IO_URING_SETUP = 425, OPENAT2 = 437 };

/* Calls by number, as libuv and Rust make them. So do allocators, which rules out dlsym. */
STAND_IN(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
    const char *path = (const char *)b;
    bool is_created = number == SYS_openat && will_create((int)a, path, (int)c);
    if ((number == SYS_execve || number == SYS_execveat) && is_observing())
        record_once(UNSEEN, "", "call");
    long result = with_errno(system_call(number, a, b, c, d, e, f));
    switch (is_observing() ? number : -1) {
#ifdef SYS_open
    case SYS_open:
        note_open(AT_FDCWD, (const char *)a, (int)b, (b & O_EXCL) != 0, (int)result);
        break;
#endif
    case SYS_openat:
        note_open((int)a, path, (int)c, is_created, (int)result);
        break;
    case OPENAT2:
        note_open((int)a, path, result < 0 ? 0 : (int)*(uint64_t *)c, false, (int)result);
        break;
    case SYS_statx:
    case SYS_newfstatat:
        note_look((int)a, path, result == 0);
        break;
    case SYS_getdents64:
        if (result > 0) note_listing((int)a, "");
        break;
    case SYS_renameat2:
        if (result == 0) note_rename((int)a, path, (int)c, (const char *)d);
        break;
    case IO_URING_SETUP:
        if (result >= 0) record_once(UNSEEN, "", "io_uring");
        break;
    }
    return result;
}
