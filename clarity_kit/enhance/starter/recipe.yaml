# Try it:    clarity-kit run THIS_FOLDER --data ROOT --split valid --out try --max-songs 1
# Score it:  clarity-kit score try --data ROOT --split valid --out results --max-songs 1
# Any setting can follow the command, such as separator=hdemucs or remix.lift_vocals.lift_db=6.
# `clarity-kit list` shows the separators and the library's steps.
description: Lifts the vocals with the hearing loss, then NAL-R and a limiter.

# Once for each song. `spectral` needs no weights, and is far below a trained separator.
separator: spectral

# For each listener. The stems are summed after these steps.
remix:
  lift_vocals:
    step: steps.py:lift_vocals
    lift_db: 3
    # How much of the song the step needs on each side of a scored segment. Remove this line if
    # it measures the whole song, and raise it if the step filters or smooths.
    context_seconds: 0

# On the remix, and on each stem that is handed in.
amplify:
  nalr: {order: 220}

# On the remix alone, at its file's sample rate.
output:
  limiter: {ceiling: 0.99, release_ms: 0, linked: false}

# The limiter stands in for the challenge's tanh.
soft_clip: false
