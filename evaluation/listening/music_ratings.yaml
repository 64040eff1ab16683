# Ratings of processed music, after the listening test of the first Cadenza challenge.
# The six scales are that test's. The wording is Clarity Kit's own: before you recruit, copy this
# file and put in the information and consent that your ethics committee approved.
kind: ratings
name: music_ratings
version: 1

title: Music listening study
instructions:
  - You will hear short excerpts of music over headphones, and rate how each one sounds to you.
    There are no right or wrong answers.
  - You can stop at any point. Open the same link again to carry on where you left off.
    Short sittings with plenty of breaks work best.
  - Your ratings, the times at which you gave them and your audiogram are kept for research.
    Please do not share your link.
consent:
  - I have read the information above and have been able to ask questions.
  - I understand that I can stop at any time without giving a reason.
  - I agree to take part.
contact: If you need help, please contact the person who sent you this link.

# A longer remix, such as a whole song, is cut to its middle.
longest_excerpt_seconds: 15
practice_trials: 3
# The same for every sound. It leaves room for the peaks between the samples of a clipped remix,
# which the browser's resampling would otherwise clip again.
playback_gain_db: -8

# `column` is the scale's name in the export.
scales:
  - column: audio_quality_overall
    label: Basic audio quality
    definition: Your overall impression of how good the sound is, whatever you think of the music.
    low: Very poor
    high: Very good
  - column: clarity
    label: Clarity
    definition: How well you can hear the instruments and voices, and tell them apart.
    low: Very unclear
    high: Very clear
  - column: harshness
    label: Harshness
    definition: How sharp, shrill or piercing the sound is, in a way that is uncomfortable.
    low: Not harsh
    high: Very harsh
  - column: distortion
    label: Distortion
    definition: Anything that should not be there, such as crackle, hiss or buzz.
    low: Not distorted
    high: Very distorted
  - column: frequency_balance
    label: Frequency balance
    definition: The balance between low sounds (bass) and high sounds (treble).
    low: Very bassy
    middle: Balanced
    high: Very trebly
  - column: preference
    label: Liking
    definition: How much you like this excerpt, which may differ from how good its sound is.
    low: Dislike a lot
    high: Like a lot
