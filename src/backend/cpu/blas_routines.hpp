// The routines of BLAS and LAPACK that Heddle calls, each in both real types.
#pragma once

// clang-format off
#define HEDDLE_BLAS_ROUTINES(X)                                                                                  \
  X(asum) X(axpy) X(copy) X(dot) X(nrm2) X(rot) X(rotg) X(rotm) X(rotmg) X(swap)                                 \
  X(gbmv) X(gemv) X(ger) X(sbmv) X(spmv) X(spr) X(spr2) X(symv) X(syr) X(syr2)                                   \
  X(tbmv) X(tbsv) X(tpmv) X(tpsv) X(trmv) X(trsv)                                                                \
  X(gemm) X(symm) X(syr2k) X(syrk) X(trmm) X(trsm)                                                               \
  X(geqrf) X(gesvd) X(getrf) X(getrs) X(orgqr) X(ormqr) X(potrf) X(potri) X(potrs) X(syevd) X(tpttr) X(trttp)
// clang-format on
