"""Decoding the (7, 4) Hamming code after a noisy channel: the likeliest codeword, and how sure each bit is."""

import itertools

import certify

CHECKS = [[0, 1, 2, 4], [0, 1, 3, 5], [0, 2, 3, 6]]
FLIP = 0.05
sent, received = [1, 0, 1, 1, 0, 0, 1], [1, 0, 0, 1, 0, 0, 1]

even = [1 - sum(bits) % 2 for bits in itertools.product((0, 1), repeat=4)]
parities = [{"scope": scope, "table": even} for scope in CHECKS]
channel = [{"scope": [i], "table": [FLIP, 1 - FLIP] if bit else [1 - FLIP, FLIP]} for i, bit in enumerate(received)]
code = {"kind": "factors", "states": [2] * 7, "factors": parities}
posterior = code | {"factors": parities + channel}

print("codewords:", certify.count(code).upper)
best = certify.map(posterior)
print("received:", received)
print("decoded: ", best.state, "which is what was sent" if best.state == sent else "which is wrong")
for i, (law, bit) in enumerate(zip(certify.marginals(posterior).marginals, best.state, strict=True)):
    print(f"bit {i} is {bit} with probability at least {law[bit][0]}")
