# The whole study in miniature, to try the commands. Its figures are too noisy to report.
seed: null
bootstrap_draws: 200

tmr: {low_db: -70, high_db: 36}
bands: {count: 12, lowest_hz: 125, highest_hz: 12000}

training: {mixtures: 1200, held_out: 0.25, folds: 2, epochs: 6, channels: 24}
simulation: {listeners: 10, trials: 1000, tmr_levels: 11, threshold_db: -37.5, favourite: null}

study:
  listener_test_mixtures: 300
  ablated_mixtures: 240
  ablated_tmr: {low_db: -69, high_db: 35}

task: {mixtures: 240, ablated_mixtures: 120, ranked: null}
