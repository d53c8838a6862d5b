/* Programs take this header for granted, since it comes with GCC. heddlecc names the one that suits the build. */
#ifdef __HEDDLE_OMP_HEADER__
#include __HEDDLE_OMP_HEADER__
#else
#error "there is no omp.h on this machine: install the package libomp-22-dev"
#endif
