# Naming everyday sounds under a competing talker, after Johnson and Healy (2026).
# The wording is Clarity Kit's own: before you recruit, copy this file and put in the information
# and consent that your ethics committee approved.
kind: recognition
name: sound_recognition
version: 1

title: Everyday sounds study
instructions:
  - You will hear everyday sounds over headphones, and choose the name of each one.
    First you will learn the sounds. Then you will hear them while someone is talking.
  - Some sounds will be very faint. If you are not sure, make your best guess.
  - You can stop at any point. Open the same link again to carry on where you left off.
  - Your answers and the times at which you gave them are kept for research.
    Please do not share your link.
consent:
  - I have read the information above and have been able to ask questions.
  - I understand that I can stop at any time without giving a reason.
  - I agree to take part.
contact: If you need help, please contact the person who sent you this link.

# Target-to-masker ratios. The paper gives their number and range; these values are ours.
tmrs_db: [-70, -65, -60, -55, -50, -45, -40, -35, -30, -25, -20, -15, -10, -5, 0, 6, 12, 18, 24, 30, 36]
trials_per_tmr: 10
# How often a trial can be heard to its end. Familiarisation has no limit.
max_plays: 1
# Every sound is looped or cut to this, so that its length does not name it.
familiarisation_seconds: 4
playback_gain_db: 0
