// The cores of the chip that --chip names, whichever the host asks for.
#pragma once

#include "cubesim/engine.h"

namespace platform_ascendc {

class PlatformAscendC {
 public:
  uint32_t GetCoreNumAic() const { return cubesim::cxx::chip("cube_cores"); }
  uint32_t GetCoreNumAiv() const { return cubesim::cxx::chip("vector_cores"); }
};

class PlatformAscendCManager {
 public:
  static PlatformAscendC* GetInstance(const char* /*chip*/ = nullptr) {
    static PlatformAscendC platform;
    return &platform;
  }
};

}  // namespace platform_ascendc
