"""dimod's COO: lines `i j bias`, where equal labels give a linear term."""

import re
import reprlib

import numpy as np

from certify.errors import InputError
from certify.formats.instance import Instance
from certify.formats.numbers import numbered
from certify.formats.quadratic import minimising, quadratic
from certify.formats.words import Words, line_of, uncommented

VARTYPE = re.compile(r"vartype[ \t]*+[:=][ \t]*+(\S*)", re.IGNORECASE)


def read(text: str, vartype: str | None = None) -> Instance:
    first, second, biases = Words(uncommented(text)).rows("i j bias")
    for found in VARTYPE.finditer(text):  # the other lines are numbers, so this is in a comment
        vartype = vartype or found[1].upper()
        if vartype not in ("SPIN", "BINARY"):
            raise InputError(f"{line_of(found)}: the vartype is {reprlib.repr(found[1])}; it must be SPIN or BINARY")
        if found[1].upper() != vartype:
            raise InputError(f"{line_of(found)}: the vartype is {reprlib.repr(found[1])} here, but {vartype} was given")
    if vartype is None:
        raise InputError("no line '# vartype=SPIN' says what the variables are; give --format coo-spin or coo-binary")
    labels, ranks, notes = numbered(np.append(first.whole("the label"), second.whole("the label")))
    binary = vartype == "BINARY"
    model = quadratic(len(labels), ranks[: len(first)], ranks[len(first) :], -biases.finite("the bias"), binary=binary)
    notes += ("a COO file holds no offset, and no variable that is on none of its lines",)
    return minimising(model, binary, notes, labels)
