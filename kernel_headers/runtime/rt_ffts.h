// The address of the cross-core flags, which the model does not keep in memory.
#pragma once

#include "acl/acl.h"

inline int32_t rtGetC2cCtrlAddr(uint64_t* address, uint32_t* bytes) {
  *address = reinterpret_cast<uint64_t>(&cubesim::cxx::acl::handle);
  *bytes = sizeof cubesim::cxx::acl::handle;
  return ACL_SUCCESS;
}
