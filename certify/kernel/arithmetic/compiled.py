"""exp and log of one number for Numba kernels, in a form that LLVM vectorises. See proofs/compiled.md."""

import numpy as np

from certify.kernel.arithmetic.elementary import _ATANH_SERIES, _EXP_SERIES, LN2_HEAD, LN2_NEAREST, LN2_TAIL
from certify.machine.jit import inner

_FRACTION_BITS, _BIAS = 52, 1023
_LEAST_MANTISSA = int(np.float64(0.70711).view(np.int64))


@inner
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Highest power first. Even and odd powers go in two chains, which the processor can overlap."""
    square, earlier, later = x * x, coefficients[0], coefficients[1]
    for coefficient in coefficients[2:]:
        earlier, later = later, earlier * square + coefficient
    return earlier * x + later


@inner
def exp_normal(x: float) -> float:
    """eˣ within a relative EXP_ERROR, for |x| ≤ 700."""
    k = np.rint(x * (1 / LN2_NEAREST))
    power = np.int64((np.int64(np.int32(k)) + _BIAS) << _FRACTION_BITS).view(np.float64)
    return _polynomial(_EXP_SERIES, (x - k * LN2_HEAD) - k * LN2_TAIL) * power


@inner
def log_normal(x: float) -> float:
    """ln x within a relative LOG_ERROR, for a positive normal x."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _LEAST_MANTISSA) >> _FRACTION_BITS
    mantissa = np.int64(bits - (exponent << _FRACTION_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    return np.int32(exponent) * LN2_NEAREST + 2 * s * _polynomial(_ATANH_SERIES, s * s)
