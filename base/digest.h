#pragma once

#include <string>
#include <string_view>

namespace cubesim {

// The CRC-64/XZ of the bytes, in hexadecimal. Stored files hold these, so it must never change.
std::string digest_of(std::string_view bytes);

}  // namespace cubesim
