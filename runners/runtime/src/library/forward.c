// Forwards a program's calls to wavecheck, which answers with requests until the call returns.
// Each thread has a connection of its own. `caller.rs` is the other end.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

typedef uint64_t word;

enum request { RETURN, READ, WRITE, READ_TEXT, ALLOCATE, MAP, UNMAP, CALL, LOCATE, PRINT, STOP };

// Unmapped bytes after shared memory, so that an overrun does not reach the next piece.
static const size_t GAP = 1 << 20;

static pthread_mutex_t connecting = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t closer;
// A copy of the first connection, which keeps the process's GPU alive between its threads.
static int anchor = -1;
// With the process's id, this tells it from one that had that id before.
static word started;
static __thread int connection = -1;
static __thread const char *function;

static _Noreturn void lose(void) {
  if (errno == EFAULT) {
    fprintf(stderr, "wavecheck: %s was given host memory that it cannot reach\n", function);
    fflush(NULL);
    raise(SIGSEGV);
  }
  fprintf(stderr, "wavecheck: %s cannot reach `wavecheck exec`\n", function);
  fflush(NULL);
  _exit(2);
}

static void transfer(int is_sending, void *bytes, size_t len) {
  while (len > 0) {
    errno = 0;
    ssize_t done = is_sending ? send(connection, bytes, len, MSG_NOSIGNAL) : recv(connection, bytes, len, 0);
    if (done <= 0 && errno != EINTR) lose();
    if (done > 0) bytes = (char *)bytes + done, len -= (size_t)done;
  }
}

static void put(const void *bytes, size_t len) { transfer(1, (void *)bytes, len); }
static void get(void *bytes, size_t len) { transfer(0, bytes, len); }
static void put_word(word value) { put(&value, sizeof value); }

static void put_text(const char *text) {
  put_word(strlen(text));
  put(text, strlen(text));
}

static void disconnect(void *unused) {
  (void)unused;
  close(connection);
  connection = -1;
}

static void forget_parent(void) {
  disconnect(NULL);
  close(anchor);
  anchor = -1;
}

__attribute__((constructor)) static void prepare(void) {
  pthread_key_create(&closer, disconnect);
  pthread_atfork(NULL, NULL, forget_parent);
}

// Sends the file that holds `address`, and the address as that file has it.
static void locate(void *address) {
  Dl_info symbol;
  struct link_map *file = NULL;
  char program[4096] = {0};
  int is_found = dladdr1(address, &symbol, (void **)&file, RTLD_DL_LINKMAP);
  if (is_found && !file->l_name[0]) is_found = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
  put_text(is_found && file->l_name[0] ? file->l_name : program);
  put_word(is_found ? (word)address - file->l_addr : 0);
}

static void connect_thread(void) {
  // A socket's path must be short, and that of the folder may not be.
  const char *path = getenv("WAVECHECK_RUNTIME");
  int folder = open(path ? path : "", O_PATH | O_CLOEXEC);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", folder);
  connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(connection, (struct sockaddr *)&address, sizeof address) != 0) lose();
  close(folder);
  pthread_setspecific(closer, &closer);

  pthread_mutex_lock(&connecting);
  if (anchor < 0) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    started = (word)now.tv_sec * 1000000000 + (word)now.tv_nsec;
    anchor = fcntl(connection, F_DUPFD_CLOEXEC, 0);
  }
  pthread_mutex_unlock(&connecting);
  put_word((word)getpid());
  put_word(started);
  locate((void *)locate);
}

// Maps `len` bytes of a file that wavecheck has open, and gives their address or 0.
static word map(word process, word descriptor, size_t len) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)process, (int)descriptor);
  int file = open(path, O_RDWR | O_CLOEXEC);
  void *room = mmap(NULL, len + GAP, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room != MAP_FAILED) room = mmap(room, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
  close(file);
  return room == MAP_FAILED ? 0 : (word)room;
}

static void print(size_t len, FILE *stream) {
  for (char text[4096]; len > 0;) {
    size_t part = len < sizeof text ? len : sizeof text;
    get(text, part);
    fwrite(text, 1, part, stream);
    len -= part;
  }
}

// `call` has the function's number, where it was called from, and its arguments.
static word forward(const char *name, const void *call, size_t len) {
  int old_errno = errno;
  function = name;
  if (connection < 0) connect_thread();
  put(call, len);
  for (;;) {
    struct { word request, a, b, c, d; } next;
    get(&next, sizeof next);
    switch ((enum request)next.request) {
      case RETURN: errno = old_errno; return next.a;
      case READ: put((void *)next.a, next.b); break;
      case WRITE: get((void *)next.a, next.b); break;
      case READ_TEXT: put_text((char *)next.a); break;
      case ALLOCATE: put_word((word)calloc(next.a, 1)); break;
      case MAP: put_word(map(next.a, next.b, next.c)); break;
      case UNMAP: munmap((void *)next.a, next.b + GAP); break;
      case CALL: ((void (*)(word, word, word))next.a)(next.b, next.c, next.d); break;
      case LOCATE: locate((void *)next.a); break;
      case PRINT: print(next.a, next.b ? stderr : stdout); break;
      case STOP: fflush(NULL); _exit(1);
    }
  }
}

#define FORWARD(number, ...) \
  word call[] = {number, (word)__builtin_return_address(0), __VA_ARGS__}; \
  return forward(__func__, call, sizeof call);

// Structs that are passed by value. Only their size matters to the calling convention.
typedef struct { word at[2]; } words2;
typedef struct { word at[3]; } words3;
typedef struct { word at[4]; } words4;

// The exported functions follow.
