"""Upper bounds from second moments: `sdp`, `logdet`, `gaussian` and `quadratic`."""
