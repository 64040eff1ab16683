# Record R's answers on panel_simulated.csv, so that the tests need no R.
# Run `Rscript record.R` in this folder.
packages <- c("glmmTMB", "lme4", "car", "emmeans", "performance", "psych")
invisible(lapply(packages, library, character.only = TRUE))

d <- read.csv("panel_simulated.csv")
d <- transform(d, y = audio_quality_overall / 100, listener = participant_id, x = clarity / 100)

estimates <- function(formula, data = d) {
  fit <- glmmTMB(as.formula(formula), data, family = ordbeta())
  table <- coef(summary(fit))$cond
  list(fit = fit, answers = list(
    formula = formula, terms = rownames(table), estimates = table[, 1], errors = table[, 2],
    log_likelihood = c(logLik(fit)), aic = AIC(fit), bic = BIC(fit),
    family = c(sigma(fit), fit$fit$par[names(fit$fit$par) == "psi"]),
    deviations = I(as.numeric(unlist(lapply(VarCorr(fit)$cond, attr, "stddev")))),
    first_predictions = head(predict(fit, type = "response"))
  ))
}

inference <- function(data) {
  model <- estimates("y ~ Team * Severity + x + (1 | listener) + (1 | Song)", data)
  means <- emmeans(model$fit, ~ Team | Severity, type = "response")
  odds <- function(adjust) summary(pairs(means, adjust = adjust), infer = TRUE)
  c(model$answers, list(
    wald = Anova(model$fit)[, 1:2], means = summary(means)[, c(3, 4, 6, 7)],
    tukey = odds("tukey")[, c(3, 4, 6, 7, 10)], bonferroni = odds("bonferroni")[, c(3, 4, 6, 7, 10)],
    performance = c(icc(model$fit)$ICC_adjusted, rev(unlist(r2(model$fit))), rmse(model$fit))
  ))
}

linear <- lmer(y ~ Team * Severity + (1 | listener) + (1 | Song), d)
features <- d[, match("SpecCentroid", names(d)):match("Clipping", names(d))]
rotated <- principal(features, 2, rotate = "varimax")
codings <- c("Team * Severity", "0 + Team * x", "x:Team", "Severity / Team", "Team:Severity",
             "(x + Team + Severity)^2 - x:Team", "x * Severity * Team", "x / Severity - 1")

jsonlite::write_json(list(
  versions = sapply(packages, function(name) format(packageVersion(name)), simplify = FALSE),
  models = lapply(c(
    "y ~ Team + x",
    "y ~ Team * Severity + (1 | listener) + (1 | Song)",
    "y ~ Team + (1 | listener / Team) + (1 | Song)",
    "y ~ Team + (1 + x | listener) + (1 | Song)",
    "y ~ Severity + (1 | listener) + (1 + remix_score || Song)"
  ), function(formula) estimates(formula)$answers),
  inference = inference(d),
  empty_cell = inference(subset(d, Team != "system_c" | Severity != "Moderate")),
  linear = list(
    estimates = fixef(linear), errors = coef(summary(linear))[, 2],
    performance = c(icc(linear)$ICC_adjusted, rev(unlist(r2(linear))), rmse(linear))
  ),
  components = list(
    features = names(features), adequacy = KMO(features)$MSA, each = KMO(features)$MSAi,
    bartlett = cortest.bartlett(cor(features), nrow(features))$chisq,
    loadings = unclass(rotated$loadings), first_scores = head(rotated$scores), fit = rotated$fit
  ),
  columns = sapply(codings, function(terms) colnames(model.matrix(reformulate(terms), d)))
), "answers.json", auto_unbox = TRUE, digits = I(9), na = "null", dataframe = "values", pretty = TRUE)
