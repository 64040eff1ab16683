# The analysis of the CAD1 listening test. To change it, copy this file and pass it as --plan.
# Formulas name columns by their role. A term whose column is absent or constant is left out.
name: cad1
version: 1

models:
  systems: quality ~ system * severity + (1 | listener) + (1 | song)
  # Beyond the paper: each listener may like each system more or less than others do.
  # (1 + system | listener) would estimate every correlation as well, and needs a larger panel.
  systems_by_listener: quality ~ system * severity + (1 | listener) + (1 | song) + (1 | listener:system)
  attributes: quality ~ clarity + harshness + distortion + frequency_balance + liking + (1 | listener) + (1 | song)
  # Fitted for each of component_ratings. `components` stands for RC1 + RC2 + ...
  components: rating ~ components + (1 | listener) + (1 | song)
component_ratings: [clarity, distortion, harshness, frequency_balance, quality]

# For pairwise contrasts: tukey, bonferroni or none.
adjustment: tukey
# Simulated data sets for the residual checks.
simulations: 1000
seed: 0

features:
  candidates: [SpecCentroid, SpecEntropy, SpecFlat, SpecFlux, SpecKurt, SpecRollOff, SpecSkew,
               SpecSlope, SpecSpread, CrestFactor, Loud, Rms, Harshness, Clipping]
  # Of two features that correlate this much, to two decimals, the one with the lower KMO adequacy goes,
  # unless that would lose a whole cluster of features, and its component.
  max_correlation: 0.90
  # Then so does any whose adequacy is below this.
  min_adequacy: 0.60

# `keep` replaces the screening rule by a list, and `components` replaces parallel analysis.
selection: {keep: null, components: null}
# What --as-published uses instead.
published_selection:
  keep: [SpecCentroid, SpecEntropy, SpecFlat, SpecFlux, SpecSkew, Loud, Harshness, Clipping]
  components: 2
