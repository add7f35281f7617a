// A stand-in for NVIDIA's driver, with one card. INIT is what starting it returns, and VERSION its CUDA.

#include <stdio.h>

#ifndef INIT
#define INIT 0
#endif
#ifndef VERSION
#define VERSION 13020
#endif

int cuInit(unsigned flags) { return INIT; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGetName(char *name, int room, int device) { snprintf(name, room, "Stand-in"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = 7; return 0; }
