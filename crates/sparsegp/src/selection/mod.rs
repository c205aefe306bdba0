//! Model selection: whatever the user has not given is chosen from the data.
//!
//! For each target a greedy search tries the changes in one table, and keeps those that raise the penalized evidence.
//! The method is then chosen on held-out rows. The engines only ever see the latent rows and a plain prior.

mod approximation;
mod candidate;
mod choices;
mod confirmation;
mod logarithms;
mod outliers;
mod proposals;
mod search;
mod target;
mod variances;

pub use choices::{Choice, Choices};
use sparsegp_core::{Data, Error, Mean, Parameters, Quantiles, Result, Role, Scales, list_other_rows};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::training::{Training, with_training};
use sparsegp_model::transform::{Transform, Transforms};
use sparsegp_model::{Hyperparameters, Prior};

use self::candidate::Structure;
use self::choices::Scope;
use self::logarithms::{build_input_logarithm, build_target_logarithm};
use self::target::TargetModel;
use crate::transformed::FittedPart;
use crate::{Gp, Model};

/// Consecutive targets that share a GP, with its starting values if a search has found them.
struct Group {
    transforms: Transforms,
    prior: Option<Prior>,
}

/// The transforms that the user gave.
fn list_given_transforms(choices: &Choices, data: Data<'_>) -> Result<Transforms> {
    let mut transforms = Transforms::identity(data);
    for &input in choices.log_inputs.given().into_iter().flatten() {
        let invalid =
            || Error::setting("log_inputs", format!("must be below the {} inputs, got {input}", data.inputs()));
        let transform = transforms.inputs.get_mut(input).ok_or_else(invalid)?;
        *transform = build_input_logarithm(&Quantiles::of_column(data.x().col(input)));
    }
    for (transform, column) in transforms.targets.iter_mut().zip(data.y().col_iter()) {
        *transform = match choices.transform.given() {
            Some(Transform::Log(0.0)) => build_target_logarithm(&Quantiles::of_column(column)),
            given => given.copied().unwrap_or_default(),
        };
    }
    Ok(transforms)
}

/// The sorted positions in `training.data` of the outliers that the user gave.
fn locate_given_outliers(choices: &Choices, training: &Training<'_>) -> Result<Vec<usize>> {
    let (given, row_count) =
        (choices.outliers.given().map_or(&[][..], Vec::as_slice), training.data.rows() + training.report.duplicates);
    if let Some(row) = given.iter().find(|&&row| row >= row_count) {
        return Err(Error::setting("outliers", format!("must be below the {row_count} rows, got {row}")));
    }
    let locate = |row: &usize| training.row_indices.map_or(Some(*row), |indices| indices.binary_search(row).ok());
    let mut positions: Vec<usize> = given.iter().filter_map(locate).collect();
    positions.sort_unstable();
    positions.dedup();
    (positions.is_empty() || positions.len() < training.data.rows())
        .then_some(positions)
        .ok_or_else(|| Error::setting("outliers", "must leave at least one row"))
}

/// Divides each further target by its standard deviation over the first's, unless a given value has their common units.
fn equalize_scales(transforms: &mut Transforms, training: &Training<'_>) {
    let (data, prior, given) = (training.data, &training.prior, &training.settings.prior);
    let has_free_variance = prior.params().iter().any(|param| param.role() == Role::Variance && !param.is_fixed());
    let has_given_noise = data.noise().is_some() || prior.noise.is_fixed() && prior.noise.value() > 0.0;
    let has_given_mean = matches!(given.mean, Mean::Planes(_) | Mean::Function(_));
    if data.targets() == 1 || !training.learns || !has_free_variance || has_given_noise || has_given_mean {
        return;
    }
    let stds = Scales::of_split_inputs(data.y(), data.communicator()).input_std;
    let reference = stds.iter().copied().find(|&std| std > 0.0).unwrap_or(0.0);
    for (transform, std) in transforms.targets.iter_mut().zip(stds) {
        if *transform == Transform::Identity && std > 0.0 && std != reference {
            *transform = Transform::Scale(std / reference);
        }
    }
}

/// The groups of targets, and the sorted outliers of any target.
fn search_targets(
    data: Data<'_>,
    given: &Transforms,
    scope: Scope,
    training: &mut Training<'_>,
) -> Result<(Vec<Group>, Vec<usize>)> {
    let (mut groups, mut outliers) = (Vec::<Group>::new(), Vec::new());
    let mut reference: Option<TargetModel> = None;
    for (target, &transform) in given.targets.iter().enumerate() {
        let base = Structure::new(Transforms { inputs: given.inputs.clone(), targets: vec![transform] }, scope);
        let model = training
            .with_own_budget(|training| TargetModel::select(data.select_target(target), base, scope, training))?;
        outliers.extend(&model.outliers);
        let shared =
            reference.as_ref().filter(|_| scope.kernel).map(|reference| model.find_shared_scale(reference, training));
        match (shared.transpose()?.flatten(), groups.last_mut()) {
            (Some(scale), Some(group)) => group.transforms.targets.push(Transform::Scale(scale)),
            _ => {
                let (transforms, prior) = (model.candidate.structure.transforms.clone(), model.candidate.prior.clone());
                groups.push(Group { transforms, prior: Some(prior) });
                reference = Some(model);
            }
        }
    }
    outliers.sort_unstable();
    outliers.dedup();
    Ok((groups, outliers))
}

