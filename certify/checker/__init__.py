"""The checker: from a model and a witness to a bound. Trusted. It recomputes everything and never searches."""
