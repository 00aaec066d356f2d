# Writes the seeded tables in this folder, and R's answers for them and for examples/wine.csv.
# Run it from the project's root: Rscript tests/r_answers/make.R
# It needs the packages FactoMineR, jsonlite, missMDA and vegan.
#
# NAME.json holds {"columns": the measurements, "cases": {CASE: {"params", "result"}}}.
# A matrix is a list of rows. The tables are stored, so the tests need no copy of R's generator.

folder <- "tests/r_answers"
set.seed(1)

# Rows of this rank, plus noise, about means that are not zero.
simulate <- function(n, p, rank, noise) {
  scores <- matrix(rnorm(n * rank), n) %*% diag(rank:1)
  values <- scores %*% matrix(rnorm(rank * p), rank) + rnorm(n * p, sd = noise)
  values <- round(sweep(values, 2, runif(p, 5, 50), "+"), 2)
  dimnames(values) <- list(paste0("r", 1:n), paste0("v", 1:p))
  as.data.frame(values)
}

save_table <- function(name, table) write.csv(table, file.path(folder, paste0(name, ".csv")))

save_answers <- function(name, x, cases) {
  packages <- c("base", "FactoMineR", "missMDA", "vegan")
  versions <- sapply(packages, function(p) format(packageVersion(p)), simplify = FALSE)
  answers <- list(versions = versions, columns = colnames(x), cases = cases)
  json <- jsonlite::toJSON(answers, digits = I(17), auto_unbox = TRUE)
  writeLines(json, file.path(folder, paste0(name, ".json")))
}

case <- function(result, ...) list(params = list(...), result = result)

# The first `k` axes are stored, and every standard deviation.
prcomp_result <- function(fit, k = ncol(fit$rotation)) {
  list(
    sdev = fit$sdev, rotation = fit$rotation[, 1:k], center = fit$center, scale = fit$scale,
    scores_head = fit$x[1:5, 1:k]
  )
}

prcomp_cases <- function(x, k = ncol(x)) {
  list(
    prcomp_unscaled = case(prcomp_result(prcomp(na.omit(x)), k)),
    prcomp_scaled = case(prcomp_result(prcomp(na.omit(x), scale. = TRUE), k))
  )
}

# The roots of T2 and Q.
distances_case <- function(x, k, scale) {
  fit <- prcomp(x, scale. = scale)
  t2 <- mahalanobis(fit$x[, 1:k], FALSE, cov(fit$x[, 1:k]))
  q <- rowSums(fit$x[, -(1:k)]^2)
  case(list(score_distance = sqrt(t2), orthogonal_distance = sqrt(q)), k = k, scale = scale)
}

# Wine: the plain fits, held-out rows, weights and rotations.
x <- read.csv("examples/wine.csv", row.names = 1)[, -1]
held_out <- prcomp(x[1:170, ], scale. = TRUE)
by_n <- princomp(x, cor = TRUE)
weights <- sample(1:500, nrow(x), replace = TRUE)
weighted <- cov.wt(x, weights / sum(weights), cor = TRUE)
scaled <- prcomp(x, scale. = TRUE)
loadings <- scaled$rotation[, 1:3] %*% diag(scaled$sdev[1:3])
rotated <- function(rotation) list(loadings = unclass(rotation$loadings))
save_answers("wine", x, c(prcomp_cases(x), list(
  prcomp_uncentered = case(prcomp_result(prcomp(x, center = FALSE))),
  princomp_cor = case(list(
    sdev = by_n$sdev, rotation = unclass(by_n$loadings), scores_head = by_n$scores[1:5, ]
  )),
  predict_heldout = case(list(
    sdev = held_out$sdev, rotation = held_out$rotation,
    scores_new = predict(held_out, x[171:178, ])
  ), n_train = 170),
  cov_wt = case(list(
    center = weighted$center, eigenvalues = eigen(weighted$cov)$values,
    eigenvalues_cor = eigen(weighted$cor)$values
  ), row_weights = weights),
  varimax_converged = case(rotated(varimax(loadings, eps = 1e-15)), k = 3),
  varimax_raw_converged = case(rotated(varimax(loadings, FALSE, eps = 1e-15)), k = 3),
  promax = case(rotated(promax(loadings)), k = 3),
  distances = distances_case(x, 3, TRUE)
)))

