"""The papers' functions in Arb, written from their definitions."""

from flint import acb, arb


def ball(ends):
    return arb(ends[0]).union(arb(ends[1]))


def normal_cdf(x):
    return (-x / arb(2).sqrt()).erfc() / 2


def coin_entropy(p, analytic=None):
    options = {} if analytic is None else {"analytic": analytic}
    return -p * p.log(**options) - (1 - p) * (1 - p).log(**options)


def printed_entropy(beta):
    return (arb(3).root(4) * beta.sqrt() - 1) ** 2 / (25 * (3 * beta).sqrt())


def sharp_entropy(beta):
    """Beyond 14, either the normal density or the entropy leaves less than 1e-40."""
    scale = beta.sqrt().min(1)

    def integrand(t, analytic):
        return coin_entropy(normal_cdf(-t * scale / beta.sqrt()), analytic) * (-((t * scale) ** 2) / 2).exp()

    integral = acb.integral(integrand, 0, 14, abs_tol=1e-36, rel_tol=1e-36).real + arb(0, 1e-40)
    assert integral.rad() < 1e-32
    return 2 * scale * integral / (2 * arb.pi()).sqrt()
