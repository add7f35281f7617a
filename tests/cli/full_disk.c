// A disk that fills up. Preloaded, it lets DISK_BYTES go to files under DISK_FOLDER, and no more.

#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic long used;

ssize_t write(int file, const void *bytes, size_t count) {
  char link[32], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("DISK_FOLDER"))) {
    const long left = atol(getenv("DISK_BYTES")) - used;
    if (left <= 0) return errno = ENOSPC, -1;
    if (count > (size_t)left) count = left;
    used += count;
  }
  return syscall(SYS_write, file, bytes, count);
}
