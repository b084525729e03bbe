"""One reader for each file format. Trusted. See docs/formats.md and proofs/formats.md."""
