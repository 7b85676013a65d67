// Ends the program unless a condition holds, or a call of the runtime succeeds.
#pragma once
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("FAIL in line %d\n", __LINE__), exit(1)))
#define TRY(call) CHECK((call) == hipSuccess)
