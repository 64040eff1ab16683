track: esr
description: Looks the waveform up among known recordings, with no learning
function: template.py:predict

# sounds=DIR, or sounds=[DIR,DIR]: the known recordings.
required: [sounds]