# Wide: more columns than rows, with the textbook's 95% limits of T2.
n <- 24
k <- 3
save_table("wide", x <- simulate(n, 40, k, 0.1))
save_answers("wide", x, c(prcomp_cases(x, 5), list(
  distances = distances_case(x, k, FALSE),
  t2_limits = case(list(
    fitted = (n - 1)^2 / n * qbeta(0.95, k / 2, (n - k - 1) / 2),
    new = k * (n^2 - 1) / (n * (n - k)) * qf(0.95, k, n - k)
  ), k = k)
)))

# Incomplete: dropping rows, and imputation.
x <- simulate(60, 5, 2, 1)
x[matrix(runif(300) < 0.08, 60)] <- NA
save_table("incomplete", x)
imputed_case <- function(k) {
  completed <- missMDA::imputePCA(x, k, scale = TRUE, threshold = 1e-16, maxiter = 1e5)$completeObs
  cells <- which(is.na(x), arr.ind = TRUE)
  sdev <- prcomp(completed, scale. = TRUE)$sdev
  case(list(sdev = sdev, missing_cells_1based = cells, imputed = completed[cells]), k = k)
}
save_answers("incomplete", x, c(prcomp_cases(x), list(
  missmda_regularized = imputed_case(2), missmda_regularized_k1 = imputed_case(1)
)))

# Labelled: FactoMineR's tables, with supplementary columns and rows, and with weights.
table <- simulate(18, 6, 3, 1)
table$group <- factor(sample(c("a", "b", "c"), 18, replace = TRUE))
save_table("labelled", table)
x <- table[, 1:4]
factominer_case <- function(data, arguments, ...) {
  fit <- do.call(FactoMineR::PCA, c(list(data, ncp = 4, graph = FALSE), arguments))
  result <- list(
    eig = fit$eig, var_coord = fit$var$coord, var_cor = fit$var$cor, var_cos2 = fit$var$cos2,
    var_contrib = fit$var$contrib, ind_coord = fit$ind$coord, ind_cos2 = fit$ind$cos2,
    ind_contrib = fit$ind$contrib, ind_sup_coord = fit$ind.sup$coord,
    ind_sup_cos2 = fit$ind.sup$cos2, quanti_sup_coord = fit$quanti.sup$coord,
    quali_sup_coord = fit$quali.sup$coord, quali_sup_vtest = fit$quali.sup$v.test,
    quali_sup_eta2 = fit$quali.sup$eta2
  )
  case(Filter(Negate(is.null), result), scale = !isFALSE(arguments$scale.unit), ...)
}
by_row <- rep(1:3, 6)
by_column <- c(1, 2, 0.5, 3)
save_answers("labelled", x, list(
  factominer = factominer_case(table, list(quanti.sup = 5:6, quali.sup = 7)),
  factominer_unscaled = factominer_case(x, list(scale.unit = FALSE)),
  factominer_row_weights = factominer_case(x, list(row.w = by_row), row_weights = by_row),
  factominer_col_weights = factominer_case(x, list(col.w = by_column), col_weights = by_column),
  factominer_ind_sup = factominer_case(x, list(ind.sup = 14:18), n_train = 13)
))

# Classical MDS: of a table of distances that are not Euclidean, and of counts by a metric.
cmdscale_case <- function(distances, ...) {
  fit <- cmdscale(distances, k = 2, eig = TRUE)
  case(list(points = fit$points, eig = fit$eig, gof = fit$GOF), k = 2, ...)
}
distances <- round(dist(simulate(12, 4, 3, 1), "manhattan"), 2)
save_table("distances", x <- as.matrix(distances))
save_answers("distances", x, list(cmdscale = cmdscale_case(distances)))

x <- simulate(15, 12, 2, 1)
x[] <- rpois(180, exp(scale(x)))
save_table("counts", x)
save_answers("counts", x, list(
  vegan_bray = cmdscale_case(vegan::vegdist(x, "bray"), metric = "braycurtis"),
  vegan_jaccard = cmdscale_case(vegan::vegdist(x, "jaccard", binary = TRUE), metric = "jaccard")
))
