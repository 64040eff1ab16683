description: CAD1's E022. A remix that is mostly vocals, NAL-R, and scaling down to fit.
notes: |
  Published: HDemucs, NAL-R, the four weights, their rules for silent stems, and normalising the
  mix so as not to exceed full scale. The listening-test paper's +7.6, -4.4, -8.0 and -4.4 dB are
  these weights relative to 0.25.
  Our choice: the peak below which a stem is silent; judging that over the whole song; normalising
  the excerpt that is handed in; and keeping the challenge's soft clip afterwards.
  Differences from the entry: its stems scored below the baseline's, for a reason that is not
  described; here they are the baseline's.

separator: hdemucs
remix:
  weights:
    step: weights.py:weighted_stems
    vocals: 0.60
    bass: 0.15
    drums: 0.10
    other: 0.15
    silent_peak: 0.01
amplify:
  nalr: {order: 220}
output:
  normalise_peak: {peak: 1, only_down: true}
