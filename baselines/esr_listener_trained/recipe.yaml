# As esr_ground_truth, but learning what listeners answered, right or wrong.
track: esr
description: The network trained on listeners' trials, or on simulated listeners if none are given
train_on: listeners

required: [sounds, speech]
settings:
  trials: null
  preset: paper
