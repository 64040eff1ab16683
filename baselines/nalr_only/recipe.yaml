description: NAL-R on the original stereo, with no separation. The control that CAD1 lacked.
notes: |
  The baseline's amplification and soft clip, applied to the mixture. Its difference from
  `baseline` is what separation costs the remix.

amplify:
  nalr: {order: 220}
