// The host's calls. Device memory is host memory, and a launch is over when it returns, so most do nothing.
#pragma once

// Hosts take these for granted.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "cubesim/numbers.h"

using aclError = int;
using aclrtStream = void*;
using aclrtContext = void*;
using aclFloat16 = uint16_t;

inline constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0;
inline constexpr aclError ACL_ERROR_INVALID_PARAM = 100000, ACL_ERROR_BAD_ALLOC = 200000;

enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST,
  ACL_MEMCPY_HOST_TO_DEVICE,
  ACL_MEMCPY_DEVICE_TO_HOST,
  ACL_MEMCPY_DEVICE_TO_DEVICE,
};

namespace cubesim::cxx::acl {

// Streams, contexts and the address of the cross-core flags need only be other than null.
inline char handle;
inline const char* recent_error = nullptr;

inline aclError give_handle(void** result) {
  *result = &handle;
  return ACL_SUCCESS;
}

// Hosts often drop the status, so the cause is printed too.
inline aclError fail(aclError status, const char* message) {
  recent_error = message;
  std::fprintf(stderr, "cubesim: %s\n", message);
  return status;
}

inline bool overruns(const void* memory, size_t bytes) {
  const int64_t left = room(memory);
  return memory == nullptr || (left >= 0 && bytes > static_cast<size_t>(left));
}

}  // namespace cubesim::cxx::acl

inline aclError aclInit(const char* /*configuration*/) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }
inline aclError aclrtSetDevice(int32_t /*device*/) { return ACL_SUCCESS; }
inline aclError aclrtResetDevice(int32_t /*device*/) { return ACL_SUCCESS; }
inline aclError aclrtCreateStream(aclrtStream* stream) { return cubesim::cxx::acl::give_handle(stream); }
inline aclError aclrtDestroyStream(aclrtStream /*stream*/) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeStream(aclrtStream /*stream*/) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }
inline aclError aclrtCreateContext(aclrtContext* context, int32_t /*device*/) {
  return cubesim::cxx::acl::give_handle(context);
}
inline aclError aclrtDestroyContext(aclrtContext /*context*/) { return ACL_SUCCESS; }
inline aclError aclrtGetHardwareSyncAddr(void** address) { return cubesim::cxx::acl::give_handle(address); }
inline const char* aclGetRecentErrMsg() { return cubesim::cxx::acl::recent_error; }

inline aclError aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy /*policy*/) {
  *memory = cubesim::cxx::allocate(bytes);
  if (*memory != nullptr) return ACL_SUCCESS;
  return cubesim::cxx::acl::fail(ACL_ERROR_BAD_ALLOC, "aclrtMalloc finds no room for that many bytes");
}
inline aclError aclrtFree(void* memory) {
  if (cubesim::cxx::release(memory)) return ACL_SUCCESS;
  return cubesim::cxx::acl::fail(
      ACL_ERROR_INVALID_PARAM,
      "aclrtFree is given a pointer that is not from aclrtMalloc, or is already free");
}
inline aclError aclrtMallocHost(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  if (*memory != nullptr) return ACL_SUCCESS;
  return cubesim::cxx::acl::fail(ACL_ERROR_BAD_ALLOC, "aclrtMallocHost finds no room for that many bytes");
}
inline aclError aclrtFreeHost(void* memory) {
  std::free(memory);
  return ACL_SUCCESS;
}

inline aclError aclrtMemcpy(void* to, size_t most, const void* from, size_t bytes, aclrtMemcpyKind /*kind*/) {
  using namespace cubesim::cxx::acl;
  if (bytes == 0) return ACL_SUCCESS;
  if (bytes > most || overruns(to, bytes) || overruns(from, bytes))
    return fail(ACL_ERROR_INVALID_PARAM,
                "aclrtMemcpy copies nothing, as its count is more than a buffer holds");
  std::memmove(to, from, bytes);
  return ACL_SUCCESS;
}
inline aclError aclrtMemcpyAsync(void* to, size_t most, const void* from, size_t bytes, aclrtMemcpyKind kind,
                                 aclrtStream /*stream*/) {
  return aclrtMemcpy(to, most, from, bytes, kind);
}
inline aclError aclrtMemset(void* to, size_t most, int32_t byte, size_t bytes) {
  using namespace cubesim::cxx::acl;
  if (bytes == 0) return ACL_SUCCESS;
  if (bytes > most || overruns(to, bytes))
    return fail(ACL_ERROR_INVALID_PARAM,
                "aclrtMemset sets nothing, as its count is more than the buffer holds");
  std::memset(to, byte, bytes);
  return ACL_SUCCESS;
}

inline float aclFloat16ToFloat(aclFloat16 bits) { return __builtin_bit_cast(half, bits); }
inline aclFloat16 aclFloatToFloat16(float value) { return half(value).bits; }
