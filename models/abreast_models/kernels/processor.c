// Says whether this processor runs this build. It is asked before anything else.
#include "operator.h"

#ifdef __aarch64__
#ifdef __linux__
#include <sys/auxv.h>
#endif

EXPORTED int runs_here(void) {
#if !defined(__ARM_FEATURE_DOTPROD) || defined(__APPLE__)
    return 1;
#elif defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
    return 0;
#endif
}

#else
EXPORTED __attribute__((target("arch=x86-64"))) int runs_here(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
#ifdef __AVX512BW__
           && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")
#endif
#ifdef __AVX512VNNI__
           && __builtin_cpu_supports("avx512vnni")
#endif
#ifdef __AMX_INT8__
           && amx_works()
#endif
        ;
}
#endif
