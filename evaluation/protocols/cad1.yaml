# The first Cadenza challenge, task 1: music over headphones.
# Raise the version with any change, since results of different versions are never ranked together.
name: cad1
version: 1
description: Demix a song, amplify it for a listener, and remix it (CAD1 task 1)

sample_rate: 44100
stems: [bass, drums, other, vocals]

# Each stem and ear: divided by its peak, which goes in a .txt file beside it.
stem_output: {sample_rate: 24000, level: scale, segment: objective_evaluation}
# The stereo remix that listeners hear: tanh of every sample.
remix_output: {sample_rate: 32000, level: soft_clip, segment: subjective_evaluation}
length_tolerance_ms: 10

scoring:
  sample_rate: 24000
  # Every reference channel is taken to play at this level.
  reference_level_db_spl: 65
  # HAAQI applies NAL-R to the reference itself.
  reference_amplified: false

# The systems that every other is compared with on the leaderboard, by name.
comparisons: [baseline, do_nothing]
