// NFS that remembers names as absent. Preloaded, it hides what is in keys/ and artifacts/ until that folder is opened.

#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static _Atomic int sees_keys, sees_artifacts;

static int is_hidden(const char *path) {
  return (!sees_keys && strstr(path, "/data/keys/")) || (!sees_artifacts && strstr(path, "/data/artifacts/"));
}

DIR *opendir(const char *path) {
  if (strstr(path, "/data/keys")) sees_keys = 1;
  if (strstr(path, "/data/artifacts")) sees_artifacts = 1;
  return ((DIR * (*)(const char *)) dlsym(RTLD_NEXT, "opendir"))(path);
}

int open64(const char *path, int flags, int mode) {
  if (is_hidden(path)) return errno = ENOENT, -1;
  return ((int (*)(const char *, int, int))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
  if (strstr(path, "/data/") && is_hidden(path)) return errno = ENOENT, -1;
  return ((int (*)(int, const char *, int, unsigned, struct statx *))dlsym(RTLD_NEXT, "statx"))(folder, path, flags, mask, found);
}
