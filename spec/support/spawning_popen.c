// For compute-sanitizer, which does not follow the C library's popen into a child: the same on top
// of posix_spawn, so that the specs' scripts and nodes are checked too.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 1 << 20 };

static pid_t children[MAX_DESCRIPTORS];

FILE *popen(const char *command, const char *mode) {
  int ends[2], theirs = mode[0] == 'r' ? STDOUT_FILENO : STDIN_FILENO;
  if (pipe2(ends, O_CLOEXEC) != 0) return NULL;
  int ours = ends[!theirs];
  char *words[] = {"sh", "-c", (char *)command, NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[theirs], theirs);
  int error = posix_spawn(&children[ours], "/bin/sh", &actions, NULL, words, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[theirs]);
  if (!error) return fdopen(ours, mode);
  close(ours);
  return NULL;
}

int pclose(FILE *stream) {
  int status;
  pid_t child = children[fileno(stream)];
  fclose(stream);
  if (waitpid(child, &status, 0) < 0) return -1;
  errno = 0; // the sanitizer leaves it set, and Lua would report that in place of the status
  return status;
}
