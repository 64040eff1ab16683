# Johnson and Healy (2026), JASA 159(5), 3804-3818, at its full size.
# docs/sound-recognition-method.md says which numbers are the paper's and which are ours.

# Left empty, a task draws a secret seed, and training and the study use 0.
seed: null
bootstrap_draws: 1000

# Target-to-masker ratios of training and test mixtures.
tmr: {low_db: -70, high_db: 36}
bands: {count: 35, lowest_hz: 125, highest_hz: 12000}

training:
  # For the ground-truth variant. The held-out share is mixed with the test sentences.
  mixtures: 19200
  held_out: 0.15
  folds: 5
  epochs: 10
  channels: 64

# Used when there are no real trials.
simulation:
  listeners: 46
  trials: 10100
  tmr_levels: 21
  threshold_db: -37.5
  # A class. Left empty, it is ocean or sea waves if there are any, or else the first class.
  favourite: null

study:
  listener_test_mixtures: 10000
  ablated_mixtures: 12500
  ablated_tmr: {low_db: -69, high_db: 35}

task:
  # For each folder of sounds.
  mixtures: 2000
  # How many of the ranked set's mixtures are also given with each band removed.
  ablated_mixtures: 2000
  # The name of the folder to rank on. Left empty, it is `unseen` or else the first.
  ranked: null