/// Fits one group to its columns of the data.
fn fit_group(
    gp: &Gp,
    group: Group,
    data: Data<'_>,
    (scope, budget): (Scope, Option<f64>),
    training: &mut Training<'_>,
) -> Result<FittedPart> {
    let (Group { transforms, prior }, mut settings) = (group, training.settings.clone());
    let copy = (!transforms.is_identity()).then(|| transforms.apply(data)).transpose()?;
    let latent = copy.as_ref().map_or(data, |copy| copy.view().among(data.communicator()));
    let mut start = settings.prior.resolve_with_floor(latent, settings.learning.noise_floor, training.run())?;
    if let Some(found) = prior {
        (start.kernel, start.noise) = (found.kernel, found.noise);
    } else if training.learns {
        start.shrink_lengthscales(&settings.prior.kernel, latent.total_rows() * latent.targets());
    }
    if budget.is_some() {
        // The search has already screened the starts.
        settings.learning.restarts = 1;
    }
    let model = training.run_part((latent, start), &settings, |part| match budget {
        Some(budget) => approximation::fit_best_method(part, budget, !scope.kernel),
        None => gp.build_estimator()?.train(part),
    })?;
    Ok(FittedPart::new(model, transforms, data))
}

/// Fits `gp`, with every choice that it leaves to the data.
pub(crate) fn train(gp: &Gp, training: &mut Training<'_>) -> Result<Model> {
    let (scope, estimator) = (Scope::new(gp, training)?, gp.build_estimator()?);
    if !training.prior.likelihood.is_gaussian() {
        return estimator.train(training);
    }
    let (all_rows, given_outliers) = (training.data, locate_given_outliers(&gp.choices, training)?);
    let mut kept = (!given_outliers.is_empty()).then(|| list_other_rows(all_rows.rows(), &given_outliers));
    let mut inliers = kept.as_ref().map(|kept| all_rows.gather(kept));
    let data = inliers.as_ref().map_or(all_rows, |rows| rows.view());
    let mut transforms = list_given_transforms(&gp.choices, data)?;
    let row_indices = training.row_indices;
    let get_index = |position: usize| row_indices.map_or(position, |indices| indices[position]);
    transforms.check(data).map_err(|mut error| {
        if let Error::OutsideDomain { row, .. } = &mut error {
            *row = get_index(kept.as_ref().map_or(*row, |kept| kept[*row]));
        }
        error
    })?;
    let (groups, outliers) = if scope.searches(training) {
        search_targets(data, &transforms, scope, training)?
    } else {
        equalize_scales(&mut transforms, training);
        if transforms.is_identity() && kept.is_none() && !scope.method {
            return estimator.train(training);
        }
        (vec![Group { transforms, prior: None }], Vec::new())
    };
    if !outliers.is_empty() {
        kept = Some(list_other_rows(all_rows.rows(), &outliers));
        inliers = kept.as_ref().map(|kept| all_rows.gather(kept));
    }
    training.report.outliers = given_outliers.iter().chain(&outliers).copied().map(get_index).collect();
    let data = inliers.as_ref().map_or(all_rows, |rows| rows.view());
    let budget = scope.method.then(|| training.settings.learning.budget / groups.len() as f64);
    let (mut parts, mut first_target) = (Vec::new(), 0);
    for group in groups {
        let y = data.y().subcols(first_target, group.transforms.targets.len());
        first_target += y.ncols();
        parts.push(fit_group(gp, group, data.with_columns(data.x(), y), (scope, budget), training)?);
    }
    Model::from_parts(parts)
}

impl Gp {
    /// The kernel that model selection chooses for the first target of `data` as it is, at the values that it found.
    pub fn select_kernel(&self, data: Data<'_>) -> Result<AnyKernel> {
        self.settings.prior.likelihood.require_gaussian_for("choosing the kernel")?;
        data.communicator().require_single_rank("choosing the kernel")?;
        with_training(&self.settings, data.select_target(0), Hyperparameters::Learn, |training| {
            let scope = Scope {
                kernel: true,
                excluded_kernels: self.method.descriptor().capabilities.excluded_kernels,
                transform: false,
                log_inputs: false,
                outliers: false,
                method: false,
            };
            let base = Structure::new(Transforms::identity(training.data), scope);
            Ok(TargetModel::select(training.data, base, scope, training)?.candidate.prior.kernel)
        })
    }
}
