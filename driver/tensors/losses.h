// What a user should be told of their data, before it is multiplied.
#pragma once

#include "driver/tensors/source.h"

namespace cubesim {

// NaNs and infinities.
int64_t count_non_finite(const Tensor& tensor);

// Notes whatever converting `from` into `to` did beyond ordinary rounding. `name` is the user's for the data.
void note_losses(const Tensor& from, const Tensor& to, const std::string& name, Notes& notes);

}  // namespace cubesim
