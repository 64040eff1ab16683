description: The original stereo, unamplified. CAD1's E021.
notes: |
  Published: the mixture is passed through unaltered, so it is not soft-clipped either.
  Our choice: nothing.
  Differences from the entry: how E021's stems were made is not described, so there are none.
  With separator=, the stems are that separator's, unamplified.

soft_clip: false
