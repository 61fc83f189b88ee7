// Kernels also include PTO-ISA by this name.
#pragma once

#include "pto/pto-inst.hpp"
