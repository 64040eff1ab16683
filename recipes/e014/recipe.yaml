description: CAD1's E014, "Music NAL-R". The baseline with more bass.
notes: |
  Published: everything. NAL-R's corrections are raised by 16 dB at 250 Hz and 7 dB at 500 Hz.
  Our choice: nothing.
  Differences from the entry: only those of `baseline`.

separator: hdemucs
amplify:
  nalr:
    order: 220
    corrections_db: [-1, -1, 1, -1, -2, -2]  # At 250, 500, 1000, 2000, 4000 and 6000 Hz.
