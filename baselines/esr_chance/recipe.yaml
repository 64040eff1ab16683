track: esr
description: Guesses at random
function: chance.py:predict
