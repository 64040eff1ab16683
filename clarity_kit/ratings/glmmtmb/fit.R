# Fit an ordered beta model from matrices. `groups` and `values` have an entry for each random term.
loadNamespace("glmmTMB", versionCheck = list(op = ">=", version = "1.1.8"))

function(response, cells, cell_of_row, groups, values, cuts, ends_used) {
  data <- data.frame(y = response)
  data$x <- matrix(cells, nrow = max(cell_of_row))[cell_of_row, , drop = FALSE]
  for (i in seq_along(groups)) {
    data[[paste0("g", i)]] <- factor(groups[[i]])
    data[[paste0("z", i)]] <- matrix(values[[i]], nrow = length(response))
  }
  terms <- c("0", "x", sprintf("(0 + z%1$d | g%1$d)", seq_along(groups)))
  fit <- tryCatch(
    suppressWarnings(glmmTMB::glmmTMB(
      reformulate(terms, "y"), data,
      family = glmmTMB::ordbeta(),
      start = list(psi = cuts),
      map = list(psi = factor(ifelse(ends_used == 1, 1:2, NA))),
      control = glmmTMB::glmmTMBControl(
        optCtrl = list(iter.max = 1000, eval.max = 1000), rank_check = "skip"
      )
    )),
    error = conditionMessage
  )
  if (is.character(fit)) return(list(problem = fit))
  if (fit$fit$convergence != 0) return(list(problem = fit$fit$message))
  if (!fit$sdr$pdHess) return(list(problem = "a Hessian that is not positive definite"))

  parameters <- fit$obj$env$parList(fit$fit$par, fit$fit$parfull)
  wanted <- names(fit$fit$par) != "theta"
  names <- sprintf("g%d", seq_along(groups))
  list(
    problem = character(),
    coefficients = parameters$beta,
    family = c(glmmTMB::fixef(fit)$disp, parameters$psi),
    covariance = c(fit$sdr$cov.fixed[wanted, wanted]),
    random_covariances = lapply(glmmTMB::VarCorr(fit)$cond[names], c),
    modes = lapply(glmmTMB::ranef(fit, condVar = FALSE)$cond[names], unlist),
    log_likelihood = c(logLik(fit))
  )
}
