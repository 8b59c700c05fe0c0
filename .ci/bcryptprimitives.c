// The one function that Rust's standard library takes from bcryptprimitives.dll, which Wine 8 lacks.

#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T len) {
    return RtlGenRandom(bytes, (ULONG)len);
}
