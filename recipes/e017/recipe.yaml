description: CAD1's E017, "Mid-Side". A mid/side EQ, NAL-R, and CAD1's own compressor.
notes: |
  Published: HDemucs; mid 2 dB down below 2 kHz and side 3 dB up from 2 to 6 kHz; NAL-R; the
  compressor on the remix, with all of its settings. These are the listening-test paper's. The
  workshop slides give only side 3 dB up from 2.5 to 5 kHz, and no compressor.
  Our choice: linear-phase filters, mid and side scaled so that a flat EQ changes nothing, and each
  ear compressed on its own.
  Differences from the entry: its filter types and orders are unpublished. Its stems scored a
  little below the baseline's, for a reason that is not described; here they are the baseline's.

separator: hdemucs
remix:
  mid_side_eq:
    mid: [[0, 2000, -2]]  # Low edge in Hz, high edge in Hz, gain in dB.
    side: [[2000, 6000, 3]]
amplify:
  nalr: {order: 220}
  compressor:
    step: cad1_compressor.py:cad1_compressor
    remix_only: true
    context_seconds: 14  # Fourteen release times, in which the gain forgets its start.
    threshold: 0.35
    attenuation: 0.1
    attack_ms: 50
    release_ms: 1000
    window_ms: 64
