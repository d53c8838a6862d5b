/* Tells the runtime which copy of Heddle a program was built with, so that it can find that copy's compiler and
   OpenBLAS. heddlecc and the CMake targets define HEDDLE_HOME. Valid as C and as C++. */
#pragma once

#ifdef HEDDLE_HOME
__attribute__((visibility("default"))) const char* heddleHome(void) __asm__("__heddle_home");
/* NOLINTNEXTLINE(misc-definitions-in-headers): it is weak. */
__attribute__((weak)) const char* heddleHome(void) { return HEDDLE_HOME; }
#endif
