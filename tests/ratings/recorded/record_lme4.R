# Record lme4's REML fits on panel_simulated.csv. Run `Rscript record_lme4.R` in this folder.
library(lme4)

d <- read.csv("panel_simulated.csv")
d <- transform(d, y = audio_quality_overall / 100, listener = participant_id, x = clarity / 100)

answers <- function(formula) {
  fit <- if (grepl("|", formula, fixed = TRUE)) {
    lmer(as.formula(formula), d, control = lmerControl(optimizer = "bobyqa"))
  } else {
    lm(as.formula(formula), d)
  }
  table <- coef(summary(fit))
  list(formula = formula, estimates = table[, 1], errors = table[, 2],
       rmse = sqrt(mean(residuals(fit)^2)))
}

jsonlite::write_json(list(
  version = format(packageVersion("lme4")),
  models = lapply(c(
    "y ~ Team + x",
    "y ~ Team + (1 | listener / Team) + (1 | Song)",
    "y ~ Team + x + (1 + x | listener) + (1 | Song)",
    "y ~ Severity + (1 | listener) + (1 + remix_score || Song)"
  ), answers)
), "lme4.json", auto_unbox = TRUE, digits = I(9), pretty = TRUE)
