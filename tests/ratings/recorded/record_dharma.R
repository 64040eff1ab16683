# Record DHARMa's residual checks on panel_simulated.csv, so that the tests need no R.
# Run `Rscript record_dharma.R` in this folder.
packages <- c("glmmTMB", "DHARMa")
invisible(lapply(packages, library, character.only = TRUE))

d <- transform(read.csv("panel_simulated.csv"), y = audio_quality_overall / 100)
formula <- "y ~ Team + (1 | participant_id) + (1 | Song)"
fit <- glmmTMB(as.formula(formula), d, family = ordbeta())
count <- 4000
simulated <- simulateResiduals(fit, count, seed = 0)
tests <- list(
  uniformity = testUniformity(simulated, plot = FALSE),
  dispersion = testDispersion(simulated, plot = FALSE)
)

jsonlite::write_json(list(
  versions = sapply(packages, function(name) format(packageVersion(name)), simplify = FALSE),
  formula = formula, count = count, residuals = residuals(simulated),
  tests = lapply(tests, function(test) c(test$statistic, test$p.value))
), "dharma.json", auto_unbox = TRUE, digits = 4, pretty = TRUE)
