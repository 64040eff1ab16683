description: The CAD1 baseline, E001. HDemucs, then NAL-R on each stem, then their sum.
notes: |
  Published: everything. NAL-R is linear, so amplifying the sum of the stems is the same as
  summing the amplified stems.
  Our choice: nothing.
  Differences from the entry: a song of 11 s or less is not faded out, and the filter's 5 ms tail
  after a song's end is dropped.

separator: hdemucs
amplify:
  nalr: {order: 220}
