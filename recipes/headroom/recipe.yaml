description: NAL-R, fitted within full scale by a multiband compressor and a limiter. No clipping.
notes: |
  Published: NAL-R, as in the baseline.
  Our choice: everything under `output`, tuned for HAAQI. No listeners have rated it.
  It needs no separator. With separator=, the stems get NAL-R alone, as in the baseline.

amplify:
  nalr: {order: 220}

# These run at the file's own rate, since resampling after a limiter would raise the peaks again.
output:
  make_room: {step: "headroom.py:make_room"}
  limiter: {ceiling: 0.97, lookahead_ms: 3, release_ms: 0, linked: false, true_peak: true}
soft_clip: false
