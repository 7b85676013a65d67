// Device `printf`, `assert`, `malloc` and `free`.
//
// NVIDIA's driver provides them. On AMD the SDK's library asks the host for them, through ROCm's
// hostcall buffer, and so does the code here.
#pragma once
#pragma clang system_header

#ifndef __HIP__

extern "C" {
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ int printf(const char*, ...);
__device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
}
static __WAVECHECK_INLINE void __assert_fail(const char* condition, const char* file, unsigned line, const char* function) {
  __assertfail(condition, file, line, function, 1);
}

#else

#ifndef __WAVECHECK_CODE_OBJECT
#define __WAVECHECK_CODE_OBJECT 5
#endif

namespace __wavecheck {
typedef unsigned long long Word;

struct Packet {
  Word next, lanes;
  unsigned service, is_pending;
};
struct Doorbell {
  Word kind, rings, *mailbox;
  unsigned event;
};
struct Hostcalls {
  Packet* packets;
  Word (*payloads)[64][8];
  Doorbell* doorbell;
  // The tops of two stacks. The bits above `mask` count a packet's uses, so no link comes back the same.
  Word idle, ready, mask;

  __device__ Word pop_idle() {
    Word top = __atomic_load_n(&idle, __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(&idle, &top, __atomic_load_n(&packets[top & mask].next, __ATOMIC_RELAXED),
                                        false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {}
    return top;
  }
  __device__ void push(Word* stack, Word link) {
    Word top = __atomic_load_n(stack, __ATOMIC_RELAXED);
    do __atomic_store_n(&packets[link & mask].next, top, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(stack, &top, link, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED));
  }
  __device__ void ring() {
    __atomic_fetch_add(&doorbell->rings, 1, __ATOMIC_RELEASE);
    if (!doorbell->mailbox) return;
    __atomic_store_n(doorbell->mailbox, doorbell->event, __ATOMIC_RELEASE);
    __builtin_amdgcn_s_sendmsg(1, __builtin_amdgcn_readfirstlane(doorbell->event & 0x7fffff));
  }
};

// Sends eight words for each active lane, and gives each lane its answer. The first lane acts for all.
inline __device__ __attribute__((noinline)) Word hostcall(unsigned service, const Word* words) {
  const unsigned slot = __WAVECHECK_CODE_OBJECT < 5 ? 3 : 10;
  Hostcalls& host = *((Hostcalls* const*)__builtin_amdgcn_implicitarg_ptr())[slot];
  const unsigned lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  const bool is_first = lane == __builtin_amdgcn_readfirstlane(lane);
  const Word lanes = __builtin_amdgcn_read_exec(), link = is_first ? host.pop_idle() : 0;
  const unsigned index = __builtin_amdgcn_readfirstlane(unsigned(link & host.mask));
  Packet& packet = host.packets[index];
  for (int at = 0; at < 8; ++at) host.payloads[index][lane][at] = words[at];
  __builtin_amdgcn_wave_barrier();
  if (is_first) {
    packet.lanes = lanes, packet.service = service, packet.is_pending = 1;
    host.push(&host.ready, link);
    host.ring();
    while (__atomic_load_n(&packet.is_pending, __ATOMIC_ACQUIRE) & 1) __builtin_amdgcn_s_sleep(1);
  }
  __builtin_amdgcn_wave_barrier();
  const Word answer = *(volatile Word*)host.payloads[index][lane];
  __builtin_amdgcn_wave_barrier();
  if (is_first) host.push(&host.idle, link + host.mask + 1);
  return answer;
}

// A message for the host to print: a word for the stream, the format, and the arguments.
class Message {
  // The first word has the flags that begin and end a message, and the number that the host gives it.
  Word words[8] = {1};
  unsigned count = 0;
  const char* format;

  __device__ Word send(Word flags) {
    words[0] = words[0] & ~Word(7 << 5) | count << 5 | flags;
    count = 0;
    return words[0] = hostcall(2, words);
  }
  __device__ void add_word(Word word) {
    if (count == 7) send(0);
    words[++count] = word;
  }
  __device__ __attribute__((noinline)) void add_text(const char* text) {
    for (bool has_ended = false; !has_ended;) {
      Word word = 0;
      for (int at = 0; at < 8 && !has_ended; ++at, ++text) word |= Word(*text & 255) << 8 * at, has_ended = !*text;
      add_word(word);
    }
  }
  // Moves on to the next thing in the format that takes an argument, and gives its letter or `*`.
  bool is_in_conversion = false;
  __device__ __attribute__((noinline)) char next_conversion() {
    while (const char letter = *format) {
      ++format;
      if (letter == '%') is_in_conversion = !is_in_conversion;
      else if (is_in_conversion && letter == '*') return letter;
      else if (is_in_conversion && letter >= 'A' && (letter | 32) != 'l' && letter != 'h' && letter != 'j' &&
               letter != 'z' && letter != 't')
        return is_in_conversion = false, letter;
    }
    return 0;
  }

 public:
  __device__ Message(bool is_error, const char* format) : format(format) { add_word(is_error), add_text(format); }
  __device__ int print() { return send(2); }

  __device__ __attribute__((noinline)) void add_bits(Word bits) {
    if (next_conversion() == 's') add_text(bits ? (const char*)bits : "(null)");
    else add_word(bits);
  }
  __device__ void add(double number) { add_bits(__builtin_bit_cast(Word, number)); }
  __device__ void add(float number) { add(double(number)); }
  __device__ void add(_Float16 number) { add(double(number)); }
  template <class T> __device__ void add(T other) { add_bits((Word)other); }
};

template <class... Arguments> __device__ int print(bool is_error, const char* format, Arguments... arguments) {
  Message message(is_error, format);
  const int in_order[] = {0, (message.add(arguments), 0)...};
  return message.print();
}

inline __device__ Word request_memory(Word to_free, Word bytes) {
  // The third word tells the CPU devices that this is one block, and no slab to be divided.
  const Word words[8] = {to_free, bytes, 1};
  return hostcall(3, words);
}
}  // namespace __wavecheck

template <class... Arguments> __device__ int printf(const char* format, Arguments... arguments) {
  return __wavecheck::print(false, format, arguments...);
}
extern "C" inline __device__ void* malloc(size_t bytes) { return bytes ? (void*)__wavecheck::request_memory(0, bytes) : nullptr; }
extern "C" inline __device__ void free(void* block) {
  if (block) __wavecheck::request_memory((__wavecheck::Word)block, 0);
}
static __device__ __attribute__((noinline)) void __assert_fail(const char* condition, const char* file, unsigned line, const char* function) {
  __wavecheck::print(true, "%s:%u: %s: Device-side assertion `%s' failed.\n", file, line, function, condition);
  __builtin_trap();
}

#endif
