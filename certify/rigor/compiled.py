"""exp and log of one number, for Numba kernels: the steps of elementary.py, in a form that LLVM vectorises."""

import numpy as np
from numba import njit

from certify.rigor.elementary import LN2_HEAD, LN2_NEAREST, LN2_TAIL, exp_series, log_series

_exp_series = njit(exp_series, error_model="numpy")
_log_series = njit(log_series, error_model="numpy")
_FRACTION_BITS, _BIAS = 52, 1023
_LEAST_MANTISSA = int(np.float64(0.70711).view(np.int64))


@njit(error_model="numpy")
def exp_normal(x: float) -> float:
    """eˣ within a relative EXP_ERROR, for |x| ≤ 700."""
    k = np.rint(x * (1 / LN2_NEAREST))
    power = np.int64((np.int64(np.int32(k)) + _BIAS) << _FRACTION_BITS).view(np.float64)
    return _exp_series((x - k * LN2_HEAD) - k * LN2_TAIL) * power


@njit(error_model="numpy")
def log_normal(x: float) -> float:
    """ln x within a relative LOG_ERROR, for a positive normal x."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _LEAST_MANTISSA) >> _FRACTION_BITS
    mantissa = np.int64(bits - (exponent << _FRACTION_BITS)).view(np.float64)
    return np.int32(exponent) * LN2_NEAREST + _log_series(mantissa)
