# Trains the track's network into ENTRY/model, as `esr train` would, and then runs it.
track: esr
description: The network trained on true labels
train_on: true labels

# sounds=DIR, or sounds=[DIR,DIR], and speech=DIR: what to train on.
required: [sounds, speech]
settings:
  preset: paper
