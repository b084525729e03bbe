"""`certify sample`"""

import io
from pathlib import Path

import click
import numpy as np

from certify.cli.destinations import Output
from certify.cli.interruption import held
from certify.cli.options import json_option
from certify.cli.output import interval_text, say_json, say_rows
from certify.errors import InputError
from certify.files import write_atomically
from certify.papers.sampling import Samples, sample

MOST_SIGNS_IN_JSON, SHOWN = 10**6, 5


def _npy(signs: np.ndarray) -> bytes:
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), np.lib.format.header_data_from_array_1_0(signs))
    return header.getvalue() + signs.data


def _csv(signs: np.ndarray) -> bytes:
    pieces = []
    for block in np.array_split(signs, 1 + signs.size // 2**16):
        cells = np.array([b"-1, ", b" 1, "]).view(np.uint32)[(block + 1) // 2].view(np.uint8)
        cells[:, -2] = ord("\n")
        pieces.append(cells.tobytes().translate(None, b" "))
    return b"".join(pieces)


def _json(signs: np.ndarray) -> bytes:
    return b"[[" + _csv(signs)[:-1].replace(b"\n", b"],\n[") + b"]]\n"


WRITERS = {".npy": _npy, ".csv": _csv, ".json": _json}


@click.command("sample")
@click.argument("file", type=click.Path())
@click.option("--beta", type=float, required=True, metavar="B", help="The variance of the added noise.")
@click.option("-n", "--count", type=int, default=1000, show_default=True, help="How many samples to draw.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("-o", "--output", type=Output(), help="Write the samples: .npy, .csv or .json.")
@json_option
def command(file: str, beta: float, count: int, seed: int, output: str | None, as_json: bool) -> None:
    """Draw from sign(N(0, Sigma + B*I)); enclose its moments and entropy.

    FILE holds the correlation matrix Sigma, as JSON, .npy or CSV.

    \b
    Example:
      certify sample sigma.csv --beta 0.5 --count 100000 --seed 1 -o samples.npy
    """
    if output is not None and Path(output).suffix.lower() not in WRITERS:
        raise InputError(f"{output}: the name must end in {', '.join(WRITERS)}")
    result = sample(file, beta, count=count, seed=seed)
    if output is not None:
        with held():
            write_atomically(output, WRITERS[Path(output).suffix.lower()](result.samples))
    if not as_json:
        _report(result, seed, output)
        return
    inline = output is None and result.samples.size <= MOST_SIGNS_IN_JSON
    too_many = ["There are too many samples to include; write them with -o."] * (output is None and not inline)
    say_json(
        {"n": result.samples.shape[1], "count": count, "seed": seed, "beta": result.beta, "entropy": result.entropy}
        | {"moments": np.stack([result.moments.lo, result.moments.hi], axis=-1).tolist()}
        | {"observed_moments": result.observed_moments.tolist(), "notes": result.notes + too_many}
        | {"samples": result.samples.tolist() if inline else None}
    )


def _report(result: Samples, seed: int, output: str | None) -> None:
    (count, n), moments, observed = result.samples.shape, result.moments, result.observed_moments
    where = f"written to {output}" if output else "write them with -o FILE"
    rows = [("samples", f"{count} of {n} spins at beta = {result.beta:g}, seed {seed}; {where}")]
    rows += [("", "".join("-+"[int(x > 0)] for x in row[:80]) + "..." * (n > 80)) for row in result.samples[:SHOWN]]
    rows.append(("entropy", f"{interval_text(*result.entropy)} nats, proved; fair coins have {n * np.log(2):.6g}"))
    first, second = np.triu_indices(n, 1)
    for pair in np.argsort(-abs(moments.mid[first, second]), kind="stable")[:SHOWN]:
        i, j = first[pair], second[pair]
        enclosed = interval_text(moments.lo[i, j], moments.hi[i, j])
        rows.append((f"E x{i} x{j}", f"{enclosed} proved; {observed[i, j]:.4f} in the samples"))
    if len(first) > SHOWN:
        rows.append(("", f"these are the largest of {len(first)} pair moments; --json gives all"))
    furthest = abs(observed - moments.mid).max()
    rows.append(
        ("estimate", f"the samples' moments are off by at most {furthest:.2g}; 1/sqrt(count) is {count**-0.5:.2g}")
    )
    say_rows(rows + [("note", note) for note in result.notes])
