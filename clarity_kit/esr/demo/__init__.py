"""The track's part of `clarity-kit demo`, on synthetic sounds."""
