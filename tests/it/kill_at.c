/* Preloaded, it kills the process just before its Nth call that changes a file or sends to a server. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* The programs that it runs are left alone. */
__attribute__((constructor)) static void stay_here(void) { unsetenv("LD_PRELOAD"); }

static void count(void) {
    static int calls;
    const char *limit = getenv("KILL_AT");
    if (limit != NULL && ++calls == atoi(limit)) raise(SIGKILL);
}

#define COUNTED(type, name, parameters, arguments) \
    type name parameters { \
        count(); \
        return ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

COUNTED(ssize_t, pwrite64, (int fd, const void *bytes, size_t size, off64_t at), (fd, bytes, size, at))
COUNTED(ssize_t, send, (int fd, const void *bytes, size_t size, int flags), (fd, bytes, size, flags))
COUNTED(ssize_t, writev, (int fd, const struct iovec *parts, int length), (fd, parts, length))
COUNTED(int, fsync, (int fd), (fd))
COUNTED(int, fdatasync, (int fd), (fd))
COUNTED(int, rename, (const char *from, const char *to), (from, to))
COUNTED(int, unlink, (const char *path), (path))
COUNTED(int, fchmod, (int fd, mode_t mode), (fd, mode))
COUNTED(int, mkdir, (const char *path, mode_t mode), (path, mode))
