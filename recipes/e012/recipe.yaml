description: CAD1's E012. For greater losses, the vocals duck the accompaniment. Settings are ours.
notes: |
  Published: HDemucs; for a moderately severe loss (50 dB HL or more) at some frequencies, `other`
  is compressed in bands with the vocals as side chain, and bass, drums and other are turned down;
  NAL-R on every stem, as the team's report says; stems that are the baseline's.
  Our choice: the exact trigger, and every band edge, threshold, ratio, time and gain. The entry's
  are unpublished.
  Differences from the entry: linear-phase bands and a conventional compressor, where it had
  Butterworth bands and a variant of CAD1's compressor. The listening-test paper describes it
  differently: rebalancing from a moderate loss up (remix.favour_vocals.from_db_hl=35), and the
  compressor in place of NAL-R (amplify.nalr.enabled=false).

separator: hdemucs
remix:
  favour_vocals:
    step: favour_vocals.py:favour_vocals
    context_seconds: 2  # Enough for the release. Raise it with release_ms.
    from_db_hl: 50
    crossovers_hz: [250, 500, 1000, 2000, 4000]
    threshold_db: -40
    ratio: 2
    attack_ms: 10
    release_ms: 100
    accompaniment_db: -2
amplify:
  nalr: {order: 220}
