"""What a certificate can be about."""

from typing import Any

from certify.kernel.budget import Budget
from certify.kernel.model.instance import Instance
from certify.kernel.proof import Witness


class Statement(Witness, frozen=True, tag_field="about"):
    """A question about the instance, with the proofs that answer it."""

    def check(self, instance: Instance, budget: Budget) -> Any:
        raise NotImplementedError
