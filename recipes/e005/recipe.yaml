description: CAD1's E005, with Open-Unmix standing in for its sliced constant-Q network.
notes: |
  Published: the baseline's remix and NAL-R, after a separator of the team's own, xumx-sliCQ-V2.
  Our choice: umxhq as the separator, since E005's network is a relative of Open-Unmix.
  Differences from the entry: that network is not included, and it was all that set E005 apart.
  So this is CAD1's Open-Unmix baseline, and with the same separator it is `baseline`. To run the
  real network, give separator=command or separator=precomputed.

separator: openunmix
amplify:
  nalr: {order: 220}
