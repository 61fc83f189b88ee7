#pragma once

#define CUBESIM_API __attribute__((visibility("default")))
