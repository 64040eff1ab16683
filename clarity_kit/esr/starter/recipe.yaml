# Run it with: clarity-kit esr run THIS_FOLDER --task TASK --out ENTRY [key=value ...]
track: esr
description: Guesses from the spectrum's centre of gravity
function: model.py:predict

# Each setting reaches the function by name, and `key=value` overrides it.
settings:
  highest_hz: 8000.0
