description: CAD1's E016, as its report describes it. Spleeter, NAL-R, a band-pass, and no clipping.
notes: |
  Published: Spleeter's 4stems model, NAL-R, the sum, a Butterworth band-pass from 250 Hz (240 Hz in
  the listening-test paper) to 18.5 kHz, and a peak-normalised remix. The design order of 5 and the
  single forward pass are from the team's public notebook.
  Our choice: the peak is that of the excerpt that is handed in.
  Differences from the entry: the notebook discards NAL-R's output, and runs the band-pass across
  the two channels instead of along time. The entry's scores suggest that it shared both faults,
  and this recipe has neither. The entry also wrote a scale file beside its remix.

separator:
  name: command
  command: "spleeter separate -p spleeter:4stems -o {output} {input}"
amplify:
  nalr: {order: 220}
  band_pass: {low_hz: 250, high_hz: 18500, order: 5, remix_only: true}
output:
  normalise_peak: {peak: 1}
soft_clip: false
